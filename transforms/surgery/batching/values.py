"""A value for each sample, held in one tensor, and the moves of the batch within it."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TypeAlias

from xdsl.ir import SSAValue

from planish.analysis.axes import Axis
from planish.dialects import dims, nn
from planish.dialects.dims import Dim, Expr, Shape
from planish.dialects.dtypes import I64
from planish.dialects.errors import InvalidOp
from planish.dialects.inference import facts
from planish.transforms.toolkit.build import moved_axis, number
from planish.transforms.toolkit.reshape import (
    needs_allowzero,
    repeated,
    reshaped_in_one_op,
    without_units,
)
from planish.transforms.toolkit.sizes import shape_value

_ALLOWZERO = 14
"""The first opset whose Reshape can make any axis empty."""

Place: TypeAlias = Axis | None
"""The axis of a sample that the batch is merged into, or None for a leading axis of its own."""


@dataclass(frozen=True, eq=False)
class Batch:
    size: Expr
    inputs: Sequence[SSAValue]
    """The inputs of the new graph. Sizes are read from them, so that all layers share those."""
    opset: int | None = None
    """The opset that the new ops must be written in, if any."""

    def shape(self, sample: Shape, place: Place) -> Shape:
        return (self.size, *sample) if place is None else place.resized(sample, self.size)

    def vector(self, sizes: Sequence[Dim], *near: SSAValue) -> SSAValue:
        """Builds a vector of the sizes. Raises `InvalidOp` where no value has one."""
        return shape_value(sizes, *self.inputs, *near) if sizes else nn.constant([], I64)

    def has(self, size: Dim, *near: SSAValue) -> bool:
        """Whether the size can be computed at run time."""
        with suppress(InvalidOp):
            return isinstance(size, int) or bool(self.vector([size], *near))
        return False

    def has_opset(self, first: int) -> bool:
        return self.opset is None or self.opset >= first

    def reshaped(self, x: SSAValue, shape: Shape, *near: SSAValue, nonzero: Dim = 1) -> SSAValue:
        """Reshapes `x`, where `nonzero` is a product of sizes that cannot be 0."""
        if (result := reshaped_in_one_op(x, shape, nonzero)) is not None:
            return result
        old = facts(x).dims
        if without_units(old) == without_units(shape):
            return self.reshaped(self.reshaped(x, without_units(old)), shape)
        target = [size if self.has(size, x, *near) else -1 for size in shape]
        sizes = self.vector(target, x, *near)
        allowzero = needs_allowzero(old, shape) and self.has_opset(_ALLOWZERO)
        if 0 in shape and not allowzero:  # where a 0 would copy a size
            return nn.Broadcast(number(0, x), sizes, mode="bidirectional").result
        return nn.Reshape(x, sizes, allowzero=allowzero).result

    def placed(self, x: Carried, place: Place = None) -> SSAValue:
        """Returns the tensor with the batch at `place`. A shared value is repeated."""
        if isinstance(x, PerSample):
            return x.at(place)
        sample = facts(x).dims
        first = None if place is None or place.is_merged else place
        copies = repeated(x, self.shape(sample, first), *self.inputs)
        return PerSample(self, copies, sample, first).at(place)


@dataclass(frozen=True, eq=False)
class PerSample:
    """A value that differs among the samples. It has the shape `sample` in each."""

    batch: Batch = field(repr=False)
    value: SSAValue
    sample: Shape
    place: Place = None
    is_rows: bool = False
    """Whether the model itself left the length of the merged axis open, so an output keeps it."""

    @property
    def unit_axis(self) -> int | None:
        """The axis of size 1 that the batch has taken, if it has."""
        return None if self.place is None or self.place.is_merged else self.place.index

    @property
    def before(self) -> Dim:
        """How many runs of elements a sample falls into. A reshape keeps that."""
        return elements_before(self.sample, self.place)

    def at(self, place: Place) -> SSAValue:
        return self.value if place == self.place else self.reshaped(self.sample, place)

    def reshaped(self, sample: Shape, place: Place, *near: SSAValue, nonzero: Dim = 1) -> SSAValue:
        """Builds the tensor in which each sample has another shape, and the batch another place."""
        batch, value = self.batch, self.value
        if elements_before(sample, place) != self.before:
            (old, source), (new, target) = _parted(self.sample, self.place), _parted(sample, place)
            value = batch.reshaped(value, (*old[:source], batch.size, *old[source:]))
            value = SSAValue.get(moved_axis(value, source, 0))
            value = batch.reshaped(value, (batch.size, *new), *near, nonzero=nonzero)
            value = SSAValue.get(moved_axis(value, 0, target))
        return batch.reshaped(value, batch.shape(sample, place), *near, nonzero=nonzero)

    def moved(self, place: Place) -> PerSample:
        return PerSample(self.batch, self.at(place), self.sample, place)

    def place_in(self, shape: Shape, index: int) -> Axis | None:
        """Returns the place on an axis of `shape` that a reshape takes the batch to, if any."""
        outer = dims.exact_quotient(self.before, dims.product(shape[:index]) or 1)
        inner = outer and dims.exact_quotient(shape[index], outer)
        return Axis(index, outer, inner) if outer and inner else None


Carried: TypeAlias = SSAValue | PerSample
"""What stands for a value of one sample in the new graph. A plain value is shared by all."""


def sample_shape(x: Carried | None) -> Shape:
    return () if x is None else x.sample if isinstance(x, PerSample) else facts(x).dims


def elements_before(sample: Shape, place: Place) -> Dim:
    return 1 if place is None else dims.product((*sample[: place.index], place.outer))


def _parted(sample: Shape, place: Place) -> tuple[Shape, int]:
    """Returns the sample's shape with its merged axis in parts, and where the batch goes there."""
    if place is None:
        return sample, 0
    before = (*sample[: place.index], *without_units((place.outer,)))
    return (*before, *without_units((place.inner,)), *sample[place.index + 1 :]), len(before)
