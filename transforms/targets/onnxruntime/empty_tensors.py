"""The kernels of ONNX Runtime that reject an empty tensor, where the standard allows one."""

from planish.dialects import dims, nn
from planish.dialects.dims import Expr
from planish.dialects.inference import facts
from planish.dialects.op import NnOp


def why_not_empty(op: NnOp, may_fail: frozenset[Expr]) -> str | None:
    """Why `op` may fail on an empty tensor. It is allowed to for sizes made of `may_fail`."""
    if isinstance(op, nn.Pool):
        return _why_not_padded(op)
    if isinstance(op, nn.Attention | nn.GroupNormalization):
        operands = op.operands[:2] if isinstance(op, nn.Attention) else [op.x]
        for size in (size for value in operands for size in facts(value).shape or ()):
            is_accepted = isinstance(size, Expr) and dims.symbols(size) <= may_fail
            if not is_accepted and not dims.at_most(1, size):
                cause = "a size is not known" if dims.is_anonymous(size) else f"{size} may be 0"
                return f"ONNX Runtime would reject an empty operand, and {cause}"
    return None


def _why_not_padded(op: nn.Pool) -> str | None:
    if (shape := facts(op.x).shape) is None or not op.pads:
        return None
    axes = zip(shape[2:], op.pads, op.pads[len(op.kernel) :], op.kernel, strict=False)
    if any(dims.at_most(k, a + b) and not dims.at_most(1, size) for size, a, b, k in axes):
        return "ONNX Runtime would reject an empty axis that the padding fills"
    return None
