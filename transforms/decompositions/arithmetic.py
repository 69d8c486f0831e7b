"""Arithmetic, functions of one tensor, and the legacy layers."""

import math
from functools import reduce

import numpy as np
from xdsl.ir import SSAValue

from planish.analysis.constants import array, is_constant
from planish.dialects import nn
from planish.dialects.dtypes import Array, widened
from planish.dialects.op import NnOp
from planish.dialects.ops.elementwise import Unary
from planish.transforms.decompositions.base import Decomposition
from planish.transforms.rewrite.rule import EXACT, ROUNDING, Declined, Outcome
from planish.transforms.rules.prepare.eltwise_n import LINKS, terms_of
from planish.transforms.toolkit.build import Value, number, plus, tensor, times, wrapped


class SubtractToAdd(Decomposition):
    """a - b -> a + b * -1"""

    numerics = EXACT
    roots = (nn.Subtract,)

    def decompose(self, op: nn.Subtract) -> Outcome:
        if tensor(op).dtype.kind == "u":
            return nn.Add(op.lhs, nn.Multiply(op.rhs, wrapped(-1, op)))
        return nn.Add(op.lhs, nn.Negate(op.rhs))


class AddToSubtract(Decomposition):
    """a + b -> a - -b"""

    numerics = EXACT
    roots = (nn.Add,)

    def decompose(self, op: nn.Add) -> Outcome:
        return None if tensor(op).dtype.kind == "u" else nn.Subtract(op.lhs, nn.Negate(op.rhs))


class NegateToMultiply(Decomposition):
    """-x -> x * -1"""

    numerics = EXACT
    roots = (nn.Negate,)

    def decompose(self, op: nn.Negate) -> Outcome:
        return nn.Multiply(op.x, -1)


class NegateToSubtract(Decomposition):
    """-x -> -0 - x"""

    numerics = EXACT
    roots = (nn.Negate,)

    def decompose(self, op: nn.Negate) -> Outcome:
        return nn.Subtract(-0.0, op.x)


_FAR_FROM_SUBNORMAL = 1e-20
"""A sum with such a number is 0 or normal, whatever cancels, in floats of 32 bits or more."""


def _may_be_subnormal(divisor: SSAValue) -> bool:
    """Whether a computed float of 32 bits or more may be subnormal, judging by its own op."""
    match op := divisor.owner:
        case nn.Sqrt():
            return False
        case nn.Cast():
            return tensor(op.x).dtype.is_float
        case nn.Add() | nn.Subtract():
            return not any((np.abs(x) > _FAR_FROM_SUBNORMAL).all() for x in _constants(op))
        case nn.Maximum():
            return not any((x > _FAR_FROM_SUBNORMAL).all() for x in _constants(op))
        case nn.Clip() if op.low is not None:
            bounds = (tensor(bound).item for bound in op.operands[1:])
            return not all(bound is not None and bound > _FAR_FROM_SUBNORMAL for bound in bounds)
    return True


def _constants(op: nn.Add | nn.Subtract | nn.Maximum) -> list[Array]:
    return [array(value) for value in op.operands if is_constant(value)]


def _lifting_factor(divisor: SSAValue) -> SSAValue:
    """Builds a factor that makes a subnormal `divisor` normal, and is 1 for any but a tiny one.

    It is 1 + 1 / ((divisor * large) ^ 2 + 1 / lift), so it needs no comparison.
    """
    limits = tensor(divisor).dtype.limits
    lift = 2.0 ** (limits.nmant + 1)
    scaled = nn.Multiply(divisor, 1 / (float(limits.tiny) * lift))
    return nn.Add(nn.Reciprocal(nn.Add(nn.Multiply(scaled, scaled), 1 / lift)), 1).result


class DivideToReciprocal(Decomposition):
    """a / b -> a * (1 / b), with b scaled up where it may be subnormal"""

    numerics = ROUNDING
    roots = (nn.Divide,)

    def decompose(self, op: nn.Divide) -> Outcome:
        dtype = tensor(op).dtype
        if not dtype.is_float:
            return Declined("integers have no reciprocal")
        if is_constant(op.rhs):
            sizes = np.abs(widened(array(op.rhs)))
            limit = 2.0 ** (14 if dtype.name == "float16" else 126)
            if ((sizes != 0) & np.isfinite(sizes) & ((sizes < 1 / limit) | (sizes > limit))).any():
                return Declined("the divisor's reciprocal is out of range")
        elif dtype.bits < 32:
            return Declined("the reciprocal of a 16-bit float may overflow")
        elif _may_be_subnormal(op.rhs):
            factor = _lifting_factor(op.rhs)
            lifted = nn.Multiply(op.rhs, factor)
            return nn.Multiply(nn.Multiply(op.lhs, nn.Reciprocal(lifted)), factor)
        return nn.Multiply(op.lhs, nn.Reciprocal(op.rhs))


class ReciprocalToDivide(Decomposition):
    """reciprocal(x) -> 1 / x"""

    numerics = EXACT
    roots = (nn.Reciprocal,)

    def decompose(self, op: nn.Reciprocal) -> Outcome:
        return nn.Divide(1, op.x)


class RootToPower(Decomposition):
    """reciprocal(x) -> x ^ -1, and sqrt(x) -> x ^ 0.5"""

    numerics = ROUNDING
    roots = (nn.Reciprocal, nn.Sqrt)

    def decompose(self, op: Unary) -> Outcome:
        return nn.Power(op.x, 0.5 if isinstance(op, nn.Sqrt) else -1)


class PowerToProducts(Decomposition):
    """x ^ 3 -> x * x * x, x ^ -1.5 -> 1 / (x * sqrt(x)), and so on for quarters up to 16"""

    numerics = ROUNDING
    roots = (nn.Power,)

    def decompose(self, op: nn.Power) -> Outcome:
        exponent = tensor(op.rhs).item
        if exponent is None or (tensor(op.rhs).rank and tensor(op).dims != tensor(op.lhs).dims):
            return Declined("the exponent is not a constant scalar")
        step = 0.25 if tensor(op).dtype.is_float else 1
        if not 0 < abs(exponent) <= 16 or exponent % step or (exponent < 0 and step == 1):
            return Declined(f"products and roots do not give the power {exponent}")
        # The reciprocal comes first, so that no product overflows unless the result does.
        base: Value = op.lhs if exponent > 0 else nn.Reciprocal(op.lhs)
        quarters, root = int(abs(exponent) * 4), nn.Sqrt(base) if exponent % 1 else base
        powers = [nn.Sqrt(root) if exponent % 0.5 else root, root, base]
        while len(powers) < quarters.bit_length():
            powers.append(nn.Multiply(powers[-1], powers[-1]))
        return reduce(nn.Multiply, [p for bit, p in enumerate(powers) if quarters >> bit & 1])


class EltwiseNToChain(Decomposition):
    """sum(a, b, c) -> (a + b) + c, and likewise the other operations"""

    numerics = EXACT
    roots = (nn.EltwiseN,)

    def decompose(self, op: nn.EltwiseN) -> Outcome:
        return reduce(LINKS[op.operation], list[Value](terms_of(op)))


class MeanToSum(Decomposition):
    """mean(a, b, c) -> (a + b + c) / 3"""

    numerics = ROUNDING
    roots = (nn.Mean,)

    def decompose(self, op: nn.Mean) -> Outcome:
        terms: list[Value] = list(op.operands)
        if tensor(op).dtype.bits < 32:  # the sum may overflow
            terms = [nn.Divide(term, len(terms)) for term in terms]
            return reduce(nn.Add, terms)
        return nn.Divide(reduce(nn.Add, terms), len(terms))


class AttributedPowerToSteps(Decomposition):
    """attributed_power(x) -> (x * scale + shift) ^ power"""

    numerics = EXACT
    roots = (nn.AttributedPower,)

    def decompose(self, op: nn.AttributedPower) -> Outcome:
        base = plus(times(op.x, op.scale), op.shift)
        return base if op.power == 1 else nn.Power(base, op.power)


class EltwiseToPlain(Decomposition):
    """eltwise(a, b) -> the op that it names"""

    numerics = EXACT
    roots = (nn.Eltwise,)

    def decompose(self, op: nn.Eltwise) -> Outcome:
        return op.plain(op.lhs, op.rhs)


class IdentityToOperand(Decomposition):
    """identity(x) -> x, and the same for a dropout that drops nothing"""

    numerics = EXACT
    roots = (nn.Identity, nn.Dropout)

    def decompose(self, op: NnOp) -> Outcome:
        return None if op.is_random else op.operands[0]


class AbsToMaximum(Decomposition):
    """abs(x) -> max(x, -x), which may be the other zero"""

    numerics = ROUNDING
    roots = (nn.Abs,)

    def decompose(self, op: nn.Abs) -> Outcome:
        return op.x if tensor(op).dtype.kind == "u" else nn.Maximum(op.x, nn.Negate(op.x))


class AbsToRelu(Decomposition):
    """abs(x) -> relu(x) + relu(-x)"""

    numerics = ROUNDING
    roots = (nn.Abs,)

    def decompose(self, op: nn.Abs) -> Outcome:
        if not tensor(op).dtype.is_float:
            return None
        return nn.Add(nn.Relu(op.x), nn.Relu(nn.Negate(op.x)))


class SignToComparisons(Decomposition):
    """sign(x) -> (0 < x) - (x < 0)"""

    numerics = ROUNDING
    roots = (nn.Sign,)

    def decompose(self, op: nn.Sign) -> Outcome:
        to = tensor(op).dtype
        return nn.Subtract(nn.Cast(nn.Less(0, op.x), to=to), nn.Cast(nn.Less(op.x, 0), to=to))


class MirrorRounding(Decomposition):
    """ceil(x) -> -floor(-x), and the reverse"""

    numerics = EXACT
    roots = (nn.Ceil, nn.Floor)

    def decompose(self, op: Unary) -> Outcome:
        return nn.Negate((nn.Floor if isinstance(op, nn.Ceil) else nn.Ceil)(nn.Negate(op.x)))


class TanToQuotient(Decomposition):
    """tan(x) -> sin(x) / cos(x)"""

    numerics = ROUNDING
    roots = (nn.Tan,)

    def decompose(self, op: nn.Tan) -> Outcome:
        return nn.Divide(nn.Sin(op.x), nn.Cos(op.x))


class ExpToPower(Decomposition):
    """exp(x) -> 2 ^ (x * log2(e))"""

    numerics = ROUNDING
    roots = (nn.Exp,)
    penalty = 2

    def decompose(self, op: nn.Exp) -> Outcome:
        if tensor(op).dtype.bits < 32:
            return Declined("the product is too coarse in 16 bits")
        return nn.Power(number(2, op), nn.Multiply(op.x, math.log2(math.e)))


class Expm1ToTanh(Decomposition):
    """expm1(x) -> tanh(x / 2) * (exp(x) + 1), which stays accurate near zero"""

    numerics = ROUNDING
    roots = (nn.Expm1,)

    def decompose(self, op: nn.Expm1) -> Outcome:
        return nn.Multiply(nn.Tanh(nn.Multiply(op.x, 0.5)), nn.Add(nn.Exp(op.x), 1))


class Log1pToLog(Decomposition):
    """log1p(x) -> log(u) + (x - (u - 1)) / u with u = 1 + x, which makes up for rounding u"""

    numerics = ROUNDING
    roots = (nn.Log1p,)

    def decompose(self, op: nn.Log1p) -> Outcome:
        total = nn.Add(op.x, 1)
        lost = nn.Subtract(op.x, nn.Subtract(total, 1))
        return nn.Add(nn.Log(total), nn.Where(nn.Less(0, nn.Abs(lost)), nn.Divide(lost, total), 0))
