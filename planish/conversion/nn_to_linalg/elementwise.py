"""Lowers the ops that work element by element, each to one `linalg.generic`."""

import operator
from functools import partial, reduce
from typing import Any, ClassVar

from xdsl.dialects import math
from xdsl.ir import SSAValue

from planish.conversion.nn_to_linalg import generics, physical
from planish.conversion.nn_to_linalg.base import LinalgLowering
from planish.conversion.nn_to_linalg.scalars import Scalar
from planish.dialects import nn
from planish.dialects.dtypes import F64
from planish.dialects.inference import facts
from planish.dialects.op import NnOp


def _magnitude(x: Scalar) -> Scalar:
    if x.dtype.is_float:
        return x.apply(math.AbsFOp)
    return x.maximum(-x) if x.dtype.kind == "i" else x


def _sign(x: Scalar) -> Scalar:
    return (x > 0).select(x.like(1), (x < 0).select(x.like(-1), x))


def _math(op: Any) -> generics.Body:
    return lambda x: x.apply(op)


_FUNCTIONS: dict[type[NnOp], generics.Body] = {
    nn.Add: operator.add,
    nn.Subtract: operator.sub,
    nn.Multiply: operator.mul,
    nn.Divide: operator.truediv,
    nn.FloorMod: operator.mod,
    nn.Fmod: Scalar.remainder,
    nn.Maximum: Scalar.maximum,
    nn.Minimum: Scalar.minimum,
    nn.BitwiseAnd: operator.and_,
    nn.BitwiseOr: operator.or_,
    nn.BitwiseXor: operator.xor,
    nn.BitwiseNot: operator.invert,
    nn.Less: operator.lt,
    nn.LessEqual: operator.le,
    nn.Greater: operator.gt,
    nn.GreaterEqual: operator.ge,
    nn.Equal: Scalar.equals,
    nn.NotEqual: Scalar.differs,
    nn.LogicalAnd: operator.and_,
    nn.LogicalOr: operator.or_,
    nn.LogicalXor: operator.xor,
    nn.LogicalNot: operator.invert,
    nn.IsNaN: lambda x: x.differs(x),
    nn.Where: Scalar.select,
    nn.Cast: lambda x: x,
    nn.Negate: operator.neg,
    nn.Abs: _magnitude,
    nn.Sign: _sign,
    nn.Reciprocal: lambda x: x.like(1) / x,
    nn.Floor: _math(math.FloorOp),
    nn.Ceil: _math(math.CeilOp),
    nn.Round: _math(math.RoundEvenOp),
    nn.Sqrt: _math(math.SqrtOp),
    nn.Exp: _math(math.ExpOp),
    nn.Expm1: _math(math.ExpM1Op),
    nn.Log: _math(math.LogOp),
    nn.Log1p: _math(math.Log1pOp),
    nn.Erf: _math(math.ErfOp),
    nn.Sin: _math(math.SinOp),
    nn.Asin: _math(math.AsinOp),
    nn.Sinh: _math(math.SinhOp),
    nn.Asinh: _math(math.AsinhOp),
    nn.Cos: _math(math.CosOp),
    nn.Acos: _math(math.AcosOp),
    nn.Cosh: _math(math.CoshOp),
    nn.Acosh: _math(math.AcoshOp),
    nn.Tan: _math(math.TanOp),
    nn.Atan: _math(math.AtanOp),
    nn.Tanh: _math(math.TanhOp),
    nn.Atanh: _math(math.AtanhOp),
}


class LowerElementwise(LinalgLowering):
    """Narrow floats are computed as float32, and the result takes the op's element type."""

    roots: ClassVar[Any] = tuple(_FUNCTIONS)

    def element(self, op: Any, *operands: Any, **_: Any) -> Scalar:
        return _FUNCTIONS[type(op)](*operands)

    def lower(self, op: NnOp) -> SSAValue:
        function, dtype = partial(self.element, op), facts(op.result).dtype
        return physical.elementwise(
            dtype, lambda *elements: function(*map(Scalar.widened, elements)), *op.operands
        )


class LowerPower(LowerElementwise):
    roots = (nn.Power,)

    def element(self, op: nn.Power, base: Scalar, exponent: Scalar) -> Scalar:
        if (times := facts(op.rhs).item) in (1, 2, 3, 4):
            return reduce(Scalar.__mul__, [base] * int(times))
        if base.dtype.is_integer and exponent.dtype.is_integer:
            known = facts(op.rhs).ints
            bits = max(known).bit_length() if known and min(known) >= 0 else exponent.dtype.bits
            return _integer_power(base, exponent, bits)
        precision = base.dtype if base.dtype.is_float else F64
        return _float_power(base.to(precision), exponent.to(precision))


def _integer_power(base: Scalar, exponent: Scalar, bits: int) -> Scalar:
    """Builds a power by repeated squaring, since IREE lacks `math.ipowi`."""
    result, square = base.like(1), base
    for bit in range(bits):
        result = (exponent & (1 << bit)).differs(0).select(result * square, result)
        square = square * square
    return ((exponent >= 0) | _magnitude(base).equals(1)).select(result, 0)


def _float_power(base: Scalar, exponent: Scalar) -> Scalar:
    """IREE's `math.powf` gives NaN for a negative base even with a whole exponent."""
    is_whole = exponent.apply(math.FloorOp).equals(exponent)
    is_odd = is_whole & (exponent / 2).apply(math.FloorOp).differs(exponent / 2)
    size = is_whole.select(_magnitude(base), base).apply(math.PowFOp, exponent)
    is_negative = (base < 0) | (base.like(1) / base < 0)  # the second finds -0.0
    return exponent.differs(0).select((is_odd & is_negative).select(-size, size), 1)


class LowerBitShift(LowerElementwise):
    roots = (nn.BitShift,)

    def element(self, op: nn.BitShift, x: Scalar, amount: Scalar) -> Scalar:
        # arith leaves a shift by the whole width undefined, so the last step is one of its own.
        shift = operator.lshift if op.direction == "LEFT" else operator.rshift
        most = x.dtype.bits - 1
        fits = (amount >= 0) & (amount <= most)
        return fits.select(shift(x, amount & most), shift(shift(x, most), 1))


class LowerIsInf(LowerElementwise):
    roots = (nn.IsInf,)

    def element(self, op: nn.IsInf, x: Scalar) -> Scalar:
        above, below = x.equals(float("inf")), x.equals(-float("inf"))
        return (above & op.detect_positive) | (below & op.detect_negative)


class LowerIdentity(LinalgLowering):
    roots = (nn.Identity,)

    def lower(self, op: nn.Identity) -> SSAValue:
        return op.x


RULES = (LowerElementwise, LowerPower, LowerBitShift, LowerIsInf, LowerIdentity)
