"""Arithmetic on two or more tensors."""

import math
import operator
from collections.abc import Sequence
from functools import reduce
from typing import ClassVar

import numpy as np

from planish.dialects import dims
from planish.dialects.arrays import as_array
from planish.dialects.axis_maps import AxisMap
from planish.dialects.dims import Dim, Shape
from planish.dialects.dtypes import FLOAT, INTEGER, NUMBER, UNKNOWN, Array, dtype_of, widened
from planish.dialects.errors import require
from planish.dialects.fields import (
    Choice,
    Int,
    ListOf,
    Operand,
    Operands,
    OptionalOperand,
    WideFloat,
)
from planish.dialects.half_precision import HalfPrecision
from planish.dialects.inference import facts
from planish.dialects.interfaces import (
    UNBOUNDED,
    ZERO,
    Interval,
    Ranges,
    corners,
    hull,
    monotonic,
    power_range,
    times,
)
from planish.dialects.op import NnOp
from planish.dialects.ops.elementwise import Binary, Elementwise, scalar_like
from planish.dialects.ops.unspecified import why_overflows, why_unordered
from planish.dialects.tensor import Tensor, broadcast_shapes


class Add(Binary):
    """`lhs + rhs`."""

    name = "nn.add"
    half_precision = HalfPrecision.KEEPS_MAGNITUDE
    commutative = exactly_rounded = True
    function = np.add
    symbolic = operator.add
    value_range = monotonic(operator.add)


class Subtract(Binary):
    """`lhs - rhs`."""

    name = "nn.subtract"
    half_precision = HalfPrecision.KEEPS_MAGNITUDE
    exactly_rounded = True
    function = np.subtract
    symbolic = operator.sub
    value_range = monotonic(operator.sub)


class Multiply(Binary):
    """`lhs * rhs`."""

    name = "nn.multiply"
    commutative = exactly_rounded = True
    function = np.multiply
    symbolic = operator.mul
    value_range = monotonic(times)

    @property
    def half_precision(self) -> HalfPrecision:
        """A square is the product that overflows in practice."""
        return HalfPrecision.POWER if self.lhs is self.rhs else HalfPrecision.KEEPS_MAGNITUDE


class Division(Binary):
    exactly_rounded = True

    def compute(self, lhs: Array, rhs: Array) -> Array:
        if dtype_of(rhs).is_integer and not rhs.all():
            raise ValueError("integer division by zero")
        return as_array(super().compute(lhs, rhs))

    def why_unspecified(self, lhs: Array, rhs: Array) -> str | None:
        dtype = dtype_of(lhs)
        overflows = dtype.kind == "i" and ((lhs == dtype.extremes[0]) & (rhs == -1)).any()
        return "the lowest integer over -1 overflows" if overflows else None


def _truncated_quotient(a: Dim, b: Dim) -> Dim:
    if b == 0:
        return dims.unknown(signed=True)
    if (exact := dims.exact_quotient(a, b)) is not None:
        return exact
    signs = [1 if dims.at_most(0, d) else -1 if dims.at_most(d, 0) else 0 for d in (a, b)]
    if 0 in signs:
        return dims.unknown(signed=True)
    return (a * signs[0]) // (b * signs[1]) * (signs[0] * signs[1])


def _whole_quotient(a: float, b: float) -> float:
    if not (isinstance(a, int) and isinstance(b, int)):
        return a / b
    return a // b if (a < 0) == (b < 0) else -(-a // b)  # a float would round a large integer


class Divide(Division):
    """`lhs / rhs`. Integers are truncated towards zero."""

    name = "nn.divide"
    half_precision = HalfPrecision.KEEPS_MAGNITUDE
    function = lambda a, b: a / b if dtype_of(a).is_float else (a - np.fmod(a, b)) // b
    symbolic = _truncated_quotient

    def value_range(self, ranges: Ranges) -> Interval:
        dividend, divisor = ranges.of(self.lhs), ranges.of(self.rhs)
        is_float = facts(self.result).dtype.is_float
        if divisor.low > 0 or divisor.high < 0:
            return corners(operator.truediv if is_float else _whole_quotient, dividend, divisor)
        if is_float:
            return UNBOUNDED
        # A whole divisor is at least 1 in size.
        return hull(dividend, -dividend if divisor.low < 0 else ZERO)


class Remainder(Division):
    half_precision = HalfPrecision.NEEDS_DIGITS
    signed_as: ClassVar[int]
    """The operand whose sign the result has."""

    def value_range(self, ranges: Ranges) -> Interval:
        most = ranges.of(self.rhs).magnitude
        if facts(self.result).dtype.is_integer:
            most = max(most - 1, 0)
        return Interval(0 if ranges.of(self.operands[self.signed_as]).low >= 0 else -most, most)


def _modulo(a: Dim, b: Dim) -> Dim:
    return dims.unknown(signed=True) if b == 0 else a % b


class FloorMod(Remainder):
    """The remainder that has the sign of `rhs`."""

    name = "nn.floor_mod"
    function = np.mod
    symbolic = _modulo
    signed_as = 1


class Fmod(Remainder):
    """The remainder that has the sign of `lhs`."""

    name = "nn.fmod"
    function = np.fmod
    signed_as = 0


class Power(Binary):
    """`lhs ^ rhs`, in the element type of `lhs`."""

    name = "nn.power"
    half_precision = HalfPrecision.POWER
    rhs = Operand(NUMBER, tied=False)

    def compute(self, lhs: Array, rhs: Array) -> Array:
        if dtype_of(lhs).is_integer and dtype_of(rhs).is_integer and (rhs >= 0).all():
            return as_array(np.power(lhs, rhs.astype(lhs.dtype)))
        return as_array(np.power(lhs.astype(np.float64), rhs.astype(np.float64)))

    def why_unspecified(self, lhs: Array, rhs: Array) -> str | None:
        if not dtype_of(lhs).is_integer:
            return None
        if dtype_of(rhs).is_integer and (rhs < 0).any():
            return "an integer has a negative exponent"
        powers = np.power(lhs.astype(np.float64), rhs.astype(np.float64))
        return why_overflows(np.abs(powers), dtype_of(lhs))

    def value_range(self, ranges: Ranges) -> Interval:
        return power_range(ranges.of(self.lhs), ranges.of(self.rhs))


class Maximum(Binary):
    """The larger element, or NaN if either is. Which of two zeros it gives is unspecified."""

    name = "nn.maximum"
    half_precision = HalfPrecision.KEEPS_MAGNITUDE
    commutative = exactly_rounded = True
    function = np.maximum
    symbolic = dims.maximum
    value_range = monotonic(max)


class Minimum(Binary):
    """The smaller element, or NaN if either is. Which of two zeros it gives is unspecified."""

    name = "nn.minimum"
    half_precision = HalfPrecision.KEEPS_MAGNITUDE
    commutative = exactly_rounded = True
    function = np.minimum
    symbolic = dims.minimum
    value_range = monotonic(min)


class Clip(Elementwise):
    """`minimum(maximum(x, low), high)` with scalar bounds.

    An omitted bound is the furthest finite number, so it still clips an infinity.
    """

    name = "nn.clip"
    half_precision = HalfPrecision.KEEPS_MAGNITUDE
    exactly_rounded = True
    x = Operand(NUMBER)
    low = OptionalOperand(NUMBER)
    high = OptionalOperand(NUMBER)

    def infer(self, x: Tensor, low: Tensor | None, high: Tensor | None) -> Tensor:
        for bound in (low, high):
            if bound is not None and bound.shape is not None:
                require(not dims.differ(bound.size, 1), "a bound must have one element")
        return x

    def compute(self, x: Array, low: Array | None, high: Array | None) -> Array:
        if dtype_of(x).is_float:
            largest = np.nextafter(scalar_like(np.inf, x), scalar_like(0, x))
            low, high = -largest if low is None else low, largest if high is None else high
        x = x if low is None else np.where(x < low.reshape(()), low.reshape(()), x)
        return x if high is None else np.where(x > high.reshape(()), high.reshape(()), x)

    def why_unspecified(self, x: Array, low: Array | None, high: Array | None) -> str | None:
        return why_unordered(low, high)

    def value_range(self, ranges: Ranges) -> Interval:
        dtype = facts(self.x).dtype
        least, most = dtype.extremes
        if dtype.is_float:
            least, most = float(dtype.limits.min), float(dtype.limits.max)
        low = ranges.of(self.low) if self.low else (-math.inf, least)
        high = ranges.of(self.high) if self.high else (most, math.inf)
        return corners(min, corners(max, ranges.of(self.x), low), high)


class Bitwise(Elementwise):
    half_precision = HalfPrecision.SAFE
    commutative = True
    lhs = Operand(INTEGER)
    rhs = Operand(INTEGER)

    def value_range(self, ranges: Ranges) -> Interval:
        """The result needs no more bits than the operands do."""
        low, high = hull(*map(ranges.of, self.operands))
        if (largest := max(-low - 1, high, 0)) == math.inf:
            return UNBOUNDED
        limit = 1 << int(largest).bit_length()
        return Interval(-limit if low < 0 else 0, limit - 1)


class BitwiseAnd(Bitwise):
    """`lhs & rhs`."""

    name = "nn.bitwise_and"
    function = np.bitwise_and

    def value_range(self, ranges: Ranges) -> Interval:
        limits = [each.high for each in map(ranges.of, self.operands) if each.low >= 0]
        return Interval(0, min(limits)) if limits else super().value_range(ranges)


class BitwiseOr(Bitwise):
    """`lhs | rhs`."""

    name = "nn.bitwise_or"
    function = np.bitwise_or


class BitwiseXor(Bitwise):
    """`lhs ^ rhs`, bit by bit."""

    name = "nn.bitwise_xor"
    function = np.bitwise_xor


class BitShift(Bitwise):
    """`lhs << rhs` or `lhs >> rhs`."""

    name = "nn.bit_shift"
    commutative = False
    direction = Choice("LEFT", "RIGHT")

    def compute(self, lhs: Array, rhs: Array) -> Array:
        return as_array(lhs << rhs if self.direction == "LEFT" else lhs >> rhs)

    def why_unspecified(self, lhs: Array, rhs: Array) -> str | None:
        fits = ((rhs >= 0) & (rhs < dtype_of(lhs).bits)).all()
        return None if fits else "a shift is negative, or as long as the type or longer"

    def value_range(self, ranges: Ranges) -> Interval:
        most = power_range(Interval(2, 2), ranges.of(self.rhs)).high
        return corners(times, ranges.of(self.lhs), (0, most if self.direction == "LEFT" else 1))


class Mean(Elementwise):
    """The average of the operands."""

    name = "nn.mean"
    half_precision = HalfPrecision.KEEPS_MAGNITUDE
    first = Operand(FLOAT)
    others = Operands(FLOAT)

    def compute(self, *operands: Array) -> Array:
        return as_array(reduce(np.add, map(widened, operands)) / len(operands))


class EltwiseN(NnOp):
    """Combines one or more operands from left to right.

    `coeff` scales each operand of a sum. With `axis`, an operand of lower rank is aligned starting
    at that axis, not at the last.
    """

    name = "nn.eltwise_n"
    elementwise = exactly_rounded = True
    values = Operands(NUMBER)
    operation = Choice("sum", "mul", "min", "max")
    axis = Int().optional()
    coeff = ListOf(WideFloat()).optional()

    def aligned(self, shapes: Sequence[Shape]) -> list[Shape]:
        """`shapes` with the trailing unit axes that turn `axis` into NumPy's broadcasting."""
        rank = max(map(len, shapes))
        if self.axis is None or all(len(shape) in (0, rank) for shape in shapes):
            return list(shapes)
        start = Tensor(UNKNOWN, (1,) * rank).axis(self.axis)
        fits = all(len(shape) == rank or start + len(shape) <= rank for shape in shapes)
        require(fits, f"an operand aligned at axis {self.axis} runs past the last axis")
        return [s + (1,) * (rank - start - len(s)) if 0 < len(s) < rank else s for s in shapes]

    def infer(self, *values: Tensor) -> Tensor:
        require(values, "needs at least one operand")
        if self.coeff is not None:
            require(self.operation == "sum", "'coeff' applies to sums only")
            require(len(self.coeff) == len(values), "'coeff' needs one entry for each operand")
            whole = not values[0].dtype.is_integer or all(c.is_integer() for c in self.coeff)
            require(whole, "'coeff' must hold whole numbers for integer operands")
        return values[0].with_shape(broadcast_shapes(*self.aligned([v.dims for v in values])))

    def compute(self, *values: Array) -> Array:
        shapes = self.aligned([value.shape for value in values])
        terms = [
            value.reshape(np.array(shape, int)) for value, shape in zip(values, shapes, strict=True)
        ]
        if self.coeff is not None:
            whole = dtype_of(values[0]).is_integer
            factors = (scalar_like(int(c) % 2**64 if whole else c, values[0]) for c in self.coeff)
            terms = [term * factor for term, factor in zip(terms, factors, strict=True)]
        combine = {"sum": np.add, "mul": np.multiply, "min": np.minimum, "max": np.maximum}
        return as_array(reduce(combine[self.operation], terms))

    @property
    def half_precision(self) -> HalfPrecision:
        return HalfPrecision.OVERFLOWS if self.operation == "mul" else HalfPrecision.KEEPS_MAGNITUDE

    def axis_map(self, axis: int, rank: int) -> AxisMap:
        return None  # it has a broadcasting of its own
