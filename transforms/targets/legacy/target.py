"""What the target `legacy` accepts."""

from collections.abc import Iterable

from xdsl.ir import Operation

from planish.dialects import nn
from planish.dialects.op import NnOp
from planish.transforms.targets.onnxruntime.target import OnnxRuntime

_ELEMENTWISE_LAYERS: tuple[type[NnOp], ...] = (
    *nn.ELTWISE_OPERATIONS.values(),
    *(nn.Subtract, nn.Divide, nn.Minimum, nn.Floor, nn.LeakyRelu, nn.Identity, nn.Cast),
    *(nn.AttributedPower, nn.Eltwise),
)


class Legacy(OnnxRuntime):
    """Ops without a layer pass through, but no rewrite makes more of them."""

    passes = (
        *OnnxRuntime.passes,
        "nn-divide-to-eltwises",
        "nn-subtract-to-eltwises",
        "nn-scalar-eltwise-to-power",
        "nn-merge-powers",
        "nn-simple-eltwise-to-eltwise",
    )

    def why_not_create(self, op: Operation, replaced: Iterable[Operation] = ()) -> str | None:
        if isinstance(op, NnOp) and op.elementwise and not isinstance(op, _ELEMENTWISE_LAYERS):
            return f"the legacy target has no layer for {self.label(op)}"
        return super().why_not_create(op, replaced)
