"""Functions of one tensor."""

import math
import operator
from functools import cache

import numpy as np

from planish.dialects import dims
from planish.dialects.arrays import dispatched
from planish.dialects.dims import Dim
from planish.dialects.dtypes import INTEGER, NUMBER, SIGNED, Array
from planish.dialects.fields import Operand
from planish.dialects.half_precision import HalfPrecision
from planish.dialects.interfaces import Interval, Ranges, always, monotonic
from planish.dialects.ops.elementwise import Unary
from planish.dialects.ops.unspecified import why_unordered

_ERF_STEPS, _ERF_END = 1 << 14, 4
"""A line between points so close is exact in float32, in which erf is 1 from 4 on."""


@dispatched
def erf(x: Array) -> Array:
    """NumPy has none of its own."""
    if x.dtype != np.float32 or x.size < _ERF_STEPS * _ERF_END:
        return np.fromiter(map(math.erf, x.flat), x.dtype, x.size).reshape(x.shape)
    values, slopes = _erf_table()
    place = np.minimum(np.abs(x), _ERF_END) * _ERF_STEPS
    below = np.fmax(np.floor(place), 0)  # NaN stays in `place`
    index = below.astype(np.intp)
    result = values.take(index) + (place - below) * slopes.take(index)
    return np.asarray(np.copysign(result, x, dtype=np.float32))


@cache
def _erf_table() -> tuple[Array, Array]:
    values = erf(np.arange(_ERF_STEPS * _ERF_END + 2) / _ERF_STEPS)
    return values, np.diff(values).astype(np.float32)


def _magnitude(dim: Dim) -> Dim:
    return dims.maximum(dim, -dim)


class Negate(Unary):
    """`-x`."""

    name = "nn.negate"
    half_precision = HalfPrecision.KEEPS_MAGNITUDE
    x = Operand(SIGNED)
    exactly_rounded = True
    function = np.negative
    symbolic = operator.neg
    value_range = monotonic(operator.neg)


class Abs(Unary):
    """The magnitude."""

    name = "nn.abs"
    half_precision = HalfPrecision.KEEPS_MAGNITUDE
    x = Operand(NUMBER)
    exactly_rounded = True
    function = np.abs
    symbolic = _magnitude

    def value_range(self, ranges: Ranges) -> Interval:
        x = ranges.of(self.x)
        return Interval(max(x.low, -x.high, 0), x.magnitude)


class Sign(Unary):
    """-1, 0 or 1."""

    name = "nn.sign"
    half_precision = HalfPrecision.SAFE
    x = Operand(NUMBER)
    exactly_rounded = True
    function = np.sign
    value_range = always(-1, 1)

    def why_unspecified(self, x: Array) -> str | None:
        return why_unordered(x)


class BitwiseNot(Unary):
    """`~x`."""

    name = "nn.bitwise_not"
    half_precision = HalfPrecision.SAFE
    x = Operand(INTEGER)
    function = np.invert
    value_range = monotonic(lambda x: -1 - x)


class Rounding(Unary):
    half_precision = HalfPrecision.KEEPS_MAGNITUDE | HalfPrecision.NEEDS_DIGITS
    is_discontinuous = True
    exactly_rounded = True


class Floor(Rounding):
    """Rounds down."""

    name = "nn.floor"
    function = np.floor
    value_range = monotonic(np.floor)


class Ceil(Rounding):
    """Rounds up."""

    name = "nn.ceil"
    function = np.ceil
    value_range = monotonic(np.ceil)


class Round(Rounding):
    """Rounds to the nearest whole number, and a half to the even one."""

    name = "nn.round"
    function = np.rint
    value_range = monotonic(np.rint)


class Reciprocal(Unary):
    """`1 / x`."""

    name = "nn.reciprocal"
    half_precision = HalfPrecision.SAFE
    exactly_rounded = True
    function = np.reciprocal


class Sqrt(Unary):
    """The square root."""

    name = "nn.sqrt"
    half_precision = HalfPrecision.SAFE
    exactly_rounded = True
    function = np.sqrt
    value_range = monotonic(lambda x: math.sqrt(max(x, 0)))


class Exp(Unary):
    """`e ^ x`."""

    name = "nn.exp"
    half_precision = HalfPrecision.POWER
    function = np.exp
    value_range = monotonic(np.exp)


class Expm1(Unary):
    """`e ^ x - 1`, accurate near zero."""

    name = "nn.expm1"
    half_precision = HalfPrecision.POWER
    function = np.expm1


class Log(Unary):
    """The natural logarithm."""

    name = "nn.log"
    half_precision = HalfPrecision.SAFE
    function = np.log
    value_range = monotonic(lambda x: np.log(max(x, 0)))


class Log1p(Unary):
    """`log(1 + x)`, accurate near zero."""

    name = "nn.log1p"
    half_precision = HalfPrecision.SAFE
    function = np.log1p


class Erf(Unary):
    """The error function."""

    name = "nn.erf"
    half_precision = HalfPrecision.SAFE
    function = erf
    value_range = always(-1, 1)


class Sin(Unary):
    """The sine."""

    name = "nn.sin"
    half_precision = HalfPrecision.NEEDS_DIGITS
    function = np.sin
    value_range = always(-1, 1)


class Asin(Unary):
    """The inverse sine."""

    name = "nn.asin"
    half_precision = HalfPrecision.SAFE
    function = np.arcsin


class Sinh(Unary):
    """The hyperbolic sine."""

    name = "nn.sinh"
    half_precision = HalfPrecision.POWER
    function = np.sinh


class Asinh(Unary):
    """The inverse hyperbolic sine."""

    name = "nn.asinh"
    half_precision = HalfPrecision.SAFE
    function = np.arcsinh


class Cos(Unary):
    """The cosine."""

    name = "nn.cos"
    half_precision = HalfPrecision.NEEDS_DIGITS
    function = np.cos
    value_range = always(-1, 1)


class Acos(Unary):
    """The inverse cosine."""

    name = "nn.acos"
    half_precision = HalfPrecision.SAFE
    function = np.arccos


class Cosh(Unary):
    """The hyperbolic cosine."""

    name = "nn.cosh"
    half_precision = HalfPrecision.POWER
    function = np.cosh


class Acosh(Unary):
    """The inverse hyperbolic cosine."""

    name = "nn.acosh"
    half_precision = HalfPrecision.SAFE
    function = np.arccosh


class Tan(Unary):
    """The tangent."""

    name = "nn.tan"
    half_precision = HalfPrecision.NEEDS_DIGITS
    function = np.tan


class Atan(Unary):
    """The inverse tangent."""

    name = "nn.atan"
    half_precision = HalfPrecision.SAFE
    function = np.arctan


class Tanh(Unary):
    """The hyperbolic tangent."""

    name = "nn.tanh"
    half_precision = HalfPrecision.SAFE
    function = np.tanh
    value_range = always(-1, 1)


class Atanh(Unary):
    """The inverse hyperbolic tangent."""

    name = "nn.atanh"
    half_precision = HalfPrecision.SAFE
    function = np.arctanh
