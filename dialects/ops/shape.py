"""Ops that read a shape, or make a tensor from one."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from planish.dialects import dims
from planish.dialects.axis_maps import AxisMap, aligned
from planish.dialects.dtypes import ANY, I64, NUMBER, Array, DType, widened
from planish.dialects.errors import require
from planish.dialects.fields import Choice, Int, Operand, indices
from planish.dialects.half_precision import HalfPrecision
from planish.dialects.interfaces import Interval, Ranges, hull
from planish.dialects.op import NnOp
from planish.dialects.tensor import (
    LARGEST_CONTENTS,
    Tensor,
    broadcast_shapes,
    require_broadcasts_to,
)


class ShapeOf(NnOp):
    """The sizes of the axes of `x` from `start` up to `end`."""

    name = "nn.shape_of"
    half_precision = HalfPrecision.SAFE
    x = Operand(ANY)
    start = Int(0)
    end = Int().optional()

    def infer(self, x: Tensor) -> Tensor:
        if x.shape is None:
            return Tensor(I64, (dims.unknown(),))
        sizes = x.shape[self.start : self.end]
        return Tensor(I64, (len(sizes),), sizes)

    def compute(self, x: Array) -> Array:
        return np.array(x.shape[self.start : self.end], np.int64)

    def value_range(self, ranges: Ranges) -> Interval:
        return Interval(0, ranges.longest_axis(self.x))


class Size(NnOp):
    """The number of elements."""

    name = "nn.size"
    half_precision = HalfPrecision.SAFE
    x = Operand(ANY)

    def infer(self, x: Tensor) -> Tensor:
        return Tensor(I64, (), None if x.shape is None else (dims.as_size(x.size),))

    def compute(self, x: Array) -> Array:
        return np.array(x.size)

    def value_range(self, ranges: Ranges) -> Interval:
        return Interval(0, min(ranges.most_elements(self.x), dims.LARGEST_SIZE))


class Broadcast(NnOp):
    """`x` repeated to fill `shape`. In mode `bidirectional`, a 1 there keeps the size of `x`."""

    name = "nn.broadcast"
    half_precision = HalfPrecision.KEEPS_MAGNITUDE
    moves_data = exactly_rounded = True
    x = Operand(ANY)
    shape = indices()
    mode = Choice("numpy", "bidirectional", default="numpy")

    def infer(self, x: Tensor, shape: Tensor) -> Tensor:
        target = shape.as_shape()
        if self.mode == "bidirectional":
            return x.with_shape(broadcast_shapes(x.dims, target))
        require_broadcasts_to(x, target)
        return x.with_shape(target)

    def compute(self, x: Array, shape: Array) -> Array:
        target = tuple(shape.tolist())
        if self.mode == "bidirectional":
            target = np.broadcast_shapes(x.shape, target)
        return np.broadcast_to(x, target)

    def axis_map(self, axis: int, rank: int) -> AxisMap:
        return aligned([self.x], axis, rank)


class Range(NnOp):
    """`start`, `start + step` and so on, stopping before `limit`."""

    name = "nn.range"
    half_precision = HalfPrecision.OVERFLOWS | HalfPrecision.NEEDS_DIGITS
    start = Operand(NUMBER)
    limit = Operand(NUMBER)
    step = Operand(NUMBER)

    def infer(self, start: Tensor, limit: Tensor, step: Tensor) -> Tensor:
        require(step.item != 0, "the step is 0")
        numbers = (start.item, limit.item, step.item)
        if start.dtype.is_float and None not in numbers and all(map(math.isfinite, numbers)):
            count = (limit.item - start.item) / step.item
            # Runtimes round this quotient in different precisions.
            if count.is_integer() or 1e-2 < count % 1 < 1 - 1e-2:
                return start.with_shape([max(math.ceil(count), 0)])
        if start.contents and limit.contents and step.item is not None:
            length = -((start.contents[0] - limit.contents[0]) // step.item)
            return start.with_shape([dims.maximum(length, 0)])
        return start.with_shape([dims.unknown()])

    def infer_contents(self, start: Tensor, limit: Tensor, step: Tensor) -> Any:
        length = self.infer(start, limit, step).dims[0]
        assert isinstance(length, int) and length <= LARGEST_CONTENTS
        return [start.entries()[0] + index * step.item for index in range(length)]

    def compute(self, start: Array, limit: Array, step: Array) -> Array:
        first, last, stride = (widened(value).item() for value in (start, limit, step))
        length = -((first - last) // stride) if isinstance(first, int) else (last - first) / stride
        return np.asarray(first + stride * np.arange(max(math.ceil(length), 0)))

    def value_range(self, ranges: Ranges) -> Interval:
        return hull(ranges.of(self.start), ranges.of(self.limit))


class NonZero(NnOp):
    """The coordinates of the elements that are not zero, one row for each axis."""

    name = "nn.non_zero"
    half_precision = HalfPrecision.SAFE
    x = Operand(ANY)

    def result_dtypes(self, tied: DType) -> Sequence[DType]:
        return (I64,)

    def infer(self, x: Tensor) -> Tensor:
        # Runtimes disagree on the number of rows for a scalar.
        return Tensor(I64, (len(x.shape or ()) or dims.unknown(), dims.unknown()))

    def compute(self, x: Array) -> Array:
        return np.array(np.nonzero(np.atleast_1d(x)))

    def why_unspecified(self, x: Array) -> str | None:
        return None if x.ndim else "a scalar has no coordinates"

    def value_range(self, ranges: Ranges) -> Interval:
        return Interval(0, ranges.longest_axis(self.x))
