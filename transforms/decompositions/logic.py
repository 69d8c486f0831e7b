"""Comparisons, selections and bounds."""

import numpy as np
from xdsl.ir import SSAValue

from planish.analysis.constants import array, is_constant
from planish.dialects import nn
from planish.dialects.dtypes import BOOL, F32, I64, widened
from planish.dialects.literals import is_splat
from planish.dialects.op import NnOp
from planish.dialects.ops.elementwise import Binary
from planish.transforms.decompositions.base import Decomposition
from planish.transforms.rewrite.rule import EXACT, ROUNDING, Declined, Outcome
from planish.transforms.toolkit.build import Value, number, sliced, tensor
from planish.transforms.toolkit.reshape import repeated, reshaped


class MirrorComparison(Decomposition):
    """a < b -> b > a, and so on"""

    numerics = EXACT
    roots = (nn.Less, nn.Greater, nn.LessEqual, nn.GreaterEqual)

    def decompose(self, op: Binary) -> Outcome:
        if isinstance(op, nn.Less | nn.Greater):
            return (nn.Greater if isinstance(op, nn.Less) else nn.Less)(op.rhs, op.lhs)
        return (nn.GreaterEqual if isinstance(op, nn.LessEqual) else nn.LessEqual)(op.rhs, op.lhs)


class OrEqualToEither(Decomposition):
    """a <= b -> a < b or a == b"""

    numerics = EXACT
    roots = (nn.LessEqual, nn.GreaterEqual)

    def decompose(self, op: Binary) -> Outcome:
        strict = nn.Less if isinstance(op, nn.LessEqual) else nn.Greater
        return nn.LogicalOr(strict(op.lhs, op.rhs), nn.Equal(op.lhs, op.rhs))


class OrEqualToNot(Decomposition):
    """a <= b -> not b < a, for integers, which have no NaN"""

    numerics = EXACT
    roots = (nn.LessEqual, nn.GreaterEqual)

    def decompose(self, op: Binary) -> Outcome:
        opposite = nn.Greater if isinstance(op, nn.LessEqual) else nn.Less
        return nn.LogicalNot(opposite(op.lhs, op.rhs)) if tensor(op.lhs).dtype.is_integer else None


class NotEqualToNot(Decomposition):
    """a != b -> not a == b"""

    numerics = EXACT
    roots = (nn.NotEqual,)

    def decompose(self, op: nn.NotEqual) -> Outcome:
        return nn.LogicalNot(nn.Equal(op.lhs, op.rhs))


class EqualToBounds(Decomposition):
    """a == b -> a <= b and b <= a"""

    numerics = EXACT
    roots = (nn.Equal,)

    def decompose(self, op: nn.Equal) -> Outcome:
        if tensor(op.lhs).dtype.kind not in "iuf":
            return None
        return nn.LogicalAnd(nn.LessEqual(op.lhs, op.rhs), nn.LessEqual(op.rhs, op.lhs))


class EqualToDifference(Decomposition):
    """a == b -> not cast(a - b, bool), for integers"""

    numerics = EXACT
    roots = (nn.Equal,)
    penalty = 2

    def decompose(self, op: nn.Equal) -> Outcome:
        if not tensor(op.lhs).dtype.is_integer:
            return None
        is_zero = tensor(op.rhs).item == 0 and not tensor(op.rhs).rank
        return nn.LogicalNot(nn.Cast(op.lhs if is_zero else nn.Subtract(op.lhs, op.rhs), to=BOOL))


class IsNanToNotEqual(Decomposition):
    """is_nan(x) -> x != x"""

    numerics = EXACT
    roots = (nn.IsNaN,)

    def decompose(self, op: nn.IsNaN) -> Outcome:
        return nn.NotEqual(op.x, op.x)


class IsInfToEqual(Decomposition):
    """is_inf(x) -> x == inf or x == -inf"""

    numerics = EXACT
    roots = (nn.IsInf,)

    def decompose(self, op: nn.IsInf) -> Outcome:
        if tensor(op.x).dtype.bits < 16:
            return Declined("the element type may have no infinity")
        above = nn.Equal(op.x, np.inf) if op.detect_positive else nn.Less(np.inf, op.x)
        return nn.LogicalOr(above, nn.Equal(op.x, -np.inf)) if op.detect_negative else above


class DeMorgan(Decomposition):
    """a and b -> not (not a or not b), and the reverse"""

    numerics = EXACT
    roots = (nn.LogicalAnd, nn.LogicalOr)

    def decompose(self, op: nn.Logical) -> Outcome:
        other = nn.LogicalOr if isinstance(op, nn.LogicalAnd) else nn.LogicalAnd
        return nn.LogicalNot(other(nn.LogicalNot(op.lhs), nn.LogicalNot(op.rhs)))


class LogicToArithmetic(Decomposition):
    """and, or, xor and not -> a * b, a + b, a - b and 1 - x, between casts"""

    numerics = EXACT
    roots = (nn.Logical, nn.LogicalNot)

    def decompose(self, op: NnOp) -> Outcome:
        numbers = [nn.Cast(operand, to=F32) for operand in op.operands]
        if isinstance(op, nn.LogicalNot):
            return nn.Cast(nn.Subtract(1, *numbers), to=BOOL)
        links: dict[type, type[NnOp]] = {nn.LogicalAnd: nn.Multiply, nn.LogicalOr: nn.Add}
        link = links.get(type(op), nn.Subtract)
        return nn.Cast(link(*numbers), to=BOOL)


def _is_finite_constant(value: SSAValue) -> bool:
    return is_constant(value) and bool(np.isfinite(widened(array(value))).all())


class WhereToArithmetic(Decomposition):
    """where(c, a, b) -> c * a + (1 - c) * b"""

    numerics = ROUNDING
    roots = (nn.Where,)

    def decompose(self, op: nn.Where) -> Outcome:
        to, choices = tensor(op).dtype, (op.if_true, op.if_false)
        if to.kind not in "iuf":
            return None
        if to.is_float and not all(map(_is_finite_constant, choices)):
            return Declined("an infinity or a NaN on the other side would leak through")
        share = nn.Cast(op.condition, to=to)
        chosen = nn.Multiply(share, op.if_true)
        return nn.Add(chosen, nn.Multiply(nn.Subtract(1, share), op.if_false))


class WhereToGather(Decomposition):
    """where(c, a, b) -> gather([b, a], cast(c)), for single numbers of which one is not finite"""

    numerics = EXACT
    roots = (nn.Where,)

    def decompose(self, op: nn.Where) -> Outcome:
        choices = op.if_false, op.if_true
        if not tensor(op).dtype.is_float or all(map(_is_finite_constant, choices)):
            return None
        if not all(tensor(v).size == 1 or (is_constant(v) and is_splat(array(v))) for v in choices):
            return None
        numbers = (sliced(reshaped(value, (tensor(value).size,)), 0, 0, 1) for value in choices)
        picked = nn.Gather(nn.Concat(*numbers, axis=0), nn.Cast(op.condition, to=I64), axis=0)
        return repeated(picked.result, tensor(op).dims, *op.operands)


class WhereToLogic(Decomposition):
    """where(c, a, b) -> (c and a) or (not c and b), for booleans"""

    numerics = EXACT
    roots = (nn.Where,)

    def decompose(self, op: nn.Where) -> Outcome:
        if tensor(op).dtype is not BOOL:
            return None
        otherwise = nn.LogicalAnd(nn.LogicalNot(op.condition), op.if_false)
        return nn.LogicalOr(nn.LogicalAnd(op.condition, op.if_true), otherwise)


def _bounds(op: nn.Clip) -> tuple[SSAValue | None, SSAValue | None]:
    """Returns the bounds as scalars, or None for one that clips nothing."""
    low, high = (bound and reshaped(bound, ()) for bound in (op.low, op.high))
    if not tensor(op).dtype.is_float:
        return low, high
    largest = float(tensor(op).dtype.limits.max)  # an omitted bound still clips an infinity
    low, high = low or number(-largest, op), high or number(largest, op)
    is_open_below, is_open_above = tensor(low).item == -np.inf, tensor(high).item == np.inf
    return None if is_open_below else low, None if is_open_above else high


class ClipToBounds(Decomposition):
    """clip(x, low, high) -> min(max(x, low), high), which may be the other zero"""

    numerics = ROUNDING
    roots = (nn.Clip,)

    def decompose(self, op: nn.Clip) -> Outcome:
        low, high = _bounds(op)
        x = op.x if low is None else nn.Maximum(op.x, low)
        return x if high is None else nn.Minimum(x, high)


class ClipToWhere(Decomposition):
    """clip(x, low, high) -> where(x < low, low, x), and likewise above"""

    numerics = EXACT
    roots = (nn.Clip,)

    def decompose(self, op: nn.Clip) -> Outcome:
        x: Value = op.x
        low, high = _bounds(op)
        x = x if low is None else nn.Where(nn.Less(x, low), low, x)
        return x if high is None else nn.Where(nn.Less(high, x), high, x)


class MirrorExtreme(Decomposition):
    """min(a, b) -> -max(-a, -b), and the reverse"""

    numerics = ROUNDING
    roots = (nn.Minimum, nn.Maximum)

    def decompose(self, op: Binary) -> Outcome:
        if not tensor(op).dtype.is_float:  # the lowest integer has no negative
            return None
        other = nn.Maximum if isinstance(op, nn.Minimum) else nn.Minimum
        return nn.Negate(other(nn.Negate(op.lhs), nn.Negate(op.rhs)))


def _may_hold_nan(value: SSAValue) -> bool:
    if not tensor(value).dtype.is_float:
        return False
    return not is_constant(value) or bool(np.isnan(widened(array(value))).any())


class ExtremeToWhere(Decomposition):
    """max(a, b) -> where(a < b, b, a), and NaN where either is"""

    numerics = ROUNDING
    roots = (nn.Minimum, nn.Maximum)

    def decompose(self, op: Binary) -> Outcome:
        a, b = (op.rhs, op.lhs) if is_constant(op.lhs) else (op.lhs, op.rhs)
        low, high = (a, b) if isinstance(op, nn.Maximum) else (b, a)
        kept: Value = a
        if _may_hold_nan(b):
            kept = nn.Where(nn.Equal(b, b), a, b)
        return nn.Where(nn.Less(low, high), b, kept)


class ExtremeToClip(Decomposition):
    """max(x, c) -> clip(x, c, inf), for a scalar"""

    numerics = ROUNDING
    roots = (nn.Minimum, nn.Maximum)

    def decompose(self, op: Binary) -> Outcome:
        x, bound = (op.rhs, op.lhs) if is_constant(op.lhs) else (op.lhs, op.rhs)
        if tensor(bound).shape != ():
            return None
        # An omitted bound would clip an infinity.
        low, high = (-np.inf, np.inf) if tensor(op).dtype.is_float else (None, None)
        return nn.Clip(x, bound, high) if isinstance(op, nn.Maximum) else nn.Clip(x, low, bound)


class ExtremeToRelu(Decomposition):
    """max(x, c) -> relu(x - c) + c, and min(x, c) -> c - relu(c - x), for a small constant"""

    numerics = ROUNDING
    roots = (nn.Minimum, nn.Maximum)
    penalty = 2

    def decompose(self, op: Binary) -> Outcome:
        x, bound = (op.rhs, op.lhs) if is_constant(op.lhs) else (op.lhs, op.rhs)
        if not tensor(op).dtype.is_float or not is_constant(bound):
            return None
        if not (np.abs(widened(array(bound))) <= 8).all():
            return Declined("a large bound would absorb the other operand")
        if isinstance(op, nn.Minimum):
            return nn.Subtract(bound, nn.Relu(nn.Subtract(bound, x)))
        if tensor(bound).item == 0 and not tensor(bound).rank:
            return nn.Relu(x)
        return nn.Add(nn.Relu(nn.Subtract(x, bound)), bound)
