"""The least and the greatest value that an integer tensor can hold."""

import math
import operator
from collections.abc import Callable
from itertools import product
from typing import TypeAlias

from xdsl.ir import OpResult, SSAValue

from planish.dialects import dims, expr, nn
from planish.dialects.inference import facts
from planish.dialects.op import NnOp

_Bounds: TypeAlias = tuple[float, float]

_ANY = (-math.inf, math.inf)
_DEEPEST = 6
_WIDEST = 8
_ARITHMETIC: dict[type, Callable[[float, float], float]] = {
    nn.Add: operator.add,
    nn.Subtract: operator.sub,
    nn.Multiply: lambda a, b: a * b if a and b else 0,
    nn.Minimum: min,
    nn.Maximum: max,
}


def gives_positions(result: OpResult) -> bool:
    """Whether it holds sizes or indices, for which ONNX has no other type than int64."""
    if isinstance(result.op, nn.TopK | nn.MaxPool):
        return result.index == 1
    return isinstance(result.op, nn.ShapeOf | nn.Size | nn.ArgReduction | nn.NonZero)


def bounds(value: SSAValue, depth: int = _DEEPEST) -> _Bounds:
    known, op = facts(value), value.owner
    if known.weights is not None and known.dtype.kind in "biu":
        data = known.weights.array()
        return (int(data.min()), int(data.max())) if data.size else (0, 0)
    found = _from_operands(op, value, depth - 1) if depth and isinstance(op, NnOp) else _ANY
    if known.dtype.kind in "biu" and known.dtype.bits <= 32:
        count = 2 if known.dtype.kind == "b" else 1 << known.dtype.bits
        low, high = (-count // 2, count // 2 - 1) if known.dtype.kind == "i" else (0, count - 1)
        return found if low <= found[0] and found[1] <= high else (low, high)
    return found


def _from_operands(op: NnOp, value: SSAValue, depth: int) -> _Bounds:
    if facts(value).dtype.is_float:
        return _ANY
    if isinstance(value, OpResult) and gives_positions(value):
        axis = facts(op.x).shape if isinstance(op, nn.ArgReduction | nn.TopK) else None
        longest = max(map(expr.high, axis)) if axis else math.inf
        return 0, min(longest, dims.LARGEST_SIZE)
    tied = [v for i, v in enumerate(op.inputs) if v and (op.slot(i).tied or type(op) is nn.Cast)]
    if not 0 < len(tied) <= _WIDEST:
        return _ANY
    each = [bounds(operand, depth) for operand in tied]
    if function := _ARITHMETIC.get(type(op)):
        corners = [function(a, b) for a, b in product(*each)]
        return _ANY if any(map(math.isnan, corners)) else (min(corners), max(corners))
    if isinstance(op, nn.FloorMod) and each[1][0] > 0:
        return 0, each[1][1] - 1
    if isinstance(op, nn.Clip) and op.low and op.high:
        each = each[1:]
    picks = nn.Cast | nn.Where | nn.Clip | nn.Range | nn.ReduceMax | nn.ReduceMin
    if op.moves_data or isinstance(op, picks):
        return min(low for low, _ in each), max(high for _, high in each)
    return _ANY
