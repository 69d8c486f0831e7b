"""Shows that a mask holds one value up to its diagonal and another above it, as causal ones do."""

import numpy as np
from xdsl.ir import SSAValue

from planish.analysis.axes import spans
from planish.analysis.constants import array, is_constant
from planish.dialects import nn
from planish.dialects.dtypes import Array
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.transforms.rules.fusion.attention.positions import positions
from planish.transforms.toolkit.reshape import padded

_DEPTH = 10
_COMPARISONS = (nn.Less, nn.LessEqual, nn.Greater, nn.GreaterEqual)


def triangle(value: SSAValue, depth: int = _DEPTH) -> Array | None:
    """The value on and below the diagonal of the last two axes, then the value above it."""
    op, shape = value.owner, facts(value).shape
    if is_constant(value):
        return _constant_triangle(array(value))
    if not isinstance(op, NnOp) or op.is_random or shape is None or not depth:
        return None
    if isinstance(op, _COMPARISONS) and (compared := _compared_positions(op)) is not None:
        return compared
    if op.elementwise and value is op.result:
        operands = [_lined_up(v, value, depth) for v in op.operands]
        is_known = None not in op.inputs and all(found is not None for found in operands)
        return op.evaluate(*operands)[0] if is_known else None
    match op:
        case nn.Broadcast():
            return _lined_up(op.x, value, depth)
        case nn.Reshaping() if (facts(op.x).shape or ())[-2:] == shape[-2:]:
            return triangle(op.x, depth - 1)
        case nn.Slice() if _keeps_the_corner(op):
            return triangle(op.x, depth - 1)
        case nn.Trilu() if (0 if op.k is None else facts(op.k).item) == op.upper:
            if (found := triangle(op.x, depth - 1)) is not None:
                return np.where([not op.upper, op.upper], found, np.zeros_like(found))
    return None


def _lined_up(operand: SSAValue, result: SSAValue, depth: int) -> Array | None:
    """Unless its two values are the same, `operand` must have the last two sizes of `result`."""
    if facts(operand).shape is None or (found := triangle(operand, depth - 1)) is None:
        return None
    sizes = (padded(facts(value).dims, 2)[-2:] for value in (operand, result))
    return found if found[0] == found[1] or all(map(spans, *sizes)) else None


def _constant_triangle(data: Array) -> Array | None:
    if not data.size:
        return None
    data = np.atleast_2d(data)
    values = np.array([data.flat[0], data[..., 0, -1].flat[0]], data.dtype)
    is_below = np.tri(*data.shape[-2:], dtype=np.bool_)
    return values if (data == np.where(is_below, *values)).all() else None


def _compared_positions(op: NnOp) -> Array | None:
    """A comparison of `column - row` with a number, that changes just above the diagonal."""
    shape = facts(op.result).dims
    lhs, rhs = (positions(operand, shape) for operand in op.operands)
    if lhs is None or rhs is None or len(shape) < 2:
        return None
    difference = lhs.plus(rhs, -1)
    *others, by_row, by_column = difference.strides
    offset = difference.offset
    if any(others) or by_row != -by_column or not isinstance(by_column, int):
        return None
    if not isinstance(offset, int):
        return None
    found = op.evaluate(np.array([offset, offset + by_column]), np.zeros(2, np.int64))[0]
    return found if found[0] != found[1] else None


def _keeps_the_corner(op: nn.Slice) -> bool:
    ranges = op.ranges()
    return ranges is not None and all((start, step) == (0, 1) for start, _, step in ranges.values())
