"""Chooses the order in which an op's tensors lie in memory.

Convolutions and pools take their channels last. An op that leads to one takes that order too, and
any other op keeps the physical layout of its largest operand. So no transpose is left between two
layers.
"""

import math
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import accumulate, pairwise

from xdsl.ir import SSAValue

from planish.conversion.lowering.layouts import wanted_order
from planish.conversion.nn_to_tosa.builders.tensors import MOST_AXES, Sizes, shape_of
from planish.conversion.nn_to_tosa.builders.views import reshape, transpose, view_of
from planish.dialects.inference import facts
from planish.dialects.op import NnOp

_preferred: ContextVar[Sizes | None] = ContextVar("preferred_order", default=None)


@contextmanager
def planned_for(op: NnOp) -> Iterator[None]:
    token = _preferred.set(wanted_order(op))
    try:
        yield
    finally:
        _preferred.reset(token)


@dataclass(frozen=True)
class PhysicalLayout:
    factors: tuple[Sizes, ...]
    """The sizes into which each axis is split."""
    order: Sizes
    """The factors of all axes, counted through, in the order in which they lie in memory."""

    @staticmethod
    def ordered(order: Sequence[int]) -> "PhysicalLayout":
        return PhysicalLayout(((0,),) * len(order), tuple(order))

    @staticmethod
    def of(*operands: SSAValue, whole: Collection[int] = ()) -> "PhysicalLayout":
        """Chooses a layout for operands of one rank, in which the `whole` axes are not split."""
        rank = len(shape_of(operands[0]))
        if (order := _preferred.get()) and len(order) == rank:
            return PhysicalLayout.ordered(order)
        varying = [x for x in operands if facts(x).weights is None] or operands
        leader = max(varying, key=lambda x: (math.prod(shape_of(x)), view_of(x).is_in_order))
        found = PhysicalLayout.of_view(leader)
        are_whole = all(len(found.factors[axis]) == 1 for axis in whole)
        return found if are_whole else PhysicalLayout.plain(rank)

    @staticmethod
    def plain(rank: int) -> "PhysicalLayout":
        return PhysicalLayout.ordered(range(rank))

    @staticmethod
    def of_view(x: SSAValue) -> "PhysicalLayout":
        view, shape = view_of(x), shape_of(x)
        axes = None if view.is_in_order else view.split(shape)
        if axes is None or sum(len(own) or 1 for own in axes) > MOST_AXES:
            return PhysicalLayout.plain(len(shape))
        factors, keys = [], list[tuple[float, int]]()
        for axis, own in enumerate(axes):
            factors.append(tuple(factor.size for factor in own) or (1,))
            keys += [(-factor.stride, 0) for factor in own]
            if not own:  # a batch stays first, and any other axis beside its neighbour
                later = next((each[0] for each in axes[axis:] if each), None)
                beside = later or [each[-1] for each in axes if each][-1]
                keys.append((-beside.stride if axis else -math.inf, -1 if later else 1))
        return PhysicalLayout(tuple(factors), tuple(sorted(range(len(keys)), key=keys.__getitem__)))

    def places(self, axis: int) -> list[int]:
        """Returns where the factors of an axis lie."""
        start = sum(map(len, self.factors[:axis]))
        return [self.order.index(start + index) for index in range(len(self.factors[axis]))]

    def place(self, axis: int) -> int:
        (only,) = self.places(axis)
        return only

    def spread(self, by_axis: Sequence[int], others: int) -> list[int]:
        """Turns a number for each axis into one for each place, with `others` for split axes."""
        pairs = zip(by_axis, self.factors, strict=True)
        flat = [n if len(own) == 1 else others for n, own in pairs for _ in own]
        return [flat[index] for index in self.order]

    def with_last(self, axis: int) -> "PhysicalLayout":
        """Returns the layout in which `axis`, which must not be split, lies last."""
        last = self.order[self.place(axis)]
        others = (index for index in self.order if index != last)
        return PhysicalLayout(self.factors, (*others, last))

    def store(self, x: SSAValue) -> SSAValue:
        sizes: list[int] = []
        for size, own in zip(shape_of(x), self.factors, strict=True):
            sizes += own if len(own) > 1 and size > 1 else [size] * len(own)
        return transpose(reshape(x, sizes), self.order)

    def restore(self, stored: SSAValue) -> SSAValue:
        x = transpose(stored, map(self.order.index, range(len(self.order))))
        ends = list(accumulate(map(len, self.factors), initial=0))
        return reshape(x, (math.prod(shape_of(x)[a:b]) for a, b in pairwise(ends)))
