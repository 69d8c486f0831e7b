"""Reshapes and transposes, as views of an earlier tensor.

Each view is also built from the target's ops, for a user that needs its elements in order. Other
users work on the earlier tensor in its physical layout, so the ops of most views end up unused.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from operator import mul
from typing import NamedTuple

import numpy as np
from xdsl.ir import SSAValue

from planish.dialects.dims import Dim, Shape
from planish.dialects.dtypes import Array
from planish.dialects.expr import exact_quotient
from planish.dialects.xdsl_internals import Attachment


class AxisFactor(NamedTuple):
    """An axis of a view, or part of one."""

    size: Dim
    place: tuple[int, ...]
    """Factors sort by it as they lie in memory. Symbolic strides could not be compared."""


@dataclass(frozen=True)
class StridedView:
    base: SSAValue
    factors: tuple[AxisFactor, ...]
    """The parts of the axes, in the view's row-major order. Static neighbours are merged."""

    @property
    def stored(self) -> list[AxisFactor]:
        return sorted(self.factors, key=lambda factor: factor.place)

    @property
    def is_in_order(self) -> bool:
        return self.stored == list(self.factors)

    def split(self, shape: Shape) -> list[list[AxisFactor]] | None:
        """Returns the factors of each axis. None if an axis ends where no factor can be cut."""
        rest, axes = list(self.factors[::-1]), []
        for size in shape:
            own = []
            while size != 1:
                if not rest:
                    return None
                whole = rest.pop()
                if (left := exact_quotient(size, whole.size)) is None:
                    if (inner := exact_quotient(whole.size, size)) is None:
                        return None
                    rest.append(AxisFactor(inner, (*whole.place, 1)))
                    whole, left = AxisFactor(size, (*whole.place, 0)), 1
                own.append(whole)
                size = left
            axes.append(own)
        return None if rest else axes


def _merged(factors: Iterable[AxisFactor]) -> tuple[AxisFactor, ...]:
    factors = [factor for factor in factors if factor.size != 1]
    places, merged, last = sorted(factor.place for factor in factors), list[AxisFactor](), -2
    for size, place in factors:
        now = places.index(place)
        if now == last + 1 and isinstance(size, int) and isinstance(merged[-1].size, int):
            size *= merged.pop().size
        merged.append(AxisFactor(size, (last := now,)))
    return tuple(merged)


_VIEW = Attachment[StridedView]("view")


@dataclass(frozen=True)
class ViewBuilder:
    """Composes views. A target gives the functions that build one reshape and one transpose."""

    shape: Callable[[SSAValue], Shape]
    folded: Callable[[SSAValue, Shape, Callable[[Array], Array]], SSAValue | None]
    """Builds the constant that is a function of a tensor's data, if it has any."""
    reshaped: Callable[[SSAValue, Shape], SSAValue]
    transposed: Callable[[SSAValue, Sequence[int]], SSAValue]

    def view_of(self, x: SSAValue) -> StridedView:
        return _VIEW.get(x) or self._whole(x)

    def reshape(self, x: SSAValue, shape: Iterable[Dim]) -> SSAValue:
        if (sizes := tuple(shape)) == self.shape(x):
            return x
        return self.folded(x, sizes, np.asarray) or self._built(self.view_of(x), sizes)

    def transpose(self, x: SSAValue, order: Iterable[int]) -> SSAValue:
        if (order := tuple(order)) == tuple(sorted(order)):
            return x
        own, view = self.shape(x), self.view_of(x)
        shape = tuple(own[axis] for axis in order)
        if folded := self.folded(x, shape, lambda data: data.transpose(order)):
            return folded
        if 0 in own:
            return self.transposed(x, order)
        if (axes := view.split(own)) is None:
            axes = (view := self._whole(x)).split(own) or []
        factors = _merged(factor for axis in order for factor in axes[axis])
        return self._built(StridedView(view.base, factors), shape)

    def moved(self, x: SSAValue, source: int, destination: int) -> SSAValue:
        order = list(range(len(self.shape(x))))
        order.insert(destination % len(order), order.pop(source))
        return self.transpose(x, order)

    def with_rank(self, x: SSAValue, rank: int) -> SSAValue:
        """Adds leading axes of size 1, as broadcasting does."""
        return self.reshape(x, (1,) * (rank - len(self.shape(x))) + self.shape(x))

    def _whole(self, x: SSAValue) -> StridedView:
        axes = (AxisFactor(size, (axis,)) for axis, size in enumerate(self.shape(x)))
        return StridedView(x, _merged(axes))

    def _built(self, view: StridedView, shape: Shape) -> SSAValue:
        x, stored = view.base, view.stored
        if not view.is_in_order:
            if (order := _order_of_own_axes(view, self.shape(x), shape)) is None:
                x = self.reshaped(x, tuple(factor.size for factor in stored))
                order = list(map(stored.index, view.factors))
            x = self.transposed(x, order)
        if (x := self.reshaped(x, shape)) is not view.base:
            _VIEW.set(x, view)
        return x


def _order_of_own_axes(view: StridedView, own: Shape, shape: Shape) -> list[int] | None:
    """Returns the permutation of the base that gives the view, with unit axes as in `shape`."""
    units = [axis for axis, size in enumerate(own) if size == 1]
    rest, runs = [axis for axis in range(len(own)) if axis not in units], {}
    for factor in view.stored:
        products = list(accumulate((own[axis] for axis in rest), mul))
        if factor.size not in products:
            return None
        count = products.index(factor.size) + 1
        runs[factor], rest = rest[:count], rest[count:]
    order = [axis for factor in view.factors for axis in runs[factor]]
    if len(shape) == len(own) and [own[axis] for axis in order] == [n for n in shape if n != 1]:
        return [(order if size != 1 else units).pop(0) for size in shape]
    return units + order
