"""Remembers which limits of the shipped profiles the input keeps to."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

from xdsl.dialects.builtin import ModuleOp

from planish.transforms.targets.onnxruntime.target import OnnxRuntime
from planish.transforms.targets.portable import PASSES

if TYPE_CHECKING:
    from planish.transforms.targets.portable.limits import KeptLimits


@dataclass(frozen=True)
class Portable(OnnxRuntime):
    passes = (*OnnxRuntime.passes, *PASSES)

    kept: "KeptLimits | None" = None

    def starting_from(self, module: ModuleOp) -> Self:
        if self.own_opset is None:
            return self
        from planish.transforms.targets.portable.limits import KeptLimits  # it loads ONNX

        return replace(self, kept=KeptLimits(module, self.own_opset))
