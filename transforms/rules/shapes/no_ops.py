"""Ops that change nothing."""

from xdsl.ir import SSAValue

from planish.analysis.constants import array, is_constant
from planish.analysis.origins import source_of
from planish.analysis.positions import counts_from_zero
from planish.dialects import nn
from planish.dialects.dtypes import BF16, BOOL, F16, F32, F64, UNKNOWN, DType
from planish.dialects.inference import facts
from planish.dialects.interfaces import Interval
from planish.dialects.op import NnOp
from planish.dialects.patterns import Capture, x, y, z
from planish.dialects.tensor import fits_into
from planish.transforms.rewrite.passes import Pass
from planish.transforms.rewrite.rule import EXACT, Declined, Outcome, Rule
from planish.transforms.toolkit.constants import is_plus_zero
from planish.transforms.toolkit.reshape import keeps_order


class RemoveIdentity(Rule):
    """identity(x) -> x, and so for a concat, split or variadic op of one part"""

    numerics = EXACT
    roots = (nn.Identity, nn.Concat, nn.Split, nn.Mean)

    def match(self, op: NnOp) -> Outcome:
        parts = op.results if isinstance(op, nn.Split) else op.operands
        if len(parts) != 1:
            return None
        return op.operands[0]


class RemoveIdleDropout(Rule):
    """A dropout that is not training -> x"""

    numerics = EXACT
    pattern = nn.Dropout.of(x, ...)

    def rewrite(self, op: nn.Dropout, x: SSAValue) -> Outcome:
        if op.is_random:
            return Declined("it may be training")
        if any(mask.first_use for mask in op.results[1:]):
            return Declined("its mask is in use")
        return x


class RemoveSameShape(Rule):
    """A reshape, broadcast or tile to the shape that x already has -> x"""

    numerics = EXACT
    roots = (nn.Reshaping, nn.Broadcast, nn.Tile, nn.Transpose)

    def match(self, op: NnOp) -> Outcome:
        source, result = facts(op.operands[0]), facts(op.result)
        if source.shape is None or source.shape != result.shape:
            return None
        return None if isinstance(op, nn.Transpose) and not keeps_order(op) else op.operands[0]


class RemoveWholeSlice(Rule):
    """A slice that keeps every element in its order -> x"""

    numerics = EXACT
    pattern = nn.Slice.of(x, ...)

    def rewrite(self, op: nn.Slice, x: SSAValue) -> Outcome:
        shape = facts(x).shape
        if shape is None or shape != facts(op.result).shape or (ranges := op.ranges()) is None:
            return None
        in_order = all(step == 1 or shape[axis] == 1 for axis, (_, _, step) in ranges.items())
        return x if in_order else None


class RemoveEmptyPad(Rule):
    """A pad by nothing -> x"""

    numerics = EXACT
    pattern = nn.Pad.of(x, y, ...)

    def rewrite(self, x: SSAValue, y: SSAValue) -> Outcome:
        amounts = facts(y).ints
        return x if amounts is not None and not any(amounts) else None


class RemoveWholeGather(Rule):
    """gather(x, [0, 1, ..., n - 1]) along an axis of size n -> x"""

    numerics = EXACT
    pattern = nn.Gather.of(x, y)

    def rewrite(self, op: nn.Gather, x: SSAValue, y: SSAValue) -> Outcome:
        shape = facts(x).shape
        if shape is None or facts(y).shape != (shape[op.axis],):
            return None
        return x if counts_from_zero(y, shape[op.axis]) else None


class RemoveDecidedWhere(Rule):
    """where(true, x, y) -> x, where(false, x, y) -> y, and where(c, x, x) -> x"""

    numerics = EXACT
    pattern = nn.Where.of(Capture("condition"), x, y)

    def rewrite(self, op: nn.Where, condition: SSAValue, x: SSAValue, y: SSAValue) -> Outcome:
        if x is y or (is_constant(condition) and array(condition).all()):
            chosen = x
        elif is_constant(condition) and not array(condition).any():
            chosen = y
        else:
            return None
        if not fits_into(facts(op.result).dims, facts(chosen).dims):
            return Declined("the other operands may widen the result")
        return chosen


class RemoveRepeatedWhere(Rule):
    """where(c, x, where(c, y, z)) -> where(c, x, z), and so for the other side"""

    numerics = EXACT
    roots = (nn.Where,)

    def match(self, op: nn.Where) -> Outcome:
        for side in (1, 2):
            if not isinstance(inner := op.operands[side].owner, nn.Where):
                continue
            is_opposite = _negates(op.condition, inner.condition)
            if is_opposite or inner.condition is op.condition:
                operands = list(op.operands)
                operands[side] = inner.operands[3 - side if is_opposite else side]
                direct = op.with_inputs(*operands)
                is_same = facts(direct.result).dims == facts(op.result).dims
                return direct if is_same else Declined("the unused side may widen the result")
        return None


def _negates(a: SSAValue, b: SSAValue) -> bool:
    pairs = ((a.owner, b), (b.owner, a))
    return any(isinstance(op, nn.LogicalNot) and op.x is other for op, other in pairs)


class OmitZeroState(Rule):
    """A recurrent layer starts from zeros where it is given no state."""

    numerics = EXACT
    roots = (nn.Recurrent,)

    def match(self, op: nn.Recurrent) -> Outcome:
        inputs = list(op.inputs)
        for slot, value in zip(op.slots, op.inputs, strict=True):
            if slot.name in ("hidden", "memory") and value and is_plus_zero(source_of(value)):
                inputs[slot.index] = None
        return None if tuple(inputs) == op.inputs else op.with_inputs(*inputs)


class RemoveRequantization(Rule):
    """quantize(dequantize(x)) with one scale and zero point -> x"""

    numerics = EXACT
    pattern = nn.QuantizeLinear.of(nn.DequantizeLinear.of(x, y, z).as_op("inner"), y, z)

    def rewrite(
        self, op: nn.QuantizeLinear, inner: nn.DequantizeLinear, x: SSAValue, y: SSAValue
    ) -> Outcome:
        dtype, scale = facts(x).dtype, facts(y).item
        if op.precision or (facts(y).dtype, facts(inner.result).dtype) != (F32, F32):
            return Declined(f"it is not computed in {F32}")
        if not dtype.is_integer or dtype.bits > 16 or scale is None or not 1e-30 < scale < 1e30:
            return Declined("the round trip may not be exact")
        return x


class RemoveSameCast(Rule):
    """A cast to the type that x already has -> x"""

    numerics = EXACT
    pattern = nn.Cast.of(x)

    def rewrite(self, op: nn.Cast, x: SSAValue) -> Outcome:
        # A cast of an 8-bit float to itself still saturates infinities.
        saturates = op.to.is_float and op.to.bits == 8
        return x if facts(x).dtype is op.to and not saturates else None


_DIGITS = {BF16: 8, F16: 11, F32: 24, F64: 53}


def holds_all(wide: DType, narrow: DType) -> bool:
    """Whether every value of `narrow` is one of `wide`."""
    if narrow is BOOL:
        return wide.is_integer or wide in _DIGITS
    if narrow.is_integer and wide.is_integer:
        return Interval(*narrow.extremes).is_within(wide.extremes)
    if narrow.is_integer:
        return narrow.bits <= _DIGITS.get(wide, 0)
    return narrow in _DIGITS and wide in _DIGITS and wide.bits > narrow.bits


class SkipLosslessCast(Rule):
    """cast(cast(x, a), b) -> cast(x, b), where a holds every value of x"""

    numerics = EXACT
    pattern = nn.Cast.of(nn.Cast.of(x).as_op("inner"))

    def rewrite(self, op: nn.Cast, inner: nn.Cast, x: SSAValue) -> Outcome:
        source = facts(x).dtype
        if source is UNKNOWN or not holds_all(inner.to, source):
            return Declined(f"{inner.to} does not hold every value of {source}")
        if min(source.bits, op.to.bits) < 8 or (op.to.is_float and op.to.bits == 8):
            return Declined("runtimes cast the narrowest types only to and from a few others")
        return x if source is op.to else op.with_inputs(x)


class RemoveNoOps(Pass):
    """Removes the ops that symbolic shapes and constants show to change nothing."""

    name = "nn-remove-no-ops"
    rules = (
        RemoveIdentity,
        RemoveIdleDropout,
        RemoveSameShape,
        RemoveWholeSlice,
        RemoveEmptyPad,
        RemoveWholeGather,
        RemoveDecidedWhere,
        RemoveRepeatedWhere,
        OmitZeroState,
        RemoveRequantization,
        RemoveSameCast,
        SkipLosslessCast,
    )
