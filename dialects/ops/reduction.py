"""Ops that combine the elements along some axes."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from xdsl.ir import SSAValue

from planish.dialects import dims
from planish.dialects.arrays import as_array
from planish.dialects.axis_maps import AxisMap
from planish.dialects.dtypes import (
    FLOAT,
    I64,
    NUMBER,
    NUMBER_OR_BOOL,
    Array,
    DType,
    dtype_of,
    widened,
)
from planish.dialects.fields import Bool, Int, Operand, indices, optional_indices
from planish.dialects.half_precision import HalfPrecision
from planish.dialects.inference import facts
from planish.dialects.interfaces import Interval, Ranges, corners, power_range, tied_operands, times
from planish.dialects.op import NnOp
from planish.dialects.ops.unspecified import LARGEST_EXACT, why_overflows, why_unordered
from planish.dialects.tensor import Tensor, unknown_shape


class Reduction(NnOp):
    """No `axes` means all of them, or none with `noop_with_empty_axes`."""

    x = Operand(NUMBER)
    axes = optional_indices()
    keepdims = Bool(True)
    noop_with_empty_axes = Bool(False)

    def reduce(self, x: Array, axes: tuple[int, ...]) -> Any:
        """The result with the reduced axes kept."""
        raise NotImplementedError

    def reduced_axes(self) -> tuple[int, ...] | None:
        """The axes, sorted and counted from the front, when they are known."""
        x = facts(self.x)
        listed = () if self.axes is None or facts(self.axes).size == 0 else facts(self.axes).ints
        return None if listed is None else tuple(sorted(x.axes(self._or_default(listed, x.rank))))

    def _or_default(self, listed: Sequence[int], rank: int) -> tuple[int, ...]:
        return tuple(listed if listed or self.noop_with_empty_axes else range(rank))

    def infer(self, x: Tensor, axes: Tensor | None) -> Tensor:
        if (reduced := self.reduced_axes()) is not None:
            return x.with_shape(_reduced_shape(x, reduced, self.keepdims))
        assert axes is not None
        return x.with_shape(unknown_shape(x.rank - (0 if self.keepdims else len(axes.entries()))))

    def compute(self, x: Array, axes: Array | None) -> Array:
        reduced = self._or_default([] if axes is None else axes.ravel().tolist(), x.ndim)
        result = as_array(self.reduce(widened(x), reduced))
        return result if self.keepdims else result.squeeze(reduced)

    def why_unspecified(self, x: Array, axes: Array | None) -> str | None:
        if not dtype_of(x).is_integer:
            return None
        # The magnitudes bound the partial results too, in whichever order they are taken.
        return why_overflows(self.compute(np.abs(x.astype(np.float64)), axes), dtype_of(x))

    def axis_map(self, axis: int, rank: int) -> AxisMap:
        reduced = self.reduced_axes()
        return None if reduced is None else _unreduced(self.x, reduced, self.keepdims, axis)


class IrrationalReduction(Reduction):
    """The reduction ends in a root or a logarithm."""

    def why_unspecified(self, x: Array, axes: Array | None) -> str | None:
        return "no rounding to an integer is laid down" if dtype_of(x).is_integer else None


def _reduced_shape(x: Tensor, axes: Sequence[int], keep: bool) -> list[dims.Dim]:
    return [1 if i in axes else size for i, size in enumerate(x.dims) if keep or i not in axes]


def _unreduced(x: SSAValue, axes: Sequence[int], keep: bool, axis: int) -> AxisMap:
    source = [i for i in range(facts(x).rank) if keep or i not in axes][axis]
    return None if source in axes else [source]


def _total(x: Array, axes: tuple[int, ...]) -> Any:
    return x.sum(axes, keepdims=True)


class ReduceSum(Reduction):
    """The sum."""

    name = "nn.reduce_sum"
    half_precision = HalfPrecision.OVERFLOWS

    def reduce(self, x: Array, axes: tuple[int, ...]) -> Any:
        return _total(x, axes)

    def value_range(self, ranges: Ranges) -> Interval:
        count, shape = ranges.most_elements(self.x), facts(self.x).shape
        if shape is not None and (axes := self.reduced_axes()) is not None:
            count = min(count, math.prod(ranges.longest(shape[axis]) for axis in axes))
        return corners(times, ranges.of(self.x), (0, count))


class ReduceMean(Reduction):
    """The average."""

    name = "nn.reduce_mean"
    half_precision = HalfPrecision.OVERFLOWS_INSIDE | HalfPrecision.KEEPS_MAGNITUDE

    def reduce(self, x: Array, axes: tuple[int, ...]) -> Any:
        return _total(x, axes) / math.prod(x.shape[axis] for axis in axes)

    def why_unspecified(self, x: Array, axes: Array | None) -> str | None:
        if not x.size:
            return "it takes the mean of nothing"
        if not dtype_of(x).is_integer:
            return None
        totals = _total(np.abs(x.astype(np.float64)), self.reduced_axes() or ())
        return why_overflows(totals, dtype_of(x))

    def value_range(self, ranges: Ranges) -> Interval:
        return ranges.of(self.x)


class ReduceProd(Reduction):
    """The product."""

    name = "nn.reduce_prod"
    half_precision = HalfPrecision.POWER

    def reduce(self, x: Array, axes: tuple[int, ...]) -> Any:
        return x.prod(axes, keepdims=True)

    def infer_contents(self, x: Tensor, axes: Tensor | None) -> Any:
        whole = x.contents is not None and self.reduced_axes() == tuple(range(x.rank))
        product = dims.product(x.entries()) if whole else None
        return None if isinstance(product, int) and abs(product) > LARGEST_EXACT else product

    def value_range(self, ranges: Ranges) -> Interval:
        return power_range(ranges.of(self.x), Interval(0, ranges.most_elements(self.x)))


class Extremum(Reduction):
    half_precision = HalfPrecision.KEEPS_MAGNITUDE
    exactly_rounded = True
    x = Operand(NUMBER_OR_BOOL)
    element_sources = tied_operands

    def why_unspecified(self, x: Array, axes: Array | None) -> str | None:
        return why_unordered(x)


class ReduceMax(Extremum):
    """The largest element."""

    name = "nn.reduce_max"

    def reduce(self, x: Array, axes: tuple[int, ...]) -> Any:
        return x.max(axes, keepdims=True, initial=dtype_of(x).extremes[0])


class ReduceMin(Extremum):
    """The smallest element."""

    name = "nn.reduce_min"

    def reduce(self, x: Array, axes: tuple[int, ...]) -> Any:
        return x.min(axes, keepdims=True, initial=dtype_of(x).extremes[1])


class ReduceL1(Reduction):
    """The sum of magnitudes."""

    name = "nn.reduce_l1"
    half_precision = HalfPrecision.OVERFLOWS

    def reduce(self, x: Array, axes: tuple[int, ...]) -> Any:
        return _total(np.abs(x), axes)


class ReduceL2(IrrationalReduction):
    """The root of the sum of squares."""

    name = "nn.reduce_l2"
    half_precision = HalfPrecision.OVERFLOWS_INSIDE | HalfPrecision.KEEPS_MAGNITUDE

    def reduce(self, x: Array, axes: tuple[int, ...]) -> Any:
        return np.sqrt(_total(x * x, axes))


class ReduceSumSquare(Reduction):
    """The sum of squares."""

    name = "nn.reduce_sum_square"
    half_precision = HalfPrecision.POWER

    def reduce(self, x: Array, axes: tuple[int, ...]) -> Any:
        return _total(x * x, axes)


class ReduceLogSum(IrrationalReduction):
    """The logarithm of the sum."""

    name = "nn.reduce_log_sum"
    half_precision = HalfPrecision.OVERFLOWS_INSIDE | HalfPrecision.KEEPS_MAGNITUDE

    def reduce(self, x: Array, axes: tuple[int, ...]) -> Any:
        return np.log(_total(x, axes))


class ReduceLogSumExp(IrrationalReduction):
    """The logarithm of the sum of exponentials."""

    name = "nn.reduce_log_sum_exp"
    half_precision = HalfPrecision.OVERFLOWS_INSIDE | HalfPrecision.KEEPS_MAGNITUDE

    def reduce(self, x: Array, axes: tuple[int, ...]) -> Any:
        peak = x.max(axes, keepdims=True, initial=dtype_of(x).extremes[0])
        peak = np.where(np.isfinite(peak), peak, 0)
        return np.log(_total(np.exp(x - peak), axes)) + peak


class ArgReduction(NnOp):
    half_precision = HalfPrecision.SAFE
    exactly_rounded = True
    x = Operand(NUMBER)
    axis = Int(0)
    keepdims = Bool(True)
    select_last_index = Bool(False)
    find: ClassVar[Any]

    def result_dtypes(self, tied: DType) -> Sequence[DType]:
        return (I64,)

    def infer(self, x: Tensor) -> Tensor:
        return Tensor(I64, tuple(_reduced_shape(x, [x.axis(self.axis)], self.keepdims)))

    def compute(self, x: Array) -> Any:
        if not self.select_last_index:
            return self.find(x, self.axis, keepdims=self.keepdims)
        from_end = self.find(np.flip(x, self.axis), self.axis, keepdims=self.keepdims)
        return x.shape[self.axis] - 1 - from_end

    def why_unspecified(self, x: Array) -> str | None:
        return why_unordered(x)

    def value_range(self, ranges: Ranges) -> Interval:
        return Interval(0, ranges.longest_axis(self.x))

    def axis_map(self, axis: int, rank: int) -> AxisMap:
        return _unreduced(self.x, facts(self.x).axes([self.axis]), self.keepdims, axis)


class ArgMax(ArgReduction):
    """The index of the largest element along `axis`."""

    name = "nn.arg_max"
    find = staticmethod(np.argmax)


class ArgMin(ArgReduction):
    """The index of the smallest element along `axis`."""

    name = "nn.arg_min"
    find = staticmethod(np.argmin)


class Accumulation(NnOp):
    half_precision = HalfPrecision.OVERFLOWS
    combine: ClassVar[np.ufunc]
    x = Operand(NUMBER)
    axis = indices()
    exclusive = Bool(False)
    reverse = Bool(False)

    def infer(self, x: Tensor, axis: Tensor) -> Tensor:
        x.axes(axis.ints or ())
        return x

    def compute(self, x: Array, axis: Array) -> Array:
        direction = -1 if self.reverse else 1
        rows = np.moveaxis(widened(x), axis.item(), 0)[::direction]
        if self.exclusive:
            rows = np.concatenate([np.full_like(rows[:1], self.combine.identity), rows[:-1]])
        return np.moveaxis(self.combine.accumulate(rows)[::direction], 0, axis.item())

    def axis_map(self, axis: int, rank: int) -> AxisMap:
        along = facts(self.axis).item
        return [axis] if along is not None and axis != along % rank else None


class CumSum(Accumulation):
    """The running sum along `axis`; with `exclusive`, of the elements before each one."""

    name = "nn.cum_sum"
    combine = np.add

    def value_range(self, ranges: Ranges) -> Interval:
        return corners(times, ranges.of(self.x), (0, ranges.longest_axis(self.x)))


class CumProd(Accumulation):
    """The running product along `axis`; with `exclusive`, of the elements before each one."""

    name = "nn.cum_prod"
    half_precision = HalfPrecision.POWER
    combine = np.multiply


class LogCumSumExp(NnOp):
    """The logarithm of the running sum of exponentials along `axis`."""

    name = "nn.log_cum_sum_exp"
    half_precision = HalfPrecision.OVERFLOWS_INSIDE | HalfPrecision.KEEPS_MAGNITUDE
    x = Operand(FLOAT)
    axis = Int(0)

    def infer(self, x: Tensor) -> Tensor:
        x.axis(self.axis)
        return x

    def compute(self, x: Array) -> Array:
        return np.logaddexp.accumulate(widened(x), self.axis)
