"""Sums, products and powers of integers, in forms that ONNX Runtime computes exactly.

Its ReduceSum, ReduceProd and Pow compute in doubles, which round above 2^53, and they do not wrap
around. Each stays where the values are shown to be small enough.
"""

import math
from functools import reduce

from xdsl.ir import SSAValue

from planish.analysis.ranges import bounds
from planish.dialects import dims, expr, nn
from planish.dialects.dtypes import I32, I64, DType
from planish.transforms.toolkit.build import Value, cast, sliced, square, tensor

_EXACT_IN_DOUBLES = 1 << 53
_MOST_ELEMENTS = 1 << 40
"""No tensor in memory has more elements than this."""


def _magnitude(x: Value) -> int:
    return int(bounds(SSAValue.get(x)).magnitude)


def _count(x: Value, axes: list[int]) -> int:
    """Returns the most elements that a reduction along `axes` takes in."""
    return int(min(expr.high(dims.product(tensor(x).dims[axis] for axis in axes)), _MOST_ELEMENTS))


def _power_is_exact(base: int, exponent: float, dtype: DType) -> bool:
    limit = min(dtype.extremes[1], _EXACT_IN_DOUBLES)
    return base <= 1 or (exponent <= math.log2(limit) and base ** int(exponent) <= limit)


def _ending_in(neutral: int, x: Value, axis: int) -> Value:
    """Appends `neutral` along `axis`, which is then not empty."""
    return nn.Pad(x, [0, 1], nn.constant(neutral, tensor(x).dtype), [axis])


def total(x: Value, axes: list[int]) -> Value:
    """Builds the sum along `axes`, which stay. An overflow of int32 is the runtime's to define."""
    dtype = tensor(x).dtype
    if dtype is I32:
        return nn.ReduceSum(x, axes)
    if _magnitude(x) * _count(x, axes) <= _EXACT_IN_DOUBLES:
        return cast(nn.ReduceSum(cast(x, I64), axes), dtype)
    x = cast(x, I64)
    for axis in axes:
        x = x if dims.at_most(1, tensor(x).dims[axis]) else _ending_in(0, x, axis)
        x = sliced(nn.CumSum(x, axis, reverse=True), axis, 0, 1)
    return cast(x, dtype)


def product(x: Value, axes: list[int]) -> Value:
    """Builds the product along `axes`, which stay."""
    dtype = tensor(x).dtype
    wide = I32 if dtype is I32 else I64
    if _power_is_exact(_magnitude(x), _count(x, axes), wide):
        return cast(nn.ReduceProd(cast(x, wide), axes), dtype)
    return cast(reduce(_multiplied_along, axes, cast(x, wide)), dtype)


def _multiplied_along(x: Value, axis: int) -> Value:
    if not isinstance(size := tensor(x).dims[axis], int):
        ones = sliced(_ending_in(1, x, axis), axis, -1)
        zeros = nn.Broadcast(nn.constant(0, I64), nn.ShapeOf(x))
        return nn.ScatterElements(ones, zeros, x, axis=axis, reduction="mul")
    while size > 1:
        x, size = _ending_in(1, x, axis) if size % 2 else x, (size + 1) // 2
        x = nn.Multiply(sliced(x, axis, 0, size), sliced(x, axis, size))
    return x


def power(base: Value, exponent: Value) -> Value:
    """Builds a power by squaring. A negative exponent gives 0, unless the base is 1 or -1."""
    dtype, (least, most) = tensor(base).dtype, bounds(SSAValue.get(exponent))
    if dtype in (I32, I64) and least >= 0 and _power_is_exact(_magnitude(base), most, dtype):
        return nn.Power(base, exponent)
    if least == most > 0 and not tensor(exponent).rank:
        return _fixed_power(base, int(most))
    factor, count = cast(base, I64), cast(exponent, I64)
    is_fraction = nn.LogicalAnd(nn.Less(count, 0), nn.NotEqual(nn.Abs(factor), 1))
    if least < 0 or most > 63:  # all but 0, 1 and -1 overflow there, and those need the parity
        is_small = nn.Equal(nn.Clip(count, 0, 63), count)
        count, most = nn.Where(is_small, count, nn.Add(nn.FloorMod(count, 2), 64)), 65
    steps: list[Value] = []
    for _ in range(max(int(most).bit_length(), 1)):
        steps.append(nn.Where(nn.Equal(nn.FloorMod(count, 2), 1), factor, 1))
        factor, count = square(factor), nn.Divide(count, 2)
    y: Value = reduce(nn.Multiply, steps)
    return cast(nn.Where(is_fraction, 0, y) if least < 0 else y, dtype)


def _fixed_power(base: Value, exponent: int) -> Value:
    if exponent == 1:
        return base
    y = square(_fixed_power(base, exponent // 2))
    return nn.Multiply(y, base) if exponent % 2 else y
