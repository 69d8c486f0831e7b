"""Arithmetic on two or more tensors."""

import operator
from collections.abc import Sequence
from functools import reduce

import numpy as np

from planish.dialects import dims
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
from planish.dialects.op import NnOp
from planish.dialects.ops.elementwise import Binary, Elementwise, scalar_like
from planish.dialects.ops.unspecified import why_overflows, why_unordered
from planish.dialects.tensor import Tensor, broadcast_shapes


class Add(Binary):
    """`lhs + rhs`."""

    name = "nn.add"
    half_precision = HalfPrecision.KEEPS_MAGNITUDE
    commutative = exactly_rounded = True
    function, symbolic = np.add, operator.add


class Subtract(Binary):
    """`lhs - rhs`."""

    name = "nn.subtract"
    half_precision = HalfPrecision.KEEPS_MAGNITUDE
    exactly_rounded = True
    function, symbolic = np.subtract, operator.sub


class Multiply(Binary):
    """`lhs * rhs`."""

    name = "nn.multiply"
    commutative = exactly_rounded = True
    function, symbolic = np.multiply, operator.mul

    @property
    def half_precision(self) -> HalfPrecision:
        """A square is the product that overflows in practice."""
        return HalfPrecision.POWER if self.lhs is self.rhs else HalfPrecision.KEEPS_MAGNITUDE


class Division(Binary):
    def why_unspecified(self, lhs: Array, rhs: Array) -> str | None:
        dtype = dtype_of(lhs)
        overflows = dtype.kind == "i" and ((lhs == dtype.extremes[0]) & (rhs == -1)).any()
        return "the lowest integer over -1 overflows" if overflows else None


def _check_divisor(divisor: Array) -> None:
    if dtype_of(divisor).is_integer and not divisor.all():
        raise ValueError("integer division by zero")


def _truncated_quotient(a: Dim, b: Dim) -> Dim:
    if b == 0:
        return dims.unknown(signed=True)
    if (exact := dims.exact_quotient(a, b)) is not None:
        return exact
    signs = [1 if dims.at_most(0, d) else -1 if dims.at_most(d, 0) else 0 for d in (a, b)]
    if 0 in signs:
        return dims.unknown(signed=True)
    return (a * signs[0]) // (b * signs[1]) * (signs[0] * signs[1])


class Divide(Division):
    """`lhs / rhs`. Integers are truncated towards zero."""

    name = "nn.divide"
    half_precision = HalfPrecision.KEEPS_MAGNITUDE
    exactly_rounded = True
    symbolic = _truncated_quotient

    def compute(self, lhs: Array, rhs: Array) -> Array:
        _check_divisor(rhs)
        quotient = lhs / rhs if dtype_of(lhs).is_float else (lhs - np.fmod(lhs, rhs)) // rhs
        return np.asarray(quotient)


def _modulo(a: Dim, b: Dim) -> Dim:
    return dims.unknown(signed=True) if b == 0 else a % b


class FloorMod(Division):
    """The remainder that has the sign of `rhs`."""

    name = "nn.floor_mod"
    half_precision = HalfPrecision.NEEDS_DIGITS
    exactly_rounded = True
    symbolic = _modulo

    def compute(self, lhs: Array, rhs: Array) -> Array:
        _check_divisor(rhs)
        return np.asarray(np.mod(widened(lhs), widened(rhs)))


class Fmod(Division):
    """The remainder that has the sign of `lhs`."""

    name = "nn.fmod"
    half_precision = HalfPrecision.NEEDS_DIGITS
    exactly_rounded = True

    def compute(self, lhs: Array, rhs: Array) -> Array:
        _check_divisor(rhs)
        return np.asarray(np.fmod(widened(lhs), widened(rhs)))


class Power(Binary):
    """`lhs ^ rhs`, in the element type of `lhs`."""

    name = "nn.power"
    half_precision = HalfPrecision.POWER
    rhs = Operand(NUMBER, tied=False)

    def compute(self, lhs: Array, rhs: Array) -> Array:
        if dtype_of(lhs).is_integer and dtype_of(rhs).is_integer and (rhs >= 0).all():
            return np.asarray(np.power(lhs, rhs.astype(lhs.dtype)))
        return np.asarray(np.power(lhs.astype(np.float64), rhs.astype(np.float64)))

    def why_unspecified(self, lhs: Array, rhs: Array) -> str | None:
        if not dtype_of(lhs).is_integer:
            return None
        if dtype_of(rhs).is_integer and (rhs < 0).any():
            return "an integer has a negative exponent"
        powers = np.power(lhs.astype(np.float64), rhs.astype(np.float64))
        return why_overflows(np.abs(powers), dtype_of(lhs))


class Maximum(Binary):
    """The larger element, or NaN if either is. Which of two zeros it gives is unspecified."""

    name = "nn.maximum"
    half_precision = HalfPrecision.KEEPS_MAGNITUDE
    commutative = exactly_rounded = True
    function, symbolic = np.maximum, dims.maximum


class Minimum(Binary):
    """The smaller element, or NaN if either is. Which of two zeros it gives is unspecified."""

    name = "nn.minimum"
    half_precision = HalfPrecision.KEEPS_MAGNITUDE
    commutative = exactly_rounded = True
    function, symbolic = np.minimum, dims.minimum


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


class Bitwise(Elementwise):
    half_precision = HalfPrecision.SAFE
    commutative = True
    lhs = Operand(INTEGER)
    rhs = Operand(INTEGER)


class BitwiseAnd(Bitwise):
    """`lhs & rhs`."""

    name = "nn.bitwise_and"
    function = np.bitwise_and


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
        return np.asarray(lhs << rhs if self.direction == "LEFT" else lhs >> rhs)

    def why_unspecified(self, lhs: Array, rhs: Array) -> str | None:
        fits = ((rhs >= 0) & (rhs < dtype_of(lhs).bits)).all()
        return None if fits else "a shift is negative, or as long as the type or longer"


class Mean(Elementwise):
    """The average of the operands."""

    name = "nn.mean"
    half_precision = HalfPrecision.KEEPS_MAGNITUDE
    first = Operand(FLOAT)
    others = Operands(FLOAT)

    def compute(self, *operands: Array) -> Array:
        return np.asarray(reduce(np.add, map(widened, operands)) / len(operands))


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
        return np.asarray(reduce(combine[self.operation], terms))

    @property
    def half_precision(self) -> HalfPrecision:
        return HalfPrecision.OVERFLOWS if self.operation == "mul" else HalfPrecision.KEEPS_MAGNITUDE
