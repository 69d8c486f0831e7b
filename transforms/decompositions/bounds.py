"""For a runtime that takes only some bounds, shapes and amounts that are computed."""

from collections.abc import Sequence

from xdsl.ir import SSAValue

from planish.analysis.constants import is_constant
from planish.analysis.origins import is_computed_from
from planish.dialects import dims, nn
from planish.dialects.dims import Dim
from planish.dialects.dtypes import BOOL, I64
from planish.dialects.op import NnOp
from planish.dialects.ops.layout import position
from planish.support.traversal import reachable
from planish.transforms.decompositions.base import Workaround
from planish.transforms.decompositions.open_sizes import as_data
from planish.transforms.rewrite.rule import EXACT, Declined, Outcome
from planish.transforms.toolkit.build import TO_THE_END, Value, cast, length, number, sliced, tensor
from planish.transforms.toolkit.reshape import padded, reshaped
from planish.transforms.toolkit.sizes import shape_value

_ENDS = (dims.LARGEST_SIZE, TO_THE_END)
_LONGEST_PART = 1 << 16
"""An end beyond this is an exporter's way to say "to the end"."""


def clamped_bounds(op: nn.Slice) -> dict[int, tuple[Dim, Dim]]:
    """Returns new bounds for each open axis of which `op` takes at most so many elements."""
    # Indices, and a part that is only measured, mostly spell an assignment that fits the axis.
    is_measured = all(isinstance(use.operation, nn.ShapeOf) for use in op.result.uses)
    is_left = isinstance(op.x.owner, nn.Range) or (is_measured and op.parent is not None)
    ranges = {} if tensor(op.x).shape is None else op.ranges() or {}
    found = {
        axis: _clamped(op, axis, start, end)
        for axis, (start, end, step) in ranges.items()
        if step == 1 and not (is_left and end in _ENDS)
    }
    return {axis: bounds for axis, bounds in found.items() if bounds != ranges[axis][:2]}


def _clamped(op: nn.Slice, axis: int, start: Dim, end: Dim) -> tuple[Dim, Dim]:
    size = tensor(op.x).dims[axis]
    if isinstance(size, int) or not isinstance(end, int):
        return start, end
    if end < dims.LARGEST_SIZE:
        is_head = end > _LONGEST_PART or (start == 0 and end > 1)
        is_inner = isinstance(start, int) and 0 < start < end - 1
        is_alone = is_head or (is_inner and not _has_other_part(op, axis, 1, start))
        is_clamped = is_alone and not _has_other_part(op, axis, 0, end)
        return start, dims.minimum(end, size) if is_clamped else end
    is_tail = isinstance(start, int) and start < -1 and not dims.at_most(-start, size)
    if is_tail and not _has_other_part(op, axis, 1, start):
        start = position(start, size) or 0
    return start, end if end in _ENDS else TO_THE_END


def _has_other_part(op: nn.Slice, axis: int, side: int, bound: Dim) -> bool:
    """Whether another slice takes the rest, as in a roll. The axis is then meant to be longer."""
    others = (use.operation for use in op.x.uses)
    ranges = ((each.ranges() or {}).get(axis) for each in others if isinstance(each, nn.Slice))
    return any(each and each[side] == bound for each in ranges)


class ClampBounds(Workaround):
    """x[b:c] -> x[b:min(c, n)], and x[-c:] -> x[max(n - c, 0):], along an open axis"""

    numerics = EXACT
    roots = (nn.Slice,)
    lifts = ("bounds_inside_axis",)

    def decompose(self, op: nn.Slice) -> Outcome:
        ranges = {axis: each[:2] for axis, each in (op.ranges() or {}).items()} | clamped_bounds(op)
        starts, ends = (
            shape_value(side, *op.operands) for side in zip(*ranges.values(), strict=True)
        )
        steps = op.steps and shape_value(tensor(op.steps).entries(), op.steps)
        return nn.Slice(op.x, starts, ends, list(ranges), steps)


def is_decided_by_data(value: SSAValue) -> bool:
    """Whether bounds or a shape depend on more than integer arithmetic on sizes."""
    contents = tensor(value).contents
    if is_constant(value) or (contents is not None and not any(map(dims.is_data, contents))):
        return False

    def sources(each: SSAValue) -> Sequence[SSAValue]:
        is_size = isinstance(each.owner, nn.ShapeOf | nn.Size)
        return each.owner.operands if isinstance(each.owner, NnOp) and not is_size else ()

    is_from_sizes = is_computed_from(value, nn.ShapeOf, nn.Size, nn.Constant)
    computed = (each for each in reachable([value], sources) if not is_constant(each))
    return not is_from_sizes or any(tensor(each).dtype not in (I64, BOOL) for each in computed)


class SliceToGatheredRange(Workaround):
    """x[start:end] with bounds that the data decides -> gather(x, range(start, end)), clamped"""

    numerics = EXACT
    roots = (nn.Slice,)
    lifts = ("no_shape_from_data",)

    def decompose(self, op: nn.Slice) -> Outcome:
        if not (ranges := op.ranges()) or any(step != 1 for _, _, step in ranges.values()):
            return None
        x: Value = op.x
        for index, (axis, (start, end, _)) in enumerate(ranges.items()):
            if isinstance(start, int) and isinstance(end, int):
                x = sliced(x, axis, start, end)
                continue
            size = as_data(length(op.x, axis))
            first, last = (_place(nn.Gather(side, index), size) for side in (op.starts, op.ends))
            x = nn.Gather(x, nn.Range(first, nn.Maximum(first, last), 1), axis=axis)
        return x


def _place(bound: Value, size: Value) -> Value:
    near = nn.Minimum(cast(bound, I64), size)
    return nn.Maximum(nn.Where(nn.Less(near, 0), nn.Add(near, size), near), 0)


class BroadcastToGatheredRange(Workaround):
    """broadcast(x) to a size that the data decides -> gather(x, min(range(size), 0))"""

    numerics = EXACT
    roots = (nn.Broadcast,)
    lifts = ("no_shape_from_data",)

    def decompose(self, op: nn.Broadcast) -> Outcome:
        entries, own = tensor(op.shape).entries(), padded(tensor(op.x).dims, tensor(op).rank)
        axes = [axis for axis in range(-len(entries), 0) if dims.is_data(entries[axis])]
        if any(own[axis] != 1 for axis in axes):
            return None
        others = shape_value([1 if dims.is_data(size) else size for size in entries], op.shape)
        x: Value = op.with_inputs(op.x, others)
        for axis in axes:
            counted = nn.Range(0, cast(nn.Gather(op.shape, len(entries) + axis), I64), 1)
            x = nn.Gather(x, nn.Minimum(counted, 0), axis=tensor(x).axis(axis))
        return x


class ComputedPadToSlices(Workaround):
    """pad(x) by amounts that follow from sizes -> a slice of concat(fill, x, fill), or a gather"""

    numerics = EXACT
    roots = (nn.Pad,)
    lifts = ("pads",)

    def decompose(self, op: nn.Pad) -> Outcome:
        if is_constant(op.pads) or op.mode == "wrap" or tensor(op).dtype.kind == "s":
            return None
        amounts = op.amounts()
        if amounts is None or any(dims.is_data(amount) for pair in amounts for amount in pair):
            return Declined("the amounts do not follow from sizes", needs_fixed_size=True)
        x: Value = op.x
        for axis, (before, after) in enumerate(amounts):
            if before or after:
                x = (_filled if op.mode == "constant" else _gathered)(op, x, axis, before, after)
        return x


def _filled(op: nn.Pad, x: Value, axis: int, before: Dim, after: Dim) -> Value:
    fill = number(0, op) if op.fill is None else reshaped(op.fill, ())

    def side(amount: Dim) -> list[Value]:
        if (added := dims.maximum(amount, 0)) == 0:
            return []
        sizes = nn.ShapeOf(x)
        parts = [nn.Gather(sizes, [other]) for other in range(tensor(x).rank)]
        shape = nn.Concat(*parts[:axis], _value(op, added), *parts[axis + 1 :], axis=0)
        return [nn.Broadcast(fill, shape)]

    start, size = dims.maximum(-before, 0), tensor(op.x).dims[axis] + before + after
    joined = nn.Concat(*side(before), x, *side(after), axis=axis)
    # Even where it cuts nothing, the slice gives the axis the formula that we have for it.
    return nn.Slice(joined, _value(op, start), _value(op, start + size), [axis])


def _gathered(op: nn.Pad, x: Value, axis: int, before: Dim, after: Dim) -> Value:
    def scalar(size: Dim) -> Value:
        return reshaped(_value(op, size), ())

    size = tensor(op.x).dims[axis]
    cut_before, cut_after = dims.maximum(-before, 0), dims.maximum(-after, 0)
    counted = nn.Range(0, scalar(size + before + after), 1)
    places = nn.Subtract(counted, as_data(scalar(dims.maximum(before, 0))))
    last = as_data(scalar(size - cut_before - cut_after - 1))
    if op.mode == "edge":
        inside: Value = nn.Minimum(nn.Maximum(places, 0), last)
    else:
        inside = nn.Subtract(last, nn.Abs(nn.Subtract(last, nn.Abs(places))))
    return nn.Gather(
        x, nn.Add(inside, as_data(scalar(cut_before))) if cut_before else inside, axis=axis
    )


def _value(op: nn.Pad, size: Dim) -> Value:
    return shape_value([size], op.pads, op.x)
