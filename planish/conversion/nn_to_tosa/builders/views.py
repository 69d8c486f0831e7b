"""Reshapes and transposes, as strided views of an earlier tensor.

Each view is also built from TOSA ops, for a user that needs its elements in order. Other users
work on the earlier tensor in its physical layout, so the ops of most views end up unused.
Sizes are static here, so a view can follow a reshape that merges axes which lie apart.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from xdsl.dialects.builtin import DenseArrayBase, i32
from xdsl.ir import SSAValue

from planish.conversion.nn_to_tosa.builders.tensors import (
    MOST_AXES,
    Sizes,
    changed_constant,
    dtype_of,
    make,
    shape_of,
    shape_operand,
)
from planish.dialects.xdsl_internals import Attachment


class StridedAxis(NamedTuple):
    """An axis of a view, or part of one."""

    size: int
    stride: int


@dataclass(frozen=True)
class StridedView:
    base: SSAValue
    factors: tuple[StridedAxis, ...]
    """The parts of the axes, in the view's row-major order. Neighbours in `base` are merged."""

    @property
    def is_in_order(self) -> bool:
        return len(self.factors) <= 1

    def split(self, shape: Sizes) -> list[list[StridedAxis]] | None:
        """Returns the factors of each axis. None if an axis ends where no factor can be cut."""
        rest, axes = list(self.factors[::-1]), []
        for size in shape:
            own = []
            while size > 1:
                whole = rest.pop()
                if max(size, whole.size) % (taken := min(size, whole.size)):
                    return None
                if taken < whole.size:
                    rest.append(StridedAxis(whole.size // taken, whole.stride))
                own.append(StridedAxis(taken, whole.stride * whole.size // taken))
                size //= taken
            axes.append(own)
        return axes


_VIEW = Attachment[StridedView]("view")


def view_of(x: SSAValue) -> StridedView:
    return _VIEW.get(x) or _whole(x)


def _whole(x: SSAValue) -> StridedView:
    return StridedView(x, _merged([StridedAxis(math.prod(shape_of(x)), 1)]))


def _merged(factors: Iterable[StridedAxis]) -> tuple[StridedAxis, ...]:
    merged: list[StridedAxis] = []
    for size, stride in (factor for factor in factors if factor.size > 1):
        if merged and merged[-1].stride == size * stride:
            size *= merged.pop().size
        merged.append(StridedAxis(size, stride))
    return tuple(merged)


def reshape(x: SSAValue, shape: Iterable[int]) -> SSAValue:
    if (sizes := tuple(shape)) == shape_of(x):
        return x
    return changed_constant(x, sizes, np.asarray) or _built(view_of(x), sizes)


def with_rank(x: SSAValue, rank: int) -> SSAValue:
    """Adds leading axes of size 1, as broadcasting does. TOSA wants operands of one rank."""
    return reshape(x, (1,) * (rank - len(shape_of(x))) + shape_of(x))


def transpose(x: SSAValue, order: Iterable[int]) -> SSAValue:
    if (order := tuple(order)) == tuple(sorted(order)):
        return x
    shape, view = tuple(shape_of(x)[axis] for axis in order), view_of(x)
    if folded := changed_constant(x, shape, lambda data: data.transpose(order)):
        return folded
    if (axes := view.split(shape_of(x))) is None:
        axes = (view := _whole(x)).split(shape_of(x)) or []
    return _built(StridedView(view.base, _merged(f for axis in order for f in axes[axis])), shape)


def moved(x: SSAValue, source: int, destination: int) -> SSAValue:
    order = list(range(len(shape_of(x))))
    order.insert(destination % len(order), order.pop(source))
    return transpose(x, order)


def _built(view: StridedView, shape: Sizes) -> SSAValue:
    x = view.base
    if not view.is_in_order:
        if (order := _order_of_own_axes(view, shape)) is None:
            stored = sorted(view.factors, key=lambda factor: -factor.stride)
            x, order = _reshaped(x, [f.size for f in stored]), [*map(stored.index, view.factors)]
        x = _transposed(x, order)
    if (x := _reshaped(x, shape)) is not view.base:
        _VIEW.set(x, view)
    return x


def _order_of_own_axes(view: StridedView, shape: Sizes) -> list[int] | None:
    """Returns the permutation of the base that gives the view, with unit axes as in `shape`."""
    own, order = shape_of(view.base), list[int]()
    strides = {axis: math.prod(own[axis + 1 :]) for axis, size in enumerate(own) if size > 1}
    for size, stride in view.factors:
        run = [axis for axis, step in strides.items() if stride <= step < stride * size]
        if math.prod(own[axis] for axis in run) != size or strides[run[-1]] != stride:
            return None
        order += run
    units = [axis for axis in range(len(own)) if axis not in strides]
    if len(shape) == len(own) and [own[axis] for axis in order] == [n for n in shape if n > 1]:
        return [(order if size > 1 else units).pop(0) for size in shape]
    return units + order


def _reshaped(x: SSAValue, shape: Sequence[int]) -> SSAValue:
    if tuple(shape) == shape_of(x):
        return x
    is_reshaped = getattr(x.owner, "name", "") == "tosa.reshape"
    source = x.owner.operands[0] if is_reshaped else x  # type: ignore[union-attr]
    return make("reshape", [source, shape_operand(shape)], dtype_of(x), shape)


def _transposed(x: SSAValue, order: list[int]) -> SSAValue:
    own = shape_of(x)
    if len(order) <= MOST_AXES:
        perms = DenseArrayBase.from_list(i32, order)
        return make("transpose", [x], dtype_of(x), [own[axis] for axis in order], perms=perms)
    # Each step takes three axes: it moves one to the end.
    now = sorted(order)
    for axis in order:
        place = now.index(axis)
        before, after = (
            math.prod(own[a] for a in part) for part in (now[:place], now[place + 1 :])
        )
        if after > 1:
            x = _transposed(_reshaped(x, (before, own[axis], after)), [0, 2, 1])
        now.append(now.pop(place))
    return x
