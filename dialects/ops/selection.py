"""Ops that keep or mark some of the elements."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from xdsl.ir import SSAValue

from planish.dialects import dims
from planish.dialects.axis_maps import AxisMap, along_axis
from planish.dialects.dims import Dim
from planish.dialects.dtypes import (
    ANY,
    BOOLEAN,
    FLOAT,
    I64,
    NUMBER,
    NUMBER_OR_BOOL,
    Array,
    DType,
    dtype_of,
    widened,
)
from planish.dialects.errors import require
from planish.dialects.fields import (
    Bool,
    ElementType,
    Int,
    Operand,
    OptionalOperand,
    indices,
    optional_indices,
)
from planish.dialects.half_precision import HalfPrecision
from planish.dialects.interfaces import Interval, Ranges, tied_operands
from planish.dialects.op import LOOP_STEPS, NnOp
from planish.dialects.ops.unspecified import why_unordered
from planish.dialects.tensor import Tensor, agreed


class Trilu(NnOp):
    """The upper or lower triangle of each matrix, from the diagonal `k` on; zeros elsewhere."""

    name = "nn.trilu"
    half_precision = HalfPrecision.KEEPS_MAGNITUDE
    exactly_rounded = True
    x = Operand(ANY)
    k = optional_indices()
    upper = Bool(True)

    def infer(self, x: Tensor, k: Tensor | None) -> Tensor:
        require(x.rank >= 2, f"{x} must have at least two axes")
        return x

    def compute(self, x: Array, k: Array | None) -> Array:
        above = np.arange(x.shape[-1]) - np.arange(x.shape[-2])[:, None]
        diagonal = 0 if k is None else k.item()
        zero = np.array(b"" if x.dtype == object else 0, x.dtype)
        return np.where(above >= diagonal if self.upper else above <= diagonal, x, zero)

    def element_sources(self) -> Sequence[SSAValue | float] | None:
        return self.x, 0

    def axis_map(self, axis: int, rank: int) -> AxisMap:
        return [axis] if axis < rank - 2 else None


class EyeLike(NnOp):
    """A matrix of the shape of `x`, with ones on the diagonal `k` and zeros elsewhere."""

    name = "nn.eye_like"
    half_precision = HalfPrecision.SAFE
    exactly_rounded = True
    x = Operand(NUMBER_OR_BOOL)
    dtype = ElementType().optional()
    k = Int(0)

    def infer(self, x: Tensor) -> Tensor:
        return Tensor(self.dtype or x.dtype, x.dims_of_rank(2))

    def compute(self, x: Array) -> Array:
        return np.eye(x.shape[0], x.shape[1], self.k, np.float32)

    def element_sources(self) -> Sequence[SSAValue | float] | None:
        return 0, 1


class OneHot(NnOp):
    """A new axis of length `depth`, with `values[1]` at each `index` and `values[0]` elsewhere."""

    name = "nn.one_hot"
    half_precision = HalfPrecision.KEEPS_MAGNITUDE
    is_discontinuous = True
    exactly_rounded = True
    index = Operand(NUMBER, tied=False)
    depth = Operand(NUMBER, tied=False)
    values = Operand(ANY)
    axis = Int(-1)
    element_sources = tied_operands

    def infer(self, index: Tensor, depth: Tensor, values: Tensor) -> Tensor:
        agreed(values.dims_of_rank(1)[0], 2, "the size of 'values' and that of a pair")
        axis = index.axis(self.axis, extra=1)
        return values.with_shape((*index.dims[:axis], depth.as_count(), *index.dims[axis:]))

    def compute(self, index: Array, depth: Array, values: Array) -> Array:
        count, places = int(depth.item()), widened(index).astype(np.int64)[..., None]
        is_hot = np.where(places < 0, places + count, places) == np.arange(count)
        return np.where(np.moveaxis(is_hot, -1, self.axis), values[1:], values[:1])

    def why_unspecified(self, index: Array, depth: Array, values: Array) -> str | None:
        if not depth.item() >= 1:
            return "'depth' is not positive"
        fits = not dtype_of(index).is_float or (np.abs(index.astype(np.float64)) < 2.0**63).all()
        return None if fits else "an index does not fit an integer"

    def axis_map(self, axis: int, rank: int) -> AxisMap:
        new = self.axis % rank
        return None if axis == new else [axis if axis < new else axis - 1]


class TopK(NnOp):
    """The `k` largest or smallest elements along `axis`, and their indices. Ties keep order."""

    name = "nn.top_k"
    half_precision = HalfPrecision.KEEPS_MAGNITUDE
    exactly_rounded = True
    fewest_results = 2
    x = Operand(NUMBER)
    k = indices()
    axis = Int(-1)
    largest = Bool(True)
    sorted = Bool(True)
    axis_map = along_axis

    def result_dtypes(self, tied: DType) -> Sequence[DType]:
        return tied, I64

    def infer(self, x: Tensor, k: Tensor) -> Sequence[Tensor]:
        axis, count = x.axis(self.axis), k.as_count()
        require(not dims.at_most(x.dims[axis] + 1, count), f"{x} has fewer than {count} elements")
        best = x.with_dim(axis, count)
        return best, best.with_dtype(I64)

    def compute(self, x: Array, k: Array) -> tuple[Array, Array]:
        keys = widened(x)
        if self.largest:
            keys = -keys if keys.dtype.kind == "f" else ~keys
        order = np.argsort(keys, self.axis, kind="stable").take(np.arange(k.item()), self.axis)
        return np.take_along_axis(x, order, self.axis), order

    @property
    def runtimes_differ(self) -> bool:
        return not self.sorted

    def why_unspecified(self, x: Array, k: Array) -> str | None:
        return why_unordered(x) if k.item() > 0 else "'k' is not positive"

    def value_range(self, ranges: Ranges) -> list[Interval]:
        return [ranges.of(self.x), Interval(0, ranges.longest_axis(self.x))]


class Compress(NnOp):
    """The slices along `axis` where `condition` is true. Without `axis`, `x` is flattened."""

    name = "nn.compress"
    half_precision = HalfPrecision.KEEPS_MAGNITUDE
    exactly_rounded = True
    x = Operand(ANY)
    condition = Operand(BOOLEAN, tied=False)
    axis = Int().optional()
    element_sources = tied_operands

    def infer(self, x: Tensor, condition: Tensor) -> Tensor:
        length = condition.dims_of_rank(1)[0]
        if self.axis is None and x.shape is None:
            return x.with_shape([dims.unknown()])
        x = x.with_shape([x.size]) if self.axis is None else x
        axis = x.axis(self.axis or 0)
        count: Dim = dims.unknown()
        if condition.ints is not None and dims.at_most(length, x.dims[axis]):
            count = sum(condition.ints)
        return x.with_dim(axis, count)

    def compute(self, x: Array, condition: Array) -> Array:
        length = x.size if self.axis is None else x.shape[self.axis]
        return x.compress(condition[:length], self.axis)


class NonMaxSuppression(NnOp):
    """For each sample and class, the best boxes that no better one overlaps too much.

    `boxes` is [batch, boxes, 4] and `scores` [batch, classes, boxes]. Each row of the result is a
    sample, a class and a box. A box is two corners, or with `center_point_box` a centre and a size.
    """

    name = "nn.non_max_suppression"
    half_precision = HalfPrecision.FIXED_TYPE
    is_discontinuous = True
    boxes = Operand(FLOAT)
    scores = Operand(FLOAT)
    most_per_class = optional_indices()
    iou_threshold = OptionalOperand(FLOAT)
    score_threshold = OptionalOperand(FLOAT)
    center_point_box = Bool(False)

    def result_dtypes(self, tied: DType) -> Sequence[DType]:
        return (I64,)

    def infer(self, boxes: Tensor, scores: Tensor, *limits: Tensor | None) -> Tensor:
        if boxes.shape is not None and scores.shape is not None:
            batch, _, count = scores.dims_of_rank(3)
            for size, wanted in zip(boxes.dims_of_rank(3), (batch, count, 4), strict=True):
                agreed(size, wanted, "the sizes of 'boxes' and those that 'scores' asks for")
        return Tensor(I64, (dims.unknown(), 3))

    def compute(self, boxes: Array, scores: Array, *limits: Array | None) -> Array:
        most, overlap, least = (None if limit is None else limit.item() for limit in limits)
        first, second = boxes[..., :2], boxes[..., 2:]
        if self.center_point_box:
            low, high = first - second / 2, first + second / 2
        else:
            low, high = np.minimum(first, second), np.maximum(first, second)
        areas, rows = (second if self.center_point_box else high - low).prod(-1), []
        for sample, kind in np.ndindex(scores.shape[:2]):
            left = np.argsort(-scores[sample, kind], kind="stable")
            left = left if least is None else left[scores[sample, kind, left] > least]
            for _ in range(min(most or 0, len(left))):
                if not len(left):
                    break
                best, left = left[0], left[1:]
                rows.append((sample, kind, best))
                ends = np.minimum(high[sample, left], high[sample, best])
                shared = (ends - np.maximum(low[sample, left], low[sample, best])).clip(0).prod(-1)
                union = areas[sample, left] + areas[sample, best] - shared
                left = left[~(shared / union > (overlap or 0))]
        return np.array(rows, np.int64).reshape(-1, 3)

    def steps_to_compute(self, boxes: Any, scores: Any, *limits: Any) -> int:
        return int(math.prod(scores) * (LOOP_STEPS + scores[-1]))

    def value_range(self, ranges: Ranges) -> Interval:
        return Interval(0, ranges.longest_axis(self.scores))
