"""Ops that keep or mark some of the elements, as comparisons, gathers and loops."""

from collections.abc import Sequence

from xdsl.ir import SSAValue

from planish.dialects import dims, nn
from planish.dialects.dtypes import BOOL, F32, I32, I64
from planish.transforms.decompositions.base import Decomposition
from planish.transforms.rewrite.rule import EXACT, ROUNDING, Declined, Outcome
from planish.transforms.toolkit.build import (
    Value,
    along,
    cast,
    length,
    moved_axis,
    number,
    part,
    positions,
    tensor,
)
from planish.transforms.toolkit.loops import loop, rows_of_zeros, with_row
from planish.transforms.toolkit.reshape import reshaped
from planish.transforms.toolkit.sizes import shape_value

_MOST_UNROLLED = 16


class OneHotToComparison(Decomposition):
    """one_hot(index) -> where(index == range(depth), on, off)"""

    numerics = EXACT
    roots = (nn.OneHot,)

    def decompose(self, op: nn.OneHot) -> Outcome:
        rank, axis = tensor(op).rank, tensor(op).axis(op.axis)
        depth, index = reshaped(cast(op.depth, I64), ()), cast(op.index, I64)
        index = nn.Where(nn.Less(index, 0), nn.Add(index, depth), index)
        is_hot = nn.Equal(nn.Unsqueeze(index, [axis]), along(nn.Range(0, depth, 1), axis, rank))
        return nn.Where(is_hot, part(op.values, 1), part(op.values, 0))


class CompressToGather(Decomposition):
    """compress(x, condition) -> gather(x, non_zero(condition))"""

    numerics = EXACT
    roots = (nn.Compress,)

    def decompose(self, op: nn.Compress) -> Outcome:
        x, axis = (nn.Reshape(op.x, [-1]), 0) if op.axis is None else (op.x, op.axis)
        condition: Value = op.condition
        if not dims.at_most(tensor(condition).dims[0], tensor(x).dims[axis]):
            condition = nn.Slice(condition, [0], reshaped(length(x, axis), (1,)), [0])
        return nn.Gather(x, nn.Squeeze(nn.NonZero(condition), [0]), axis=axis)


class NonZeroToSearch(Decomposition):
    """non_zero(x) -> for each n, a binary search for where the running count of x passes n"""

    numerics = EXACT
    roots = (nn.NonZero,)

    def decompose(self, op: nn.NonZero) -> Outcome:
        if not (x := tensor(op.x)).rank:
            return Declined("runtimes disagree on a scalar")
        marks = nn.Reshape(nn.Cast(cast(op.x, BOOL), to=I64), [-1])
        counts, last = nn.CumSum(marks, 0), nn.Subtract(length(marks, 0), 1)
        wanted = nn.Range(0, nn.ReduceSum(marks, keepdims=False), 1)
        before: Value = nn.Broadcast(nn.constant(-1, I64), nn.ShapeOf(wanted), mode="bidirectional")
        for bit in reversed(range(x.size.bit_length() if isinstance(x.size, int) else 32)):
            probe = nn.Minimum(nn.Add(before, 1 << bit), last)
            before = nn.Where(nn.Less(wanted, nn.Gather(counts, probe)), before, probe)
        rows: list[Value] = [nn.Unsqueeze(nn.Add(before, 1), [0])]
        for axis in reversed(range(1, x.rank)):
            size = nn.Maximum(length(op.x, axis), 1)
            outer = nn.Divide(rows[0], size)
            rows[:1] = outer, nn.Subtract(rows[0], nn.Multiply(outer, size))
        return nn.Concat(*rows, axis=0)


def _best(x: Value, is_left: Value, axis: int, *, largest: bool = True) -> Value:
    """Returns the first place of the extreme among the elements that are left. A NaN comes last."""
    dtype, is_number = tensor(x).dtype, is_left
    lowest, highest = dtype.extremes
    if dtype.is_float:
        is_number = nn.LogicalAnd(is_left, nn.Equal(x, x))
    candidates = nn.Where(is_number, x, lowest if largest else highest)
    extreme = (nn.ReduceMax if largest else nn.ReduceMin)(candidates, [axis])
    merit = nn.Add(cast(is_left, I32), cast(nn.LogicalAnd(is_left, nn.Equal(x, extreme)), I32))
    return nn.ArgMax(merit, axis=axis)


def _all_left(x: Value) -> Value:
    return nn.Broadcast(nn.constant(True, BOOL), nn.ShapeOf(x), mode="bidirectional")


def _without(is_left: Value, index: Value, axis: int) -> Value:
    places = along(positions(is_left, axis), axis, tensor(is_left).rank)
    return nn.LogicalAnd(is_left, nn.LogicalNot(nn.Equal(places, index)))


class TopKToArgMaxes(Decomposition):
    """top_k(x) -> k times the arg_max of what is left, for a small k"""

    name = "top-k-to-arg-maxes"
    numerics = EXACT
    roots = (nn.TopK,)

    def decompose(self, op: nn.TopK) -> Outcome:
        axis, is_left, found = tensor(op.x).axis(op.axis), _all_left(op.x), []
        if (count := tensor(op.k).item) is None or not 0 < count <= _MOST_UNROLLED:
            return None
        for _ in range(int(count)):
            found.append(_best(op.x, is_left, axis, largest=op.largest))
            is_left = _without(is_left, found[-1], axis)
        index = nn.Concat(*found, axis=axis)
        return [nn.GatherElements(op.x, index, axis=axis), index]


class TopKToLoop(Decomposition):
    """top_k(x) -> a loop that takes the arg_max of what is left"""

    name = "top-k-to-loop"
    numerics = EXACT
    roots = (nn.TopK,)

    def decompose(self, op: nn.TopK) -> Outcome:
        x = tensor(op.x)
        axis = x.axis(op.axis)

        def step(trip: SSAValue, is_left: SSAValue, found: SSAValue) -> Sequence[Value]:
            best = _best(op.x, is_left, axis, largest=op.largest)
            return _without(is_left, best, axis), with_row(found, trip, nn.Squeeze(best, [axis]))

        others = x.dims[:axis] + x.dims[axis + 1 :]
        room = rows_of_zeros(op.k, shape_value(others, op.x) if others else None, I64)
        index = moved_axis(loop(op.k, [_all_left(op.x), room], step)[1], 0, axis)
        return [nn.GatherElements(op.x, index, axis=axis), index]


class NonMaxSuppressionToLoop(Decomposition):
    """non_max_suppression -> a loop that picks one box for every sample and class on each trip"""

    numerics = ROUNDING
    roots = (nn.NonMaxSuppression,)

    def decompose(self, op: nn.NonMaxSuppression) -> Outcome:
        most, overlap, least = (limit and reshaped(limit, ()) for limit in op.inputs[2:])
        boxes = _Boxes(op)

        def step(trip: SSAValue, is_left: SSAValue, found: SSAValue) -> Sequence[Value]:
            best = _best(op.scores, is_left, 2)
            pick = nn.Where(nn.GatherElements(is_left, best, axis=2), best, -1)
            is_covered = nn.Greater(boxes.overlap(best), overlap or number(0, op.boxes))
            still = nn.LogicalAnd(_without(is_left, best, 2), nn.LogicalNot(is_covered))
            goes_on = nn.Greater(nn.ReduceMax(cast(still, F32), keepdims=False), 0)
            return goes_on, still, with_row(found, trip, nn.Squeeze(pick, [2]))

        trips = nn.Maximum(nn.Minimum(most or 0, length(op.scores, 2)), 0)
        room = rows_of_zeros(trips, shape_value(tensor(op.scores).dims[:2], op.scores), I64)
        is_left = _all_left(op.scores) if least is None else nn.Greater(op.scores, least)
        picks = loop(trips, [is_left, nn.Subtract(room, 1)], step, stops=True)[1]
        by_class = moved_axis(picks, 0, 2)
        places = nn.Transpose(nn.NonZero(nn.Greater(by_class, -1)), perm=(1, 0))
        box = nn.Unsqueeze(nn.GatherND(by_class, places), [1])
        return nn.Concat(nn.Slice(places, [0], [2], [1]), box, axis=1)


class _Boxes:
    """The boxes of a non-max suppression, with each coordinate as [batch, boxes]."""

    def __init__(self, op: nn.NonMaxSuppression) -> None:
        pairs = [(part(op.boxes, axis), part(op.boxes, axis + 2)) for axis in range(2)]
        self.spans: list[tuple[Value, Value]]
        if op.center_point_box:
            halves = [(centre, nn.Divide(size, 2)) for centre, size in pairs]
            self.spans = [(nn.Subtract(*pair), nn.Add(*pair)) for pair in halves]
            self.area = nn.Multiply(pairs[0][1], pairs[1][1])
        else:
            self.spans = [(nn.Minimum(*pair), nn.Maximum(*pair)) for pair in pairs]
            self.area = nn.Multiply(*(nn.Subtract(high, low) for low, high in self.spans))

    def overlap(self, best: Value) -> Value:
        """Builds the intersection over union of the box `best` of each class with every box."""
        index = nn.Squeeze(best, [2])

        def both(x: Value) -> tuple[Value, Value]:
            return nn.Unsqueeze(x, [1]), nn.Unsqueeze(nn.GatherElements(x, index, axis=1), [2])

        sides = (nn.Subtract(nn.Minimum(*both(b)), nn.Maximum(*both(a))) for a, b in self.spans)
        shared = nn.Multiply(*(nn.Maximum(side, 0) for side in sides))
        return nn.Divide(shared, nn.Subtract(nn.Add(*both(self.area)), shared))
