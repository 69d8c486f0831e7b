"""Remembers which limits of the shipped profiles the input keeps to."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from planish.dialects import nn
from planish.dialects.op import NnOp
from planish.transforms.rewrite.options import Options
from planish.transforms.rewrite.target import Refusal
from planish.transforms.targets.onnxruntime.target import FUSED, OnnxRuntime

if TYPE_CHECKING:
    from planish.transforms.targets.portable.limits import KeptLimits

_ONLY_UNDONE: dict[type[NnOp], str] = {
    nn.Attention: "no_hidden_rows",
    nn.Flatten: "one_open_size",
    nn.HardSigmoid: "nonzero_coefficients",
    nn.LogSoftmax: "gives_wrong_values",
}
"""For an op, the limit round which the only way is back to the ops that it would replace."""


@dataclass(frozen=True)
class Portable(OnnxRuntime):
    passes = (*OnnxRuntime.passes, "nn-keep-portable")

    kept: "KeptLimits | None" = None
    has_chosen_opset: bool = False

    @classmethod
    def of(cls, module: ModuleOp, options: Options, own_opset: int | None) -> Self:
        is_chosen = options.max_opset is not None or options.opset is not None
        return replace(super().of(module, options, own_opset), has_chosen_opset=is_chosen)

    def starting_from(self, module: ModuleOp) -> Self:
        if self.own_opset is None:
            return self
        from planish.transforms.targets.portable.limits import KeptLimits  # it loads ONNX

        return replace(self, kept=KeptLimits(module, self.own_opset))

    def is_asked_for(self, op: NnOp) -> bool:
        """Whether `op` is a fused op that `--opset` or `--max-opset` exempts from the limits."""
        return self.has_chosen_opset and isinstance(op, (*FUSED, nn.LogSoftmax))

    def why_not_introduce(self, op: NnOp, replaced: Sequence[Operation]) -> str | None:
        """Most new ops are worth their respelling, unless that would only undo the rewrite."""
        if self.kept and type(op) in _ONLY_UNDONE and not self.is_asked_for(op):
            for reason in self.kept.new_refusals(op, self.opset or 0):
                if isinstance(reason, Refusal) and reason.limit == _ONLY_UNDONE[type(op)]:
                    return reason
        return super().why_not_introduce(op, replaced)
