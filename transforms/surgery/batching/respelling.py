"""Writes an op of one sample with other ops, where only those have a way to take a batch."""

from collections.abc import Collection, Sequence

from xdsl.ir import SSAValue

from planish.dialects import nn
from planish.dialects.dtypes import I32
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.transforms.decompositions.base import Decomposition
from planish.transforms.decompositions.logic import ClipToBounds
from planish.transforms.decompositions.products import GemmToMatmul
from planish.transforms.decompositions.quantization import (
    DequantizeToArithmetic,
    DynamicQuantizeToRange,
    QuantizeToArithmetic,
)
from planish.transforms.rewrite.options import Options
from planish.transforms.rewrite.run import Run
from planish.transforms.toolkit.build import Value, cast
from planish.transforms.toolkit.reshape import padded, reshaped

_DECOMPOSITIONS: tuple[type[Decomposition], ...] = (
    ClipToBounds,
    DynamicQuantizeToRange,
    GemmToMatmul,
    DequantizeToArithmetic,
    QuantizeToArithmetic,
)


def respelled(op: NnOp, batched: Collection[SSAValue]) -> Sequence[Value] | None:
    """Builds what stands for the op's results. `batched` holds the operands that have a batch."""
    match op:
        case nn.MatMulInteger() if op.lhs_zero_point in batched:
            return _without_zero_point(op)
        case nn.MatMul() if min(facts(op.lhs).rank, facts(op.rhs).rank) == 1:
            return [_of_matrices(op)]
        case nn.Attention() if op.mask is not None and facts(op.mask).rank < 4:
            mask = reshaped(op.mask, padded(facts(op.mask).dims, 4))
            return op.with_inputs(*op.inputs[:3], mask, *op.inputs[4:]).results
    if (
        rule := next((each for each in _DECOMPOSITIONS if isinstance(op, each.roots)), None)
    ) is None:
        return None
    outcome = rule(Options(), Run()).decompose(op)
    if isinstance(outcome, SSAValue | NnOp):
        return [outcome]
    return outcome if isinstance(outcome, list) else None


def _without_zero_point(op: nn.MatMulInteger) -> list[Value] | None:
    """(a - zero) @ b -> a @ b - zero * (ones @ b), which keeps the product in 8 bits."""
    zero, left = op.lhs_zero_point, facts(op.lhs)
    assert zero is not None
    if facts(zero).size != 1 or facts(op.rhs).rank != 2 or not isinstance(left.dims[-1], int):
        return None
    ones = nn.constant([[1] * left.dims[-1]], left.dtype)
    sums = nn.Squeeze(nn.MatMulInteger(ones, op.rhs, None, op.rhs_zero_point), [0])
    product = nn.MatMulInteger(op.lhs, op.rhs, None, op.rhs_zero_point)
    return [nn.Subtract(product, nn.Multiply(cast(reshaped(zero, ()), I32), sums))]


def _of_matrices(op: nn.MatMul) -> Value:
    lhs = nn.Unsqueeze(op.lhs, [0]) if facts(op.lhs).rank == 1 else op.lhs
    rhs = nn.Unsqueeze(op.rhs, [1]) if facts(op.rhs).rank == 1 else op.rhs
    return reshaped(nn.MatMul(lhs, rhs), facts(op.result).dims)
