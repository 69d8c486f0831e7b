"""For kernels that go wrong at the ends of a type's range."""

import numpy as np

from planish.analysis.constants import array, is_constant
from planish.analysis.ranges import bounds
from planish.dialects import nn
from planish.dialects.dtypes import I32
from planish.transforms.decompositions.base import Workaround
from planish.transforms.rewrite.rule import EXACT, Declined, Outcome
from planish.transforms.toolkit.build import cast, number, tensor


def tests_for_infinite_maximum(op: nn.Less | nn.Equal) -> bool:
    """Whether it is `max(x) == -inf` or `max(x) < lowest float`, which say the same."""
    dtype = tensor(op.lhs).dtype
    if not isinstance(op.lhs.owner, nn.ReduceMax) or not dtype.is_float:
        return False
    bound = float(dtype.limits.min) if isinstance(op, nn.Less) else -np.inf
    return is_constant(op.rhs) and tensor(op.rhs).item == bound


class HalveBeforeMaximum(Workaround):
    """max(x) == -inf -> max(x / 2) < lowest * 3 / 4, for a maximum that starts at the lowest"""

    numerics = EXACT
    roots = (nn.Less, nn.Equal)
    lifts = ("no_test_for_infinite_maximum",)

    def decompose(self, op: nn.Less | nn.Equal) -> Outcome:
        peak, bound = op.lhs.owner, tensor(op.rhs)
        assert isinstance(peak, nn.ReduceMax)
        halved = peak.with_inputs(nn.Multiply(peak.x, 0.5), *peak.inputs[1:])
        below = np.full(bound.static_shape or (), 0.75 * float(bound.dtype.limits.min))
        return nn.Less(halved, number(below, op.rhs))


def may_mix_signs(op: nn.FloorMod) -> bool:
    return tensor(op).dtype.kind == "i" and any(bounds(value)[0] < 0 for value in op.operands)


class CorrectTruncatedRemainder(Workaround):
    """x mod m -> r + m where r = x - x / m * m and m differ in sign, and else r"""

    numerics = EXACT
    roots = (nn.FloorMod,)
    lifts = ("no_negative_operand",)

    def decompose(self, op: nn.FloorMod) -> Outcome:
        x, modulus = op.operands
        rest = nn.Subtract(x, nn.Multiply(nn.Divide(x, modulus), modulus))
        below = nn.LogicalAnd(nn.Less(rest, 0), nn.Greater(modulus, 0))
        is_opposite = nn.LogicalOr(below, nn.LogicalAnd(nn.Greater(rest, 0), nn.Less(modulus, 0)))
        return nn.Where(is_opposite, nn.Add(rest, modulus), rest)


def has_known_amounts(op: nn.BitShift) -> bool:
    """Whether it shifts by constants, from 0 to one less than the width of its elements."""
    if not is_constant(op.rhs):
        return False
    return bool(((array(op.rhs) >= 0) & (array(op.rhs) < tensor(op).dtype.bits)).all())


class MultiplyInPlaceOfShift(Workaround):
    """x << n -> (x mod 2^(bits - n)) * 2^n, in which nothing overflows"""

    numerics = EXACT
    roots = (nn.BitShift,)
    lifts = ("no_narrow_left_shift",)

    def decompose(self, op: nn.BitShift) -> Outcome:
        dtype = tensor(op).dtype
        if dtype.kind != "u" or not has_known_amounts(op):
            return Declined("it needs unsigned integers, and constant amounts below their width")
        amounts = array(op.rhs).astype(np.int32)
        kept = nn.FloorMod(cast(op.lhs, I32), np.asarray(1 << dtype.bits - amounts))
        return cast(nn.Multiply(kept, np.asarray(1 << amounts)), dtype)
