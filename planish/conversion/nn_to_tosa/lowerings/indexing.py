"""Gathers and scatters. TOSA's work on [batch, rows, columns], with indices [batch, count]."""

import math
from collections.abc import Sequence

import numpy as np
from xdsl.ir import SSAValue

from planish.conversion.nn_to_tosa.builders import moves
from planish.conversion.nn_to_tosa.builders.arithmetic import apply, cast, multiply, reduce
from planish.conversion.nn_to_tosa.builders.tensors import Sizes, constant, dtype_of, make, shape_of
from planish.conversion.nn_to_tosa.builders.views import TosaLayout, moved, reshape
from planish.conversion.nn_to_tosa.lowerings.base import TosaLowering
from planish.dialects import nn
from planish.dialects.dtypes import BOOL, I8, I32, Array
from planish.dialects.inference import facts
from planish.dialects.ops.gathering import element_coordinates

_MOST_RUNS = 8
"""Constant indices that form at most so many runs become slices, which every NPU has."""


def _from_front(index: SSAValue, sizes: int | Sequence[int]) -> SSAValue:
    """A negative index counts from the end."""
    if (weights := facts(index).weights) is not None:
        return constant(weights.array() % np.array(sizes), I32)
    index = cast(index, I32)
    return apply("add", index, apply("select", apply("greater", 0, index), constant(sizes, I32), 0))


def _by_index(name: str, data: SSAValue, index: SSAValue, *updates: SSAValue) -> SSAValue:
    if dtype_of(data) is BOOL:
        as_bytes = (cast(x, I8) for x in updates)
        return cast(_by_index(name, cast(data, I8), index, *as_bytes), BOOL)
    shape = shape_of(data) if updates else (*shape_of(index), shape_of(data)[2])
    return make(name, [data, index, *updates], dtype_of(data), shape)


def _around(shape: Sizes, start: int, end: int) -> Sizes:
    return tuple(map(math.prod, (shape[:start], shape[start:end], shape[end:])))


def _runs(indices: Sequence[int]) -> list[range] | None:
    """Returns the indices as few ranges, each with a step of 1 or -1 unless it is the only one."""
    step = indices[1] - indices[0] if len(indices) > 1 else 1
    if step and list(whole := range(indices[0], indices[-1] + step, step)) == indices:
        return [whole]
    runs: list[range] = []
    for index in indices:
        step = index - runs[-1][-1] if runs else 0
        if abs(step) == 1 and (len(runs[-1]) == 1 or runs[-1].step == step):
            runs[-1] = range(runs[-1][0], index + step, step)
        elif len(runs) == _MOST_RUNS:
            return None
        else:
            runs.append(range(index, index + 1))
    return runs


class TosaGather(TosaLowering):
    roots = (nn.Gather,)

    def lower(self, op: nn.Gather) -> SSAValue:
        axis, count = facts(op.data).axis(op.axis), math.prod(shape_of(op.index))
        index = _from_front(op.index, shape_of(op.data)[axis])
        known = facts(index).weights
        if known and (runs := _runs(known.array().ravel().tolist())):
            parts = [moves.select_ranges(op.data, {axis: run}) for run in runs]
            return reshape(moves.concat(parts, axis), shape_of(op.result))
        layout = TosaLayout.of(op.data, whole=[axis])
        data, place = layout.store(op.data), layout.place(axis)
        shape, sizes = list(shape_of(data)), _around(shape_of(data), place, place + 1)
        index = moves.tile(reshape(index, (1, count)), (sizes[0], 1))
        shape[place] = count
        rows = reshape(_by_index("gather", reshape(data, sizes), index), shape)
        return reshape(layout.restore(rows), shape_of(op.result))


def _flat_index(index: SSAValue, sizes: Sizes) -> SSAValue:
    """Returns the row-major position of the coordinates along the last axis of `index`."""
    strides = np.array([math.prod(sizes[axis + 1 :]) for axis in range(len(sizes))])
    index = _from_front(index, sizes)
    if (weights := facts(index).weights) is not None:
        return constant(weights.array() @ strides, I32)
    return reduce("reduce_sum", multiply(index, strides), [len(shape_of(index)) - 1])


class TosaGatherNd(TosaLowering):
    roots = (nn.GatherND,)

    def lower(self, op: nn.GatherND) -> SSAValue:
        shape, start = shape_of(op.data), op.batch_dims
        end = start + shape_of(op.index)[-1]
        data = reshape(op.data, _around(shape, start, end))
        index = _flat_index(op.index, shape[start:end])
        index = reshape(index, _around(shape_of(op.index)[:-1], start, start)[::2])
        return reshape(_by_index("gather", data, index), shape_of(op.result))


def _lines(x: SSAValue, axis: int, *unit: int) -> SSAValue:
    """Reshapes `x` into one line along `axis` for each place along the other axes."""
    length = shape_of(x)[axis]
    return reshape(moved(x, axis, -1), (math.prod(shape_of(x)) // length, length, *unit))


def _from_lines(lines: SSAValue, axis: int, shape: Sizes) -> SSAValue:
    return moved(reshape(lines, (*shape[:axis], *shape[axis + 1 :], shape[axis])), -1, axis)


class TosaGatherElements(TosaLowering):
    roots = (nn.GatherElements,)

    def lower(self, op: nn.GatherElements) -> SSAValue:
        axis, shape = facts(op.data).axis(op.axis), shape_of(op.index)
        data = moves.select_ranges(op.data, {a: range(n) for a, n in enumerate(shape) if a != axis})
        index = _lines(_from_front(op.index, shape_of(data)[axis]), axis)
        return _from_lines(_by_index("gather", _lines(data, axis, 1), index), axis, shape)


class TosaScatter(TosaLowering):
    roots = (nn.ScatterElements, nn.ScatterND)

    @classmethod
    def why_unsupported(cls, op: nn.ScatterElements | nn.ScatterND) -> str | None:
        return None if op.reduction == "none" else "TOSA's scatter has no reduction"

    def lower(self, op: nn.ScatterElements | nn.ScatterND) -> SSAValue:
        shape = shape_of(op.data)
        if isinstance(op, nn.ScatterND):
            depth = shape_of(op.index)[-1]
            index, axis = reshape(_flat_index(op.index, shape[:depth]), [_count(op)]), 0
        else:
            depth, axis = len(shape), facts(op.data).axis(op.axis)
            along = multiply(_from_front(op.index, shape[axis]), math.prod(shape[axis + 1 :]))
            index = apply("add", along, _positions(op, np.zeros(shape_of(op.index), int)))
        count, data = _count(op), reshape(op.data, _around(shape, 0, depth))
        _, rows, columns = shape_of(data)
        if shape_of(index)[axis] > 1 and _may_repeat(op):
            index, data = _without_repeats(index, axis, rows), moves.pad(data, {1: (0, count)})
        updates = reshape(op.updates, (1, count, columns))
        written = _by_index("scatter", data, reshape(index, (1, count)), updates)
        return reshape(moves.select_ranges(written, {1: range(rows)}), shape)


def _count(op: nn.ScatterElements | nn.ScatterND) -> int:
    """Counts the elements or slices that are written."""
    return math.prod(shape_of(op.index)[: -1 if isinstance(op, nn.ScatterND) else None])


def _may_repeat(op: nn.ScatterElements | nn.ScatterND) -> bool:
    if (known := facts(op.index).weights) is None:
        return True
    return np.unique(_positions(op, known.array())).size < _count(op)


def _without_repeats(index: SSAValue, axis: int, rows: int) -> SSAValue:
    """TOSA's scatter may write no row twice. So the last update wins, and an earlier one goes
    to a spare row of its own, after the `rows`. Indices can be equal only along `axis`.
    """
    shape = shape_of(index)
    before, length, after = _around(shape, axis, axis + 1)
    own, other = (before, length, 1, after), (before, 1, length, after)
    order = constant(np.arange(length), I32)
    is_later = apply("greater", reshape(order, (1, length, 1)), reshape(order, (length, 1, 1)))
    is_same = apply("equal", reshape(index, own), reshape(index, other))
    is_overwritten = reduce("reduce_any", apply("logical_and", is_same, is_later), [2])
    spare = rows + np.arange(math.prod(shape)).reshape(shape)
    return apply("select", reshape(is_overwritten, shape), spare, index)


def _positions(op: nn.ScatterElements | nn.ScatterND, index: Array) -> Array:
    """Returns the row-major position of each element or slice that is written."""
    if isinstance(op, nn.ScatterND):
        coordinates = tuple(np.moveaxis(index, -1, 0))
    else:
        coordinates = element_coordinates(index, op.axis)
    shape = shape_of(op.data)[: len(coordinates)]
    return np.asarray(np.ravel_multi_index(coordinates, shape, "wrap"))


RULES = (TosaGather, TosaGatherNd, TosaGatherElements, TosaScatter)
