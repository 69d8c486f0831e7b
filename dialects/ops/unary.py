"""Functions of one tensor."""

import math
import operator

import numpy as np

from planish.dialects import dims
from planish.dialects.dims import Dim
from planish.dialects.dtypes import INTEGER, NUMBER, SIGNED, Array
from planish.dialects.fields import Operand
from planish.dialects.ops.elementwise import Unary


def erf(x: Array) -> Array:
    """NumPy has none of its own."""
    return np.fromiter(map(math.erf, x.flat), x.dtype, x.size).reshape(x.shape)


def _magnitude(dim: Dim) -> Dim:
    return dims.maximum(dim, -dim)


class Negate(Unary):
    """`-x`."""

    name = "nn.negate"
    x = Operand(SIGNED)
    exactly_rounded = True
    function, symbolic = np.negative, operator.neg


class Abs(Unary):
    """The magnitude."""

    name = "nn.abs"
    x = Operand(NUMBER)
    exactly_rounded = True
    function, symbolic = np.abs, _magnitude


class Sign(Unary):
    """-1, 0 or 1."""

    name = "nn.sign"
    x = Operand(NUMBER)
    exactly_rounded = True
    function = np.sign


class BitwiseNot(Unary):
    """`~x`."""

    name = "nn.bitwise_not"
    x = Operand(INTEGER)
    function = np.invert


class Rounding(Unary):
    exactly_rounded = True

    @property
    def is_step(self) -> bool:
        return True


class Floor(Rounding):
    """Rounds down."""

    name = "nn.floor"
    function = np.floor


class Ceil(Rounding):
    """Rounds up."""

    name = "nn.ceil"
    function = np.ceil


class Round(Rounding):
    """Rounds to the nearest whole number, and a half to the even one."""

    name = "nn.round"
    function = np.rint


class Reciprocal(Unary):
    """`1 / x`."""

    name = "nn.reciprocal"
    exactly_rounded = True
    function = np.reciprocal


class Sqrt(Unary):
    """The square root."""

    name = "nn.sqrt"
    exactly_rounded = True
    function = np.sqrt


class Exp(Unary):
    """`e ^ x`."""

    name = "nn.exp"
    function = np.exp


class Expm1(Unary):
    """`e ^ x - 1`, accurate near zero."""

    name = "nn.expm1"
    function = np.expm1


class Log(Unary):
    """The natural logarithm."""

    name = "nn.log"
    function = np.log


class Log1p(Unary):
    """`log(1 + x)`, accurate near zero."""

    name = "nn.log1p"
    function = np.log1p


class Erf(Unary):
    """The error function."""

    name = "nn.erf"
    function = erf


class Sin(Unary):
    """The sine."""

    name = "nn.sin"
    function = np.sin


class Asin(Unary):
    """The inverse sine."""

    name = "nn.asin"
    function = np.arcsin


class Sinh(Unary):
    """The hyperbolic sine."""

    name = "nn.sinh"
    function = np.sinh


class Asinh(Unary):
    """The inverse hyperbolic sine."""

    name = "nn.asinh"
    function = np.arcsinh


class Cos(Unary):
    """The cosine."""

    name = "nn.cos"
    function = np.cos


class Acos(Unary):
    """The inverse cosine."""

    name = "nn.acos"
    function = np.arccos


class Cosh(Unary):
    """The hyperbolic cosine."""

    name = "nn.cosh"
    function = np.cosh


class Acosh(Unary):
    """The inverse hyperbolic cosine."""

    name = "nn.acosh"
    function = np.arccosh


class Tan(Unary):
    """The tangent."""

    name = "nn.tan"
    function = np.tan


class Atan(Unary):
    """The inverse tangent."""

    name = "nn.atan"
    function = np.arctan


class Tanh(Unary):
    """The hyperbolic tangent."""

    name = "nn.tanh"
    function = np.tanh


class Atanh(Unary):
    """The inverse hyperbolic tangent."""

    name = "nn.atanh"
    function = np.arctanh
