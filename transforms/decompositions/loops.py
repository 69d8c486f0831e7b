"""Scans and loops, as a loop that only carries values."""

from collections.abc import Sequence
from contextlib import suppress

from xdsl.ir import SSAValue

from planish.dialects import dims, nn
from planish.dialects.dtypes import BOOL, I64
from planish.dialects.errors import InvalidOp
from planish.dialects.ops.loops import with_settings
from planish.dialects.tensor import Tensor
from planish.transforms.decompositions.base import Decomposition
from planish.transforms.rewrite.rule import EXACT, Declined, Outcome
from planish.transforms.toolkit.build import TO_THE_END, Value, length, moved_axis, sliced, tensor
from planish.transforms.toolkit.loops import Body, region, rows_of_zeros, with_row
from planish.transforms.toolkit.regions import inlined
from planish.transforms.toolkit.reshape import reshaped
from planish.transforms.toolkit.sizes import shape_value


class ScanToLoop(Decomposition):
    """scan -> a loop that gathers a slice on each trip"""

    numerics = EXACT
    roots = (nn.Scan,)

    def decompose(self, op: nn.Scan) -> Outcome:
        count = op.carried_count
        along = with_settings(op.scan_input_axes, op.values[count:])

        def body(trip: SSAValue, going: SSAValue, *carried: SSAValue) -> Sequence[Value]:
            slices = (
                nn.Gather(x, nn.Subtract(-1, trip) if is_back else trip, axis=axis).result
                for is_back, (axis, x) in with_settings(op.scan_input_directions, along)
            )
            return [nn.Identity(going), *inlined(op.regions[0], [*carried, *slices])]

        steps = region(body, Tensor(I64, ()), Tensor(BOOL, ()), *map(tensor, op.arguments[:count]))
        given = length(along[0][1], along[0][0]), nn.constant(True, BOOL), *op.values[:count]
        results = nn.Loop(*given, regions=[steps], results=len(op.results)).results
        stacks = with_settings(op.scan_output_axes, results[count:])
        placed = (
            moved_axis(sliced(x, 0, -1, -TO_THE_END, -1) if is_back else x, 0, axis)
            for is_back, (axis, x) in with_settings(op.scan_output_directions, stacks)
        )
        return [*results[:count], *placed]


class CarryStackedResults(Decomposition):
    """A loop that stacks values -> one that writes them into tensors which it carries

    Where the size of those is not known before, a copy of the loop finds it out first. Other rules
    leave of that copy only what its condition and the shapes need.
    """

    numerics = EXACT
    roots = (nn.Loop,)

    def decompose(self, op: nn.Loop) -> Outcome:
        count = len(op.initial)
        if not (items := [tensor(item) for item in op.yielded[1 + count :]]):
            return None
        if op.is_random and not (op.is_counted and all(t.static_shape is not None for t in items)):
            return Declined("it is random, so a first run cannot measure its results")
        trips = op.trip_count if op.trip_count and op.is_counted else _trips_made(op)
        trips = nn.Maximum(reshaped(trips, ()), 0).result
        rooms = [
            rows_of_zeros(trips, _item_shape(op, trips, index) if item.rank else None, item.dtype)
            for index, item in enumerate(items, 1 + count)
        ]

        def write(trip: SSAValue, values: Sequence[SSAValue], *stacks: SSAValue) -> list[Value]:
            pairs = zip(stacks, values[1 + count :], strict=True)
            return [with_row(rows, trip, item) for rows, item in pairs]

        return _rerun(op, trips, rooms, write)


def _rerun(
    op: nn.Loop, trips: Value | None, more: Sequence[Value], step: Body
) -> Sequence[SSAValue]:
    """Builds a copy of the loop that stacks nothing but carries `more`, for `trips` if given.

    `step` takes the trip's number, all that the region yields and the values of `more`.
    """
    count = 2 + len(op.initial)

    def body(*arguments: SSAValue) -> Sequence[Value]:
        values = inlined(op.regions[0], arguments[:count])
        going = values[0] if trips is None else nn.Identity(arguments[1])
        following = step(reshaped(arguments[0], ()), values, *arguments[count:])
        return [going, *values[1 : count - 1], *following]

    limits = op.inputs[:2] if trips is None else (trips, nn.constant(True, BOOL))
    steps = region(body, *map(tensor, (*op.arguments, *more)))
    carried = (*op.initial, *more)
    return nn.Loop(*limits, *carried, regions=[steps], results=len(carried)).results


def _trips_made(op: nn.Loop) -> SSAValue:
    return _rerun(op, None, [nn.constant(0, I64)], lambda trip, *_: [nn.Add(trip, 1)])[-1]


def _item_shape(op: nn.Loop, trips: Value, index: int) -> Value:
    """Computes the shape of a yielded value. After no trips, each size that is not fixed is 0."""
    item = tensor(op.yielded[index])
    fixed = nn.constant([size if isinstance(size, int) else 0 for size in item.dims], I64)
    if item.static_shape is not None:
        return fixed
    once = nn.Minimum(trips, 1)
    with suppress(InvalidOp):  # unless only the region has a size
        shape = shape_value(item.dims, *op.operands)
        is_sure = dims.at_most(1, op.trips or 0)
        return shape if is_sure else nn.Maximum(nn.Multiply(shape, once), fixed)
    return _rerun(op, once, [fixed], lambda _, values, __: [nn.ShapeOf(values[index])])[-1]
