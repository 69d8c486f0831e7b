"""The default target, `onnx`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from planish.dialects import nn
from planish.dialects.op import NnOp
from planish.transforms.rewrite.legality import Constraint, Illegal
from planish.transforms.rewrite.options import Options
from planish.transforms.rewrite.target import Target, TargetKind
from planish.transforms.targets.common import ONNX_DECOMPOSITIONS, ONNX_PASSES, onnx_target
from planish.transforms.targets.onnxruntime.constraints import FUSED

if TYPE_CHECKING:
    from planish.transforms.targets.default.limits import KeptLimits

_ONLY_UNDONE: dict[type[NnOp], str] = {
    nn.Attention: "no_hidden_rows",
    nn.Flatten: "one_open_size",
    nn.HardSigmoid: "nonzero_coefficients",
    nn.LogSoftmax: "gives_wrong_values",
}
"""For an op, the limit whose only workaround leads back to the ops that it would replace."""


@dataclass
class WithinKeptLimits(Constraint):
    """The result keeps to each limit of a shipped profile that the input kept to."""

    has_chosen_opset: bool
    """The fused ops that `--opset` or `--max-opset` asks for are exempt from the limits."""
    kept: "KeptLimits | None" = None
    """The limits that the input kept to, once `nn-note-kept-limits` has found them."""

    def violations(self, op: NnOp, target: Target) -> Iterator[Illegal]:
        is_exempt = self.has_chosen_opset and isinstance(op, (*FUSED, nn.LogSoftmax))
        if self.kept and not is_exempt:
            yield from self.kept.new_violations(op, target.opset or 0)

    def check_new(self, op: NnOp, replaced: Sequence[Operation], target: Target) -> Illegal | None:
        """`nn-keep-portable` legalizes a new op later, unless that would only undo the rewrite."""
        if (limit := _ONLY_UNDONE.get(type(op))) is None:
            return None
        return next((each for each in self.violations(op, target) if each.limit == limit), None)


def _build(module: ModuleOp, options: Options, own_opset: int | None) -> Target:
    is_chosen = options.max_opset is not None or options.opset is not None
    return onnx_target(module, options, own_opset, WithinKeptLimits(is_chosen))


_PASSES = ("nn-note-kept-limits", "nn-keep-portable")
DEFAULT = TargetKind(_build, (*ONNX_PASSES, *_PASSES), ONNX_DECOMPOSITIONS)
