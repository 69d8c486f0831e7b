"""Neutral constants, double negations and reciprocals."""

import math

import numpy as np
from xdsl.ir import SSAValue

from planish.analysis.constants import array
from planish.dialects.dtypes import BOOL
from planish.dialects.inference import facts
from planish.dialects.nn import (
    Abs,
    Add,
    Cast,
    Divide,
    LogicalAnd,
    LogicalNot,
    LogicalOr,
    LogicalXor,
    Maximum,
    Minimum,
    Multiply,
    Negate,
    Power,
    Reciprocal,
    Relu,
    Rounding,
    Sign,
    Subtract,
    Where,
)
from planish.dialects.op import NnOp
from planish.dialects.patterns import exactly, x, y, z
from planish.transforms.rewrite.passes import Pass
from planish.transforms.rewrite.rule import EXACT, ROUNDING, Declined, Outcome, Rule
from planish.transforms.rules.random.silenced import RemoveSilencedNoise


class RemoveNeutralConstant(Rule):
    """x * 1, x / 1, x ^ 1, x and true, x or false, max(x, -inf), min(x, inf) -> x"""

    numerics = EXACT
    pattern = (
        Multiply.of(x, 1)
        | Divide.of(x, 1)
        | Power.of(x, 1)
        | LogicalAnd.of(x, True)
        | LogicalOr.of(x, False)
        | LogicalXor.of(x, False)
        | Maximum.of(x, -math.inf)
        | Minimum.of(x, math.inf)
    )

    def rewrite(self, x: SSAValue) -> Outcome:
        return x


class RemoveZeroExactly(Rule):
    """x - 0.0 and x + -0.0 -> x, and either zero for integers"""

    numerics = EXACT
    pattern = Add.of(x, exactly(0).named("zero")) | Subtract.of(x, exactly(0).named("zero"))

    def rewrite(self, op: NnOp, x: SSAValue, zero: SSAValue) -> Outcome:
        keeps_sign = (
            not facts(x).dtype.is_float or (np.signbit(array(zero)) == isinstance(op, Add)).all()
        )
        if keeps_sign != (self.numerics is EXACT):
            return None
        return x


class RemoveZero(RemoveZeroExactly):
    """x + 0.0 and x - -0.0 -> x, which differs for x = -0.0"""

    numerics = ROUNDING

    def rewrite(self, op: NnOp, x: SSAValue, zero: SSAValue) -> Outcome:
        # Adding zero is the usual way to turn -0.0 into 0.0 before a division.
        outcome = super().rewrite(op, x, zero)
        divides = any(
            isinstance(u.operation, Reciprocal)
            or (isinstance(u.operation, Divide) and u.index == 1)
            for u in op.result.uses
        )
        return Declined("the sign of a zero divisor matters") if outcome and divides else outcome


class CancelNegations(Rule):
    """-(-x), not not x -> x"""

    numerics = EXACT
    pattern = Negate.of(Negate.of(x)) | LogicalNot.of(LogicalNot.of(x))

    def rewrite(self, x: SSAValue) -> Outcome:
        return x


class AbsorbNegation(Rule):
    """x + -y -> x - y, and x - -y -> x + y"""

    numerics = EXACT
    pattern = Add.of(x, Negate.of(y).alone()) | Subtract.of(x, Negate.of(y).alone())

    def rewrite(self, op: NnOp, x: SSAValue, y: SSAValue) -> Outcome:
        return Subtract(x, y) if isinstance(op, Add) else Add(x, y)


class SwapWhereBranches(Rule):
    """where(not c, x, y) -> where(c, y, x)"""

    numerics = EXACT
    pattern = Where.of(LogicalNot.of(z), x, y)

    def rewrite(self, x: SSAValue, y: SSAValue, z: SSAValue) -> Outcome:
        return Where(z, y, x)


class RemoveRepeatedOp(Rule):
    """abs(abs(x)) -> abs(x), and so for relu, sign and any two roundings"""

    numerics = EXACT
    roots = (Abs, Relu, Sign, Rounding)

    def match(self, op: NnOp) -> Outcome:
        kind = Rounding if isinstance(op, Rounding) else type(op)
        return op.operands[0] if isinstance(op.operands[0].owner, kind) else None


class RemoveRepeatedMask(Rule):
    """(x * m) * m -> x * m, where m is cast from booleans"""

    numerics = EXACT
    pattern = Multiply.of(Multiply.of(x, y).named("masked"), Cast.of(z).named("y"))

    def rewrite(self, masked: SSAValue, z: SSAValue) -> Outcome:
        return masked if facts(z).dtype is BOOL else Declined("the factor may be other than 0 or 1")


_RECIPROCAL = Reciprocal.of(y).alone() | Divide.of(1, y).alone()


class AbsorbReciprocal(Rule):
    """x * (1 / y) -> x / y, and x / (1 / y) -> x * y"""

    numerics = ROUNDING
    pattern = Multiply.of(x, _RECIPROCAL) | Divide.of(x, _RECIPROCAL)

    def rewrite(self, op: NnOp, x: SSAValue, y: SSAValue) -> Outcome:
        if not facts(y).dtype.is_float:
            return Declined("integer division truncates")
        return Divide(x, y) if isinstance(op, Multiply) else Multiply(x, y)


class SimplifyAlgebra(Pass):
    """Removes neutral constants, double negations, repeated ops and reciprocals."""

    name = "nn-simplify-algebra"
    rules = (
        RemoveNeutralConstant,
        RemoveZeroExactly,
        RemoveZero,
        CancelNegations,
        AbsorbNegation,
        SwapWhereBranches,
        RemoveRepeatedOp,
        RemoveRepeatedMask,
        AbsorbReciprocal,
        RemoveSilencedNoise,
    )
