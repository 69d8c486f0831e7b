"""Remembers which limits of the shipped profiles the input keeps to."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from planish.dialects import nn
from planish.dialects.op import NnOp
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

    def why_not_introduce(self, op: NnOp, replaced: Sequence[Operation]) -> str | None:
        """Other new ops may be worth their respelling. A Flatten would only be a Reshape again."""
        kept = self.kept if isinstance(op, nn.Flatten) else None
        refusal = kept and kept.new_refusal(op, self.opset or 0)
        return refusal or super().why_not_introduce(op, replaced)
