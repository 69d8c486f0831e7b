"""Assignments to slices, which exporters spell as a scatter at a grid of every coordinate."""

from functools import reduce

from xdsl.ir import SSAValue

from planish.analysis.origins import source_of
from planish.analysis.positions import counts_from_zero
from planish.dialects import dims, nn
from planish.dialects.dims import Dim
from planish.dialects.inference import facts
from planish.dialects.patterns import Capture, x
from planish.transforms.rewrite.rule import EXACT, Declined, Outcome, Rule
from planish.transforms.toolkit.reshape import (
    keeps_order,
    padded,
    reshape_sources,
    reshaped,
    without_units,
)
from planish.transforms.toolkit.sizes import shape_value


class ScatterToWhere(Rule):
    """x[:, :] = y -> y, and x[a:b, c:d] = number -> where(inside, number, x)"""

    numerics = EXACT
    pattern = nn.ScatterND.of(x, nn.Concat.of(...).as_op("grid"), Capture("updates"))

    def rewrite(self, op: nn.ScatterND, x: SSAValue, grid: nn.Concat, updates: SSAValue) -> Outcome:
        *lengths, depth = facts(grid.result).dims
        if not facts(grid.result).axis(grid.axis) == len(lengths) == len(grid.operands) == depth:
            return None
        vectors = [_varying_along(axis, part) for axis, part in enumerate(grid.operands)]
        if None in vectors or op.reduction != "none":
            return None
        shape = facts(x).dims
        cut = {
            axis: vector
            for axis, vector in enumerate(vectors)
            if vector and not counts_from_zero(vector, shape[axis])
        }
        if not cut:
            return updates
        number = source_of(
            updates, through=lambda op: keeps_order(op) or isinstance(op, nn.Broadcast)
        )
        if facts(number).shape is None or without_units(facts(number).dims):
            return Declined("the updates are not all one number")
        tests = []
        for axis, vector in cut.items():
            if (inside := _inside(vector, shape[axis], x)) is None:
                return Declined("the coordinates are not a slice with a step of 1")
            tests.append(reshaped(inside, (shape[axis], *[1] * (len(shape) - axis - 1))))
        return nn.Where(_all(tests), reshaped(number, ()), x)


class DropWholeScatter(Rule):
    """x[0, 1, 2 ... for every row] = y -> y"""

    numerics = EXACT
    pattern = nn.ScatterND.of(x, Capture("index"), Capture("updates"), reduction="none")

    def rewrite(self, x: SSAValue, index: SSAValue, updates: SSAValue) -> Outcome:
        shape = facts(x).dims
        if not shape or facts(index).shape != (shape[0], 1) or facts(updates).shape != shape:
            return None
        return updates if counts_from_zero(reshape_sources(index)[-1], shape[0]) else None


def _all(tests: list[SSAValue]) -> SSAValue:
    return reduce(lambda a, b: nn.LogicalAnd(a, b).result, tests)


def _varying_along(axis: int, part: SSAValue) -> SSAValue | None:
    """The coordinates that `part` of a grid lists along `axis`, and repeats along the others."""
    *lengths, last = facts(part).dims
    source = reshape_sources(part)[-1]
    if isinstance(repeat := source.owner, nn.Broadcast):
        if facts(source).shape not in (tuple(lengths), facts(part).shape):
            return None
        own = padded(facts(repeat.x).dims, facts(source).rank)[: len(lengths)]
        source = reshape_sources(repeat.x)[-1]
    else:
        own = tuple(lengths)
    wanted = tuple(size if index == axis else 1 for index, size in enumerate(lengths))
    return source if last == 1 and own == wanted else None


def _inside(vector: SSAValue, size: Dim, data: SSAValue) -> SSAValue | None:
    """For each position along an axis of `size`, whether `vector` lists it."""
    cut = vector.owner
    if not isinstance(cut, nn.Slice) or facts(cut.x).rank != 1:
        return None
    if not counts_from_zero(cut.x, size) or not (ranges := cut.ranges()):
        return None
    start, end, step = ranges[0]
    first, last = _from_front(start, size), _from_front(end, size)
    if first is None or last is None or step != 1:
        return None
    tests: list[SSAValue] = []
    if last != size or first == 0:
        tests.append(nn.Less(cut.x, shape_value([last], data)).result)
    if first != 0:
        tests.append(nn.Greater(cut.x, shape_value([first - 1], data)).result)
    return _all(tests)


def _from_front(bound: Dim, size: Dim) -> Dim | None:
    """Counts a bound from the front. It may lie outside the axis: a comparison does not mind."""
    if dims.at_most(dims.LARGEST_SIZE, bound):
        return size
    if dims.at_most(bound, -dims.LARGEST_SIZE):
        return 0
    return bound if dims.at_most(0, bound) else bound + size if dims.at_most(bound, -1) else None
