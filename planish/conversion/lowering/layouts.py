"""Chooses the order in which an op's tensors lie in memory.

Convolutions and pools take their channels last. An op that leads to one takes that order too, and
any other op keeps the physical layout of its largest operand. So no transpose is left between two
layers.
"""

import math
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import ClassVar, Self, TypeVar

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue

from planish.conversion.lowering.views import ViewBuilder
from planish.dialects import nn
from planish.dialects.dims import Dim, Shape
from planish.dialects.inference import facts, walk
from planish.dialects.op import NnOp
from planish.dialects.xdsl_internals import Attachment

_IN_ANY_ORDER = (
    *(nn.Concat, nn.Slice, nn.Pad, nn.Tile, nn.Broadcast, nn.Gather, nn.Resize),
    *(nn.Reduction, nn.Accumulation, nn.QuantizeLinear),
)
"""The ops whose lowerings suit any layout. A product keeps its axes too, but needs one layout."""

_WANTED = Attachment[tuple[int, ...]]("wanted_order")
_preferred: ContextVar[tuple[int, ...] | None] = ContextVar("preferred_order", default=None)

T = TypeVar("T")


def _takes_any_order(op: NnOp) -> bool:
    return op.elementwise or isinstance(op, _IN_ANY_ORDER)


def plan(module: ModuleOp) -> None:
    """Marks each value that leads to a window with the order of axes that this needs."""
    for op in reversed([op for op in walk(module) if isinstance(op, NnOp) and op.results]):
        order = _WANTED.get(op.result)
        if isinstance(op, nn.Window):
            order = (0, *range(2, facts(op.result).rank), 1)
        elif isinstance(op, nn.Transpose) and order:
            order = tuple(op.permutation[axis] for axis in order)
        elif not _takes_any_order(op):
            continue
        for value in op.operands[:1] if isinstance(op, nn.Window) else op.operands:
            if order and len(facts(value).shape or ()) == len(order) and not _WANTED.get(value):
                _WANTED.set(value, order)


@contextmanager
def planned_for(op: NnOp) -> Iterator[None]:
    """Meanwhile, `PhysicalLayout.of` chooses the order in which `plan` would have `op` compute."""
    token = _preferred.set(_WANTED.get(op.result) if _takes_any_order(op) else None)
    try:
        yield
    finally:
        _preferred.reset(token)


@dataclass(frozen=True)
class PhysicalLayout:
    """Each target has a subclass, which names its `views`."""

    factors: tuple[Shape, ...]
    """The sizes into which each axis is split."""
    order: tuple[int, ...]
    """The factors of all axes, counted through, in the order in which they lie in memory."""

    views: ClassVar[ViewBuilder]
    most_axes: ClassVar[float] = math.inf

    @classmethod
    def ordered(cls, order: Sequence[int]) -> Self:
        return cls(((0,),) * len(order), tuple(order))

    @classmethod
    def plain(cls, rank: int) -> Self:
        return cls.ordered(range(rank))

    @classmethod
    def of(cls, *operands: SSAValue, whole: Collection[int] = ()) -> Self:
        """Chooses a layout for operands of one rank, in which the `whole` axes are not split."""
        shapes = {x: cls.views.shape(x) for x in operands}
        rank = len(shapes[operands[0]])
        if (order := _preferred.get()) and len(order) == rank:
            return cls.ordered(order)
        varying = [x for x in operands if facts(x).weights is None] or operands
        leader = max(varying, key=lambda x: (_bulk(shapes[x]), cls.views.view_of(x).is_in_order))
        found = cls.of_view(leader)
        for axis, size in enumerate(shapes[leader]):
            is_whole = axis in whole or any(s[axis] not in (1, size) for s in shapes.values())
            if is_whole and len(found.factors[axis]) > 1:
                return cls.plain(rank)
        return found

    @classmethod
    def of_view(cls, x: SSAValue) -> Self:
        view, shape = cls.views.view_of(x), cls.views.shape(x)
        axes = None if view.is_in_order else view.split(shape)
        if axes is None or sum(len(own) or 1 for own in axes) > cls.most_axes:
            return cls.plain(len(shape))
        factors, keys = [], list[tuple[tuple[int, ...], int]]()
        for axis, own in enumerate(axes):
            factors.append(tuple(factor.size for factor in own) or (1,))
            keys += [(factor.place, 0) for factor in own]
            if not own:  # a batch stays first, and any other axis beside its neighbour
                later = next((each[0] for each in axes[axis:] if each), None)
                beside = later or [each[-1] for each in axes if each][-1]
                keys.append((beside.place if axis else (), -1 if later else 1))
        return cls(tuple(factors), tuple(sorted(range(len(keys)), key=keys.__getitem__)))

    @property
    def is_plain(self) -> bool:
        return self.order == tuple(sorted(self.order))

    def places(self, axis: int) -> list[int]:
        """Returns where the factors of an axis lie."""
        start = sum(map(len, self.factors[:axis]))
        return [self.order.index(start + index) for index in range(len(self.factors[axis]))]

    def place(self, axis: int) -> int:
        (only,) = self.places(axis)
        return only

    def spread(self, by_axis: Sequence[T], others: T) -> list[T]:
        """Turns an entry for each axis into one for each place, with `others` for split axes."""
        pairs = zip(by_axis, self.factors, strict=True)
        flat = [n if len(own) == 1 else others for n, own in pairs for _ in own]
        return [flat[index] for index in self.order]

    def with_last(self, axis: int) -> Self:
        """Returns the layout in which `axis`, which must not be split, lies last."""
        last = self.order[self.place(axis)]
        others = (index for index in self.order if index != last)
        return replace(self, order=(*others, last))

    def store(self, x: SSAValue) -> SSAValue:
        sizes: list[Dim] = []
        for size, own in zip(self.views.shape(x), self.factors, strict=True):
            sizes += own if len(own) > 1 and size != 1 else [size] * len(own)
        return self.views.transpose(self.views.reshape(x, sizes), self.order)

    def restore(self, stored: SSAValue) -> SSAValue:
        x = self.views.transpose(stored, map(self.order.index, range(len(self.order))))
        ends = list(accumulate(map(len, self.factors), initial=0))
        return self.views.reshape(
            x, (math.prod(self.views.shape(x)[a:b]) for a, b in pairwise(ends))
        )


def _bulk(shape: Shape) -> int:
    """Guesses the number of elements."""
    return math.prod(size if isinstance(size, int) else 2 for size in shape)
