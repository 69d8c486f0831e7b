"""Finds the ops that 16-bit floats would break, from what each op declares and what feeds it."""

from collections.abc import Iterable, Set
from enum import IntEnum

from xdsl.ir import Operation, SSAValue

from planish.analysis.origins import source_of
from planish.analysis.ranges import range_analysis
from planish.dialects import nn
from planish.dialects.half_precision import HalfPrecision
from planish.dialects.inference import facts
from planish.dialects.interfaces import Ranges
from planish.dialects.op import NnOp
from planish.transforms.precision.magnitudes import HEADROOM, Constants, Peaks, reaches_a_pole
from planish.transforms.precision.masks import ClampedMask

_NORMALIZATIONS = (nn.ChannelNormalization, nn.TrailingNormalization)


class _Reach(IntEnum):
    """How far the need for 32 bits goes on from a value."""

    NOWHERE = 0
    USERS = 1
    """Only the users need 32 bits, as those of a deviation that may be too small to divide by."""
    NEXT_LAYER = 2
    """A sum may be out of range, and so may the values up to the next layer."""
    THROUGH_ONE_LAYER = 3
    """A power is added to an activation, and training keeps the two alike in size."""
    THROUGH_LAYERS = 4
    """The layers after a power need 32 bits too, until an op makes it small again."""


def needs_fp32(
    ops: list[NnOp], constants: Constants, masks: list[ClampedMask], peaks: Peaks
) -> set[NnOp]:
    """Returns those of `ops`, which are in order, that must keep their floats as they are.

    The constants of `masks` count as clamped. A mask stays whole if any of its ops must stay.
    """
    while True:
        kept = _Analysis(constants, masks, peaks).kept_among(ops)
        clamped = [mask for mask in masks if mask.ops.isdisjoint(kept)]
        if len(clamped) == len(masks):
            return kept
        masks = clamped


def _is(op: NnOp, quality: HalfPrecision) -> bool:
    """Whether `op` declares this quality. One that declares nothing may overflow."""
    declared = op.half_precision
    return quality in (HalfPrecision.OVERFLOWS if declared is None else declared)


class _Analysis:
    def __init__(self, constants: Constants, masks: list[ClampedMask], peaks: Peaks) -> None:
        self._is_half, self._constants, self._peaks = constants.to.bits == 16, constants, peaks
        self._mask_ops = {op for mask in masks for op in mask.ops}
        self._masked = {value for mask in masks for value in mask.values}
        self._ranges = range_analysis()
        self._kept: set[NnOp] = set()
        self._large: set[SSAValue] = set()
        self._reach: dict[SSAValue, _Reach] = {}

    def kept_among(self, ops: list[NnOp]) -> set[NnOp]:
        self._kept.update(op for op in ops if _is(op, HalfPrecision.FIXED_TYPE))
        if self._is_half:
            for op in reversed(ops):
                self._keep_precise_sources(op)
        for op in reversed(ops):
            self._keep_large_sources(op)
        has_regions, before = any(op.regions for op in ops), None
        while before != self._reach:  # a loop carries values back to earlier ops
            before = dict(self._reach) if has_regions else self._reach
            for op in ops:
                self._follow(op)
        return self._kept | set(filter(self._is_measured_out_of_range, ops))

    # From an op to its sources.

    def _keep_precise_sources(self, op: NnOp) -> None:
        """Keeps the sources of an angle, a size or a number to be rounded: each digit counts."""
        precise: Iterable[SSAValue] = ()
        if isinstance(op, nn.Resize):
            precise = op.operands[1:]
        elif _is(op, HalfPrecision.FIXED_TYPE) and op.is_discontinuous:
            pass  # quantising loses more digits than 16 bits do
        elif op.is_discontinuous or _is(op, HalfPrecision.NEEDS_DIGITS):
            precise = op.operands
            self._kept.add(op)
        elif op in self._kept and _passes_digits_on(op):
            precise = op.operands
        sources = (value.owner for value in precise if facts(value).dtype.is_float)
        self._kept.update(s for s in sources if isinstance(s, NnOp) and _passes_digits_on(s))

    def _keep_large_sources(self, op: NnOp) -> None:
        """What a model divides by a huge number is huge itself, back to the layer that gives it."""
        constants = self._constants
        is_source = not self._large.isdisjoint(op.results)
        if is_source:
            self._kept.add(op)
        if isinstance(op, nn.Divide):
            scales_down = constants.is_large(op.rhs)
        elif isinstance(op, nn.BatchNormalization):
            scales_down = constants.peak(op.operands[4]) ** 0.5 * HEADROOM > constants.largest
        else:
            scales_down = isinstance(op, nn.Multiply) and any(map(constants.is_tiny, op.operands))
        if self._is_half and _is(op, HalfPrecision.POWER):
            self._keep_spectrum(op.operands[0])
        passes_on = _is(op, HalfPrecision.KEEPS_MAGNITUDE) and not _is(op, HalfPrecision.LAYER)
        if scales_down or (is_source and passes_on):
            computed = (value for value in op.operands if facts(value).weights is None)
            self._large.update(value for value in computed if facts(value).dtype.is_float)

    def _keep_spectrum(self, base: SSAValue) -> None:
        """A layer between a raw input and a power is a fixed transform, such as Fourier's.

        No training keeps its result in range, so only the data can show that it is.
        """
        layer = _moved_from(base).owner
        if isinstance(layer, NnOp) and _is(layer, HalfPrecision.LAYER):
            is_raw = any(not isinstance(_moved_from(x).owner, Operation) for x in layer.operands)
            if is_raw and not self._is_measured_in_range(layer.result):
                self._large.add(base)

    # From an op to its users.

    def _follow(self, op: NnOp) -> None:
        if isinstance(op, nn.ControlFlow | nn.Yield):
            for value, source in _handed_on(op):
                is_large = self._constants.is_large(source)
                self._raise(value, _Reach.THROUGH_LAYERS if is_large else self._of(source))
            return
        incoming = max(map(self._of, op.operands), default=_Reach.NOWHERE)
        own = self._own_reach(op)
        stops_here = _is(op, HalfPrecision.LAYER) and incoming < _Reach.THROUGH_ONE_LAYER
        overflows_inside = self._is_half and _is(op, HalfPrecision.OVERFLOWS_INSIDE)
        if own or overflows_inside or (incoming and not stops_here):
            self._kept.add(op)
        reach = self._reach_from(op, _Reach.NOWHERE if stops_here else incoming, own)
        if _is(op, HalfPrecision.LAYER) and reach is _Reach.THROUGH_ONE_LAYER:
            reach = _Reach.NEXT_LAYER
        elif not own and self._adds_an_activation(op):
            reach = min(reach, _Reach.THROUGH_ONE_LAYER)
        for result in op.results:
            is_shown_small = _is(op, HalfPrecision.LAYER) and self._is_measured_in_range(result)
            self._raise(result, _Reach.NOWHERE if is_shown_small else reach)

    def _of(self, value: SSAValue) -> _Reach:
        return self._reach.get(value, _Reach.NOWHERE)

    def _raise(self, value: SSAValue, reach: _Reach) -> None:
        if reach > self._of(value) and facts(value).dtype.is_float:
            self._reach[value] = reach

    def _own_reach(self, op: NnOp) -> _Reach:
        """What the op and its constants need, whatever its other operands are."""
        constants = self._constants
        large = [] if op in self._mask_ops else constants.large_operands(op)
        if any(not _divides_by(op, value) for value in large) or constants.large_attributes(op):
            return _Reach.THROUGH_LAYERS
        if isinstance(op, nn.Divide) and constants.tiny_elements(op.rhs).size:
            return _Reach.THROUGH_LAYERS
        if self._is_half and _is(op, HalfPrecision.POWER) and not _has_small_base(op, self._ranges):
            return _Reach.THROUGH_LAYERS
        grows = _is(op, HalfPrecision.OVERFLOWS) or _is(op, HalfPrecision.POWER)
        if self._is_half and (grows or _casts_a_count(op)):
            return _Reach.NEXT_LAYER
        underflows = any(constants.underflows(value, op) for value in op.operands)
        return _Reach.USERS if large or underflows else _Reach.NOWHERE

    def _reach_from(self, op: NnOp, incoming: _Reach, own: _Reach) -> _Reach:
        if _is_root(op) or isinstance(op, nn.Reciprocal | nn.ReduceL2):
            return _Reach.USERS if op in self._kept else _Reach.NOWHERE
        if self._ends_a_normalization(op) and own < _Reach.THROUGH_LAYERS:
            return _Reach.NOWHERE
        if isinstance(op, nn.Attention) and len(op.results) <= 3:
            # A mask decides only how the values are weighed.
            weighed = (value for value in op.operands if value is not op.mask)
            return incoming if incoming in map(self._of, weighed) else _Reach.NOWHERE
        keeps = _is(op, HalfPrecision.KEEPS_MAGNITUDE) or own >= _Reach.NEXT_LAYER
        if incoming >= _Reach.NEXT_LAYER and keeps and not self._is_clipped(op):
            return max(incoming, own)
        passes_on = op.moves_data or isinstance(op, nn.Clip | nn.Maximum)
        passes_on = passes_on or (bool(incoming) and op.elementwise and reaches_a_pole(op.result))
        return max(own, _Reach.USERS if incoming and passes_on else _Reach.NOWHERE)

    def _adds_an_activation(self, op: NnOp) -> bool:
        terms = op.operands if isinstance(op, nn.Add | nn.Subtract) else ()
        return any(facts(value).weights is None and not self._of(value) for value in terms)

    def _ends_a_normalization(self, op: NnOp) -> bool:
        if isinstance(op, nn.Divide):
            return bool(self._of(op.rhs))
        factors = op.operands if isinstance(op, nn.Multiply) else ()
        return any(self._of(value) and _is_inverse(value.owner) for value in factors)

    def _is_clipped(self, op: NnOp) -> bool:
        if not isinstance(op, nn.Clip):
            return False
        limits = [facts(value).item if value else None for value in op.inputs[1:]]
        return all(x is not None and abs(x) <= self._constants.largest for x in limits)

    # What the data shows.

    def _is_measured_in_range(self, value: SSAValue) -> bool:
        peak = self._peaks.get(value)
        return peak is not None and peak * HEADROOM <= self._constants.largest

    def _is_measured_out_of_range(self, op: NnOp) -> bool:
        if isinstance(op, nn.ShapeOf | nn.Size):
            return False
        peak = measured_peak(op, self._peaks, self._masked)
        if peak * HEADROOM > self._constants.largest:
            return True
        # Even the largest element of such a tensor would lose digits.
        sizes = (self._peaks.get(value, 0) for value in (*op.operands, *op.results))
        if any(0 < size < self._constants.smallest for size in sizes):
            return True
        return _peak_inside(op, self._peaks) * HEADROOM > self._constants.largest


def measured_peak(op: NnOp, peaks: Peaks, masked: Set[SSAValue]) -> float:
    """The largest number that `op` took or gave, outside the tensors that hold a clamped mask."""
    values = (value for value in (*op.operands, *op.results) if value not in masked)
    return max((peaks.get(value, 0) for value in values), default=0)


def _peak_inside(op: NnOp, peaks: Peaks) -> float:
    """Returns the largest square or product that a kernel may hold in the operands' own type."""
    if isinstance(op, nn.Attention):
        return peaks.get(op.query, 0) * peaks.get(op.key, 0)
    if isinstance(op, _NORMALIZATIONS) and not isinstance(op, nn.BatchNormalization):
        return peaks.get(op.operands[0], 0) ** 2
    return 0


def _handed_on(op: nn.ControlFlow | nn.Yield) -> list[tuple[SSAValue, SSAValue]]:
    """Pairs each body argument or control flow result that `op` sets with its source."""
    if isinstance(op, nn.ControlFlow):
        pairs = zip(op.regions[0].block.args, op.inputs, strict=False)
        return [(argument, value) for argument, value in pairs if value is not None]
    parent, block = op.parent_op(), op.parent
    if not isinstance(parent, nn.ControlFlow) or block is None:
        return []
    # A loop's body yields its condition first, and takes the trip's number before that.
    skipped = 1 if isinstance(parent, nn.Loop) else 0
    given = op.operands[skipped:]
    carried = zip(block.args[2 * skipped :], given, strict=False)
    return [*zip(parent.results, given, strict=False), *carried]


def _moved_from(value: SSAValue) -> SSAValue:
    return source_of(value, through=lambda op: op.moves_data or isinstance(op, nn.Pad))


def _divides_by(op: NnOp, value: SSAValue) -> bool:
    is_variance = isinstance(op, nn.BatchNormalization) and value is op.operands[4]
    return is_variance or (isinstance(op, nn.Divide) and value is op.rhs)


def _exponent(op: object) -> float | None:
    return facts(op.rhs).item if isinstance(op, nn.Power) else None


def _is_root(op: NnOp) -> bool:
    exponent = _exponent(op)
    return isinstance(op, nn.Sqrt) or (exponent is not None and -1 <= exponent <= 0.5)


def _is_inverse(op: object) -> bool:
    is_quotient = isinstance(op, nn.Divide) and facts(op.lhs).item == 1
    return is_quotient or isinstance(op, nn.Reciprocal) or (_exponent(op) or 0) < 0


def _has_small_base(op: NnOp, ranges: Ranges) -> bool:
    is_growing = not isinstance(op, nn.Power) or (_exponent(op) or 0) > 0
    return is_growing and ranges.of(op.operands[0]).is_within((-1, 1))


def _casts_a_count(op: NnOp) -> bool:
    """Whether `op` casts a wide integer that the model computes, and not a mask that it takes."""
    if not isinstance(op, nn.Cast) or not op.to.is_float:
        return False
    source = source_of(op.x, through=nn.Reshaping | nn.Broadcast | nn.Slice | nn.Cast).owner
    is_computed = isinstance(source, Operation) and facts(source.results[0]).dtype.is_integer
    return is_computed and facts(op.x).dtype.is_integer and facts(op.x).dtype.bits >= 16


def _passes_digits_on(op: NnOp) -> bool:
    is_outer_product = isinstance(op, nn.MatMul) and (facts(op.lhs).shape or (0,))[-1] == 1
    return op.elementwise or op.moves_data or is_outer_product
