"""Arithmetic, comparisons, logic and casts."""

from collections.abc import Callable
from itertools import product
from typing import ClassVar

import numpy as np
from xdsl.ir import SSAValue

from planish.conversion.nn_to_tosa.builders.arithmetic import (
    apply,
    cast,
    clamp,
    differs,
    multiply,
    negate,
    reciprocal,
)
from planish.conversion.nn_to_tosa.builders.tensors import (
    BYTES,
    FLOATS,
    INTEGERS,
    changed_constant,
    dtype_of,
    shape_of,
)
from planish.conversion.nn_to_tosa.builders.views import view_of
from planish.conversion.nn_to_tosa.integer.moves import constant_bounds
from planish.conversion.nn_to_tosa.lowerings.base import TosaLowering
from planish.dialects import nn
from planish.dialects.dtypes import BOOL, F32, I8, I16, I32
from planish.dialects.inference import facts
from planish.dialects.op import NnOp

_NUMBERS = FLOATS | {I32}
_ALL_WHOLE = 2.0**23
"""Every larger float32 is an integer."""


class _OneOp(TosaLowering):
    names: ClassVar[dict[type[NnOp], str]]

    def __init_subclass__(cls) -> None:
        cls.roots = tuple(cls.names)
        super().__init_subclass__()

    def lower(self, op: NnOp) -> SSAValue:
        return apply(self.names[type(op)], *op.operands)


class TosaFunction(_OneOp):
    dtypes = FLOATS
    names: ClassVar = {
        **{nn.Exp: "exp", nn.Log: "log", nn.Sin: "sin", nn.Cos: "cos", nn.Erf: "erf"},
        **{nn.Tanh: "tanh", nn.Sigmoid: "sigmoid", nn.Floor: "floor", nn.Ceil: "ceil"},
    }


class TosaArithmetic(_OneOp):
    dtypes = _NUMBERS
    names: ClassVar = {
        **{nn.Add: "add", nn.Subtract: "sub", nn.Abs: "abs"},
        **{nn.Maximum: "maximum", nn.Minimum: "minimum"},
        **{nn.Equal: "equal", nn.Greater: "greater", nn.GreaterEqual: "greater_equal"},
    }


class TosaLogic(_OneOp):
    names: ClassVar = {
        **{nn.LogicalAnd: "logical_and", nn.LogicalOr: "logical_or", nn.LogicalXor: "logical_xor"},
        **{nn.LogicalNot: "logical_not", nn.Where: "select"},
    }


class TosaBits(TosaLowering):
    dtypes = INTEGERS
    roots = (nn.BitwiseAnd, nn.BitwiseOr, nn.BitwiseXor, nn.BitwiseNot, nn.BitShift)

    def lower(self, op: NnOp) -> SSAValue:
        operands = [cast(x, I32) for x in op.operands]
        if isinstance(op, nn.BitShift):
            wide = _shifted(op, *operands)
        else:
            wide = apply(op.name.removeprefix("nn."), *operands)
        return cast(wide, dtype_of(op.result))


def _shifted(op: nn.BitShift, x: SSAValue, count: SSAValue) -> SSAValue:
    """A count below 0 or past the width shifts every bit out. TOSA leaves that undefined."""
    is_inside = None
    if facts(op.rhs).item not in range(32):
        is_inside = apply("equal", apply("bitwise_and", count, ~31), 0)
        count = apply("select", is_inside, count, 31)
    if op.direction == "RIGHT":
        return apply("arithmetic_right_shift", x, count, round=False)
    x = apply("logical_left_shift", x, count)
    return x if is_inside is None else apply("select", is_inside, x, 0)


class TosaMultiply(TosaLowering):
    dtypes = _NUMBERS
    roots = (nn.Multiply,)

    def lower(self, op: nn.Multiply) -> SSAValue:
        return multiply(op.lhs, op.rhs)


class TosaNegate(TosaLowering):
    dtypes = _NUMBERS | {I8, I16}
    roots = (nn.Negate,)

    def lower(self, op: nn.Negate) -> SSAValue:
        if dtype_of(op.x).is_float:
            return negate(op.x)
        # A product wraps around, while TOSA's difference may not overflow.
        return cast(multiply(cast(op.x, I32), -1), dtype_of(op.x))


class TosaDivide(TosaLowering):
    dtypes = _NUMBERS
    roots = (nn.Divide,)

    def lower(self, op: nn.Divide) -> SSAValue:
        if (dtype := dtype_of(op.result)) is I32:
            return apply("intdiv", op.lhs, op.rhs)
        a, b = cast(op.lhs, F32), cast(op.rhs, F32)
        inverse = changed_constant(b, shape_of(b), np.reciprocal) or reciprocal(b)
        quotient = multiply(a, inverse)
        if self.why_not_round(op.results):  # 41 * (1 / 41) is below 1, which a floor would show
            better = apply("add", quotient, multiply(_remainder(a, quotient, b), inverse))
            quotient = apply("select", apply("equal", better, better), better, quotient)
        return cast(quotient, dtype)


def _remainder(a: SSAValue, quotient: SSAValue, b: SSAValue) -> SSAValue:
    """Builds `a - quotient * b` exactly, from the products of their halves (Dekker, 1971)."""

    def halves(x: SSAValue) -> tuple[SSAValue, SSAValue]:
        large = multiply(x, 2**12 + 1)
        high = apply("sub", large, apply("sub", large, x))
        return high, apply("sub", x, high)

    for left, right in product(halves(quotient), halves(b)):
        a = apply("sub", a, multiply(left, right))
    return a


class TosaRemainder(TosaLowering):
    dtypes = frozenset({I32})
    roots = (nn.Fmod, nn.FloorMod)

    def lower(self, op: nn.Fmod | nn.FloorMod) -> SSAValue:
        rest = apply("sub", op.lhs, multiply(apply("intdiv", op.lhs, op.rhs), op.rhs))
        if isinstance(op, nn.Fmod):
            return rest
        has_other_sign = apply("greater", 0, apply("bitwise_xor", rest, op.rhs))
        is_short = apply("logical_and", has_other_sign, differs(rest, 0))
        # The choice comes first, since TOSA's sum may not overflow even where it is not chosen.
        return apply("add", rest, apply("select", is_short, op.rhs, 0))


class TosaPower(TosaLowering):
    """TOSA's own power is defined only for a positive base, and for finite operands."""

    dtypes = FLOATS
    roots = (nn.Power,)

    @classmethod
    def why_unsupported(cls, op: nn.Power) -> str | None:
        exponent = facts(op.rhs).item
        is_small = exponent is not None and 0 < abs(exponent) <= 16 and not exponent % 0.5
        return "products are better" if is_small and not facts(op.rhs).rank else None

    def lower(self, op: nn.Power) -> SSAValue:
        x, exponent = cast(op.lhs, F32), cast(op.rhs, F32)
        size = _power_of_size(apply("abs", x), exponent)
        is_even, is_whole = map(_is_whole, (multiply(exponent, 0.5), exponent))
        is_odd = apply("logical_and", is_whole, apply("logical_not", is_even))
        has_sign = apply("greater", 0, apply("add", x, reciprocal(x)))  # so does -0
        signed = apply("select", apply("logical_and", has_sign, is_odd), negate(size), size)
        is_negative = apply("logical_and", apply("greater", 0, x), apply("greater", x, -np.inf))
        is_complex = apply("logical_and", is_negative, apply("logical_not", is_whole))
        return cast(apply("select", is_complex, np.nan, signed), dtype_of(op.result))


def _power_of_size(size: SSAValue, exponent: SSAValue) -> SSAValue:
    """Raises a base that is not negative. `pow` gets a 1 for each operand that it may not take."""
    is_plain_base = apply("logical_and", apply("greater", size, 0), _is_finite(size))
    is_plain_exponent = _is_finite(exponent)
    base = apply("select", is_plain_base, size, 1)
    power = apply("pow", base, apply("select", is_plain_exponent, exponent, 1))
    # Otherwise the logarithm of the result is infinite or NaN, and exp gives 0, infinity or NaN.
    limit = apply("exp", multiply(apply("log", size), exponent))
    is_one = apply("logical_or", apply("equal", size, 1), apply("equal", exponent, 0))
    is_plain = apply("logical_and", is_plain_base, is_plain_exponent)
    return apply("select", is_plain, power, apply("select", is_one, 1, limit))


def _is_finite(x: SSAValue) -> SSAValue:
    return apply("greater", np.inf, apply("abs", x))


def _is_whole(x: SSAValue) -> SSAValue:
    return apply("equal", apply("floor", x), x)


def _expm1(x: SSAValue) -> SSAValue:
    """The shared decomposition needs a tanh that is accurate near 0, which TOSA's need not be."""
    series = multiply(x, apply("add", multiply(x, apply("add", multiply(x, 1 / 6), 0.5)), 1))
    is_small, plain = apply("greater", 0.03, apply("abs", x)), apply("sub", apply("exp", x), 1)
    return apply("select", is_small, series, plain)


def _softplus(x: SSAValue) -> SSAValue:
    """The shared decomposition loses a tiny result in the sum with 1. This makes up for that."""
    total = apply("add", small := apply("exp", negate(apply("abs", x))), 1)
    lost = multiply(apply("sub", small, apply("sub", total, 1)), reciprocal(total))
    rest = apply("add", apply("log", total), lost)
    return apply("add", clamp(x, 0, np.inf), rest)


def _rounded(x: SSAValue) -> SSAValue:
    """TOSA's cast rounds ties to even, as ONNX's Round does."""
    may_have_fraction = apply("greater", _ALL_WHOLE, apply("abs", x))
    small = apply("select", may_have_fraction, x, 0)
    return apply("select", may_have_fraction, cast(cast(small, I32), F32), x)


_IN_FLOAT32: dict[type[NnOp], Callable[[SSAValue], SSAValue]] = {
    nn.Reciprocal: reciprocal,
    nn.Sqrt: lambda x: reciprocal(apply("rsqrt", x)),
    nn.Expm1: _expm1,
    nn.Softplus: _softplus,
    nn.Round: _rounded,
}


class TosaFormula(TosaLowering):
    """Lowers the functions of one float that are computed in 32 bits, mostly by several ops."""

    dtypes = FLOATS
    roots = tuple(_IN_FLOAT32)

    def lower(self, op: NnOp) -> SSAValue:
        return cast(_IN_FLOAT32[type(op)](cast(op.operands[0], F32)), dtype_of(op.result))


class TosaClamp(TosaLowering):
    dtypes = FLOATS | BYTES
    roots = (nn.Relu, nn.Clip)

    @classmethod
    def why_unsupported(cls, op: nn.Relu | nn.Clip) -> str | None:
        return None if constant_bounds(op) else "TOSA needs constant bounds, in order"

    def lower(self, op: nn.Relu | nn.Clip) -> SSAValue:
        lowest, highest = facts(op.x).dtype.extremes
        bounds = constant_bounds(op)
        assert bounds is not None
        return clamp(op.x, max(bounds[0], lowest), min(bounds[1], highest))


class TosaCast(TosaLowering):
    roots = (nn.Cast,)

    def lower(self, op: nn.Cast) -> SSAValue:
        x, to = op.x, dtype_of(op.result)
        is_whole = getattr(view_of(x).base.owner, "name", "") in ("tosa.floor", "tosa.ceil")
        if dtype_of(x).is_float and not (to.is_float or to is BOOL or is_whole):
            x = apply("select", apply("greater", 0, x), apply("ceil", x), apply("floor", x))
        return cast(x, to)


RULES = (
    *(TosaFunction, TosaArithmetic, TosaLogic, TosaBits, TosaMultiply, TosaNegate, TosaDivide),
    *(TosaRemainder, TosaPower, TosaFormula, TosaClamp, TosaCast),
)
