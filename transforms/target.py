"""Which ops a rewrite may bring into a model."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from planish.dialects import model, nn
from planish.dialects.op import NnOp
from planish.support.errors import PlanishError, nearest
from planish.transforms.options import Options

TARGETS = ("onnx", "legacy")

_LEGACY_ELEMENTWISE: tuple[type[NnOp], ...] = (
    *nn.ELTWISE_OPERATIONS.values(),
    *(nn.Subtract, nn.Divide, nn.Minimum, nn.Floor, nn.LeakyRelu, nn.Identity, nn.Cast),
    *(nn.AttributedPower, nn.Eltwise),
)


@dataclass(frozen=True)
class Target:
    name: str = "onnx"
    opset: int | None = None
    """None for text that does not come from ONNX."""

    def refusal(self, op: Operation) -> str | None:
        """Why a rewrite may not create `op`, if it may not."""
        if not isinstance(op, NnOp) or isinstance(op, nn.Constant):
            return None
        if self.name == "legacy" and op.elementwise and not isinstance(op, _LEGACY_ELEMENTWISE):
            return f"the legacy target has no layer for {op.name}"
        if self.opset is None:
            return None
        from planish.formats.onnx.spelling import refusal  # text-only runs never load ONNX

        return refusal(op, self.opset)


@contextmanager
def targeting(module: ModuleOp, options: Options) -> Iterator[Target]:
    """The target for the passes that run in the block."""
    if options.target not in TARGETS:
        raise PlanishError(
            f"there is no target '{options.target}'{nearest(options.target, TARGETS)}"
        )
    yield Target(options.target, model.opsets(module).get(model.STANDARD_DOMAIN))
