"""Builds the TOSA ops that move elements, on operands of any layout."""

import math
from collections.abc import Mapping, Sequence
from itertools import groupby

import numpy as np
from xdsl.ir import SSAValue

from planish.conversion.nn_to_tosa.builders.arithmetic import cast
from planish.conversion.nn_to_tosa.builders.tensors import (
    MOST_AXES,
    changed_constant,
    constant,
    dtype_of,
    make,
    shape_of,
    shape_operand,
)
from planish.conversion.nn_to_tosa.builders.views import TosaLayout, reshape, with_rank
from planish.dialects.dtypes import I16, I32, U16

_LONGEST_LIST = 64
"""The most tensors in one list, at the level "8k"."""
_MOST_PADDED_AXES = 3


def select_ranges(x: SSAValue, ranges: Mapping[int, range]) -> SSAValue:
    """Builds the elements at these indices along each axis. No range is empty."""
    shape = shape_of(x)
    if not (ranges := {axis: r for axis, r in ranges.items() if r != range(shape[axis])}):
        return x
    sizes = [len(ranges[axis]) if axis in ranges else n for axis, n in enumerate(shape)]
    index = np.ix_(*(ranges.get(axis, range(n)) for axis, n in enumerate(shape)))
    if folded := changed_constant(x, sizes, lambda data: data[index]):
        return folded
    layout = TosaLayout.of(x, whole=ranges)
    placed = {layout.place(axis): r for axis, r in ranges.items()}
    x = _sliced(layout.store(x), {at: r for at, r in placed.items() if r.step == 1})
    for place, indices in placed.items():
        if indices.step != 1:
            x = _every(x, place, indices if indices.step > 0 else indices[::-1])
        if indices.step < 0 and len(indices) > 1:
            x = make("reverse", [x], dtype_of(x), shape_of(x), axis=place)
    return layout.restore(x)


def _sliced(x: SSAValue, ranges: Mapping[int, range]) -> SSAValue:
    kept = [ranges.get(axis, range(size)) for axis, size in enumerate(shape_of(x))]
    if (sizes := tuple(map(len, kept))) == shape_of(x):
        return x
    bounds = shape_operand([r.start for r in kept]), shape_operand(sizes)
    return make("slice", [x, *bounds], dtype_of(x), sizes)


def _every(x: SSAValue, axis: int, indices: range) -> SSAValue:
    """TOSA's slice has no step, so this takes one element from each of some groups."""
    shape, count, step = list(shape_of(x)), len(indices), indices.step
    if count == 1 or step == 1:
        return _sliced(x, {axis: range(indices[0], indices[-1] + 1)})
    if (start := min(indices[0], shape[axis] - count * step)) < 0:
        return concat([_every(x, axis, indices[:-1]), _every(x, axis, indices[-1:])], axis)
    outer, inner = map(math.prod, (shape[:axis], shape[axis + 1 :]))
    groups = _sliced(x, {axis: range(start, start + count * step)})
    shape[axis], place = count, indices[0] - start
    picked = _sliced(reshape(groups, (outer, count, step, inner)), {2: range(place, place + 1)})
    return reshape(picked, shape)


def pad(x: SSAValue, amounts: Mapping[int, tuple[int, int]], fill: float = 0) -> SSAValue:
    """Pads `x` before and after these axes. A negative amount crops."""
    shape = shape_of(x)
    kept = {axis: range(max(-a, 0), shape[axis] + min(b, 0)) for axis, (a, b) in amounts.items()}
    x = select_ranges(x, kept)
    added = np.maximum([amounts.get(axis, (0, 0)) for axis in range(len(shape))], 0)
    if not added.any():
        return x
    layout = TosaLayout.of(x, whole=np.flatnonzero(added.any(1)).tolist())
    before, after = (layout.spread(side, 0) for side in added.T.tolist())
    return layout.restore(_padded(layout.store(x), before, after, fill))


def _padded(x: SSAValue, before: Sequence[int], after: Sequence[int], fill: float) -> SSAValue:
    """MLIR 22 takes a list of more than six amounts for too high a rank, so axes are merged."""
    own = shape_of(x)
    shape = list(map(sum, zip(before, own, after, strict=True)))
    axes: list[tuple[int, int, int]] = []
    for is_padded, run in groupby(zip(before, own, after, strict=True), lambda a: any(a[::2])):
        members = list(run)
        axes += members if is_padded else [(0, math.prod(size for _, size, _ in members), 0)]
    if len(axes := [axis for axis in axes if axis != (0, 1, 0)]) > _MOST_PADDED_AXES:
        for axis in (axis for axis, size in enumerate(own) if size != shape[axis]):
            only = np.arange(len(own)) == axis
            x = _padded(x, (only * before).tolist(), (only * after).tolist(), fill)
        return x
    amounts = shape_operand([n for axis in axes for n in axis[::2]])
    operands = [reshape(x, (size for _, size, _ in axes)), amounts, constant([fill], dtype_of(x))]
    return reshape(make("pad", operands, dtype_of(x), list(map(sum, axes))), shape)


def concat(parts: Sequence[SSAValue], axis: int) -> SSAValue:
    if len(parts) == 1:
        return parts[0]
    if (dtype := dtype_of(parts[0])) in (I16, U16):  # that takes an extension
        return cast(concat([cast(part, I32) for part in parts], axis), dtype)
    if len(parts) > _LONGEST_LIST:
        starts = range(0, len(parts), _LONGEST_LIST)
        return concat([concat(parts[at : at + _LONGEST_LIST], axis) for at in starts], axis)
    layout = TosaLayout.of(*parts, whole=[axis])
    stored, place = [layout.store(part) for part in parts], layout.place(axis)
    shape = list(shape_of(stored[0]))
    shape[place] = sum(shape_of(part)[place] for part in stored)
    return layout.restore(make("concat", stored, dtype, shape, axis=place))


def tile(x: SSAValue, repeats: Sequence[int]) -> SSAValue:
    if not (grown := [axis for axis, count in enumerate(repeats) if count > 1]):
        return x
    assert len(repeats) <= MOST_AXES
    layout = TosaLayout.of(x, whole=grown)
    stored, counts = layout.store(x), layout.spread(repeats, 1)
    shape = np.multiply(shape_of(stored), counts).tolist()
    return layout.restore(make("tile", [stored, shape_operand(counts)], dtype_of(x), shape))


def broadcast(x: SSAValue, shape: Sequence[int]) -> SSAValue:
    x = with_rank(x, len(shape))
    return tile(x, [size // own for size, own in zip(shape, shape_of(x), strict=True)])
