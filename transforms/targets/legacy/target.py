"""The target `legacy`."""

from collections.abc import Sequence

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from planish.dialects import nn
from planish.dialects.op import NnOp
from planish.transforms.rewrite.legality import MISSING_OP, Constraint, Illegal
from planish.transforms.rewrite.options import Options
from planish.transforms.rewrite.target import Target, TargetKind
from planish.transforms.targets.common import ONNX_DECOMPOSITIONS, ONNX_PASSES, onnx_target

_ELEMENTWISE_LAYERS: tuple[type[NnOp], ...] = (
    *nn.ELTWISE_OPERATIONS.values(),
    *(nn.Subtract, nn.Divide, nn.Minimum, nn.Floor, nn.LeakyRelu, nn.Identity, nn.Cast),
    *(nn.AttributedPower, nn.Eltwise),
)


class HasLegacyLayer(Constraint):
    """Ops without a layer pass through, but no rewrite makes more of them."""

    def check_new(self, op: NnOp, replaced: Sequence[Operation], target: Target) -> Illegal | None:
        if op.elementwise and not isinstance(op, _ELEMENTWISE_LAYERS):
            return Illegal(MISSING_OP, f"the legacy target has no layer for {target.label(op)}")
        return None


def _build(module: ModuleOp, options: Options, own_opset: int | None) -> Target:
    return onnx_target(module, options, own_opset).adding(HasLegacyLayer())


_PASSES = (
    "nn-divide-to-eltwises",
    "nn-subtract-to-eltwises",
    "nn-scalar-eltwise-to-power",
    "nn-merge-powers",
    "nn-simple-eltwise-to-eltwise",
)
LEGACY = TargetKind(_build, (*ONNX_PASSES, *_PASSES), ONNX_DECOMPOSITIONS)
