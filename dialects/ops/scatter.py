"""Ops that write elements by index. A negative index counts from the end."""

import operator
from collections.abc import Sequence

import numpy as np
from xdsl.ir import SSAValue

from planish.dialects import dims
from planish.dialects.arrays import as_array
from planish.dialects.axis_maps import AxisMap, batch_first
from planish.dialects.dtypes import ANY, Array, dtype_of, widened
from planish.dialects.errors import require
from planish.dialects.fields import Choice, Int, Operand, indices, optional_indices
from planish.dialects.half_precision import HalfPrecision
from planish.dialects.interfaces import (
    UNBOUNDED,
    Interval,
    Ranges,
    corners,
    hull,
    tied_operands,
    times,
)
from planish.dialects.op import NnOp
from planish.dialects.ops.gathering import element_coordinates, if_sizes_agree
from planish.dialects.ops.unspecified import why_outside, why_unordered
from planish.dialects.tensor import Tensor, agreed

_COMBINE = {"add": np.add, "mean": np.add, "mul": np.multiply, "max": np.maximum, "min": np.minimum}


class Scattering(NnOp):
    """A `reduction` combines each element with all its updates, instead of replacing it."""

    data = Operand(ANY)
    index = indices()
    updates = Operand(ANY)
    reduction = Choice("none", "add", "mul", "max", "min", "mean", default="none")

    def scatter(self, data: Array, places: tuple[Array, ...], updates: Array) -> Array:
        if self.reduction == "none":
            result = data.copy()
            result[places] = updates
            return result
        is_integer_mean = self.reduction == "mean" and dtype_of(data).is_integer
        result = data.astype(object) if is_integer_mean else widened(data).copy()  # no overflow
        _COMBINE[self.reduction].at(result, places, updates.astype(result.dtype))
        if self.reduction != "mean":
            return result
        counts = np.ones_like(result)
        np.add.at(counts, places, 1)
        return as_array(result // counts if is_integer_mean else result / counts)

    @property
    def half_precision(self) -> HalfPrecision:
        """Runtimes register a 16-bit kernel, which then rejects a reduction."""
        if self.reduction == "none":
            return HalfPrecision.KEEPS_MAGNITUDE
        growth = {"add": HalfPrecision.OVERFLOWS, "mul": HalfPrecision.POWER}
        return HalfPrecision.FIXED_TYPE | growth.get(self.reduction, HalfPrecision.KEEPS_MAGNITUDE)

    def why_unspecified(self, data: Array, index: Array, updates: Array) -> str | None:
        if self.reduction in ("max", "min"):
            return why_unordered(data, updates)
        if self.reduction != "none":
            return None
        written = self.compute(np.zeros(data.shape, bool), index, np.ones(updates.shape, bool))
        return "an element is written twice" if written.sum() < updates.size else None

    def element_sources(self) -> Sequence[SSAValue | float] | None:
        return (self.data, self.updates) if self.reduction in ("none", "max", "min") else None

    def value_range(self, ranges: Ranges) -> Interval:
        data, updates = ranges.of(self.data), ranges.of(self.updates)
        if self.reduction == "add":
            added = corners(times, updates, (0, ranges.most_elements(self.updates)))
            return corners(operator.add, data, added)
        return UNBOUNDED if self.reduction == "mul" else hull(data, updates)


class ScatterElements(Scattering):
    """`data` with each element of `updates` written where `index` says along `axis`."""

    name = "nn.scatter_elements"
    axis = Int(0)

    def infer(self, data: Tensor, index: Tensor, updates: Tensor) -> Tensor:
        data.axis(self.axis)
        for pair in zip(
            index.dims_of_rank(data.rank), updates.dims_of_rank(data.rank), strict=True
        ):
            agreed(*pair, "the sizes of 'index' and 'updates'")
        return data

    def compute(self, data: Array, index: Array, updates: Array) -> Array:
        return self.scatter(data, element_coordinates(index, self.axis), updates)

    def axis_map(self, axis: int, rank: int) -> AxisMap:
        return None if axis == self.axis % rank else if_sizes_agree(self, axis)


class ScatterND(Scattering):
    """`data` with the slices of `updates` put at the coordinates in the last axis of `index`."""

    name = "nn.scatter_nd"

    def infer(self, data: Tensor, index: Tensor, updates: Tensor) -> Tensor:
        require(index.shape != (), "'index' needs at least one axis")
        if index.shape is not None and isinstance(depth := index.shape[-1], int):
            require(depth <= data.rank, "'index' has more coordinates than 'data' has axes")
            wanted = (*index.shape[:-1], *data.dims[depth:])
            clash = any(map(dims.differ, updates.dims_of_rank(len(wanted)), wanted))
            require(not clash, f"'updates' must have the shape {list(wanted)}")
        return data

    def compute(self, data: Array, index: Array, updates: Array) -> Array:
        # A leading axis of one gives even an empty coordinate something to select.
        places = (np.zeros(index.shape[:-1], int), *np.moveaxis(index, -1, 0))
        return self.scatter(data[None], places, updates).reshape(data.shape)


class TensorScatter(NnOp):
    """`cache` with `update` written along `axis`, from the index in `starts` for each sample."""

    name = "nn.tensor_scatter"
    half_precision = HalfPrecision.KEEPS_MAGNITUDE
    exactly_rounded = True
    cache = Operand(ANY)
    update = Operand(ANY)
    starts = optional_indices()
    axis = Int(-2)
    mode = Choice("linear", "circular", default="linear")
    element_sources = tied_operands
    sample_map = batch_first("cache", "update", "starts")

    def infer(self, cache: Tensor, update: Tensor, starts: Tensor | None) -> Tensor:
        require(cache.axis(self.axis) > 0, "'axis' cannot be the batch axis")
        update.dims_of_rank(cache.rank)
        return cache

    def compute(self, cache: Array, update: Array, starts: Array | None) -> Array:
        result = cache.copy()
        target, source = (np.moveaxis(x, self.axis, 1) for x in (result, update))
        places = np.arange(source.shape[1]) + (0 if starts is None else starts[:, None])
        if self.mode == "circular":
            places %= target.shape[1]
        target[np.arange(len(cache))[:, None], places] = source
        return result

    def why_unspecified(self, cache: Array, update: Array, starts: Array | None) -> str | None:
        room = cache.shape[self.axis] - update.shape[self.axis]
        return why_outside(starts, room if self.mode == "linear" else dims.LARGEST_SIZE)
