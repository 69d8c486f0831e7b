"""Reductions and pools."""

from functools import reduce
from typing import Any

import numpy as np

from planish.dialects import dims, nn
from planish.dialects.errors import InvalidOp
from planish.transforms.decompositions.base import Decomposition
from planish.transforms.rewrite.rule import ROUNDING, Declined, Outcome
from planish.transforms.toolkit.build import (
    Value,
    cast,
    in_32_bits,
    length,
    number,
    sliced,
    square,
    static_size,
    swapped_with_last,
    tensor,
)
from planish.transforms.toolkit.reshape import reshaped

_LONGEST_RUNNING_SUM = 1024
_MOST_FACTORS = 8


def _like(op: nn.Reduction, kind: type[nn.Reduction], x: Value) -> Value:
    return kind(x, op.axes, **op.field_values)


def _axes(op: nn.Reduction) -> tuple[int, ...]:
    if (axes := op.reduced_axes()) is None:
        raise InvalidOp("the axes are not constant")
    return axes


def _count(op: nn.Reduction) -> Value:
    """Returns how many elements each result stands for."""
    lengths = [length(op.x, axis) for axis in _axes(op)]
    return cast(reduce(nn.Multiply, lengths), tensor(op).dtype) if lengths else number(1, op)


def _as_result(op: nn.Reduction, kept: Value) -> Value:
    """Drops the reduced axes that `kept` still has, unless `op` keeps them."""
    return kept if op.keepdims or not _axes(op) else nn.Squeeze(kept, list(_axes(op)))


class ReduceMeanToSum(Decomposition):
    """reduce_mean(x) -> reduce_sum(x) / count"""

    numerics = ROUNDING
    roots = (nn.ReduceMean,)

    def decompose(self, op: nn.ReduceMean) -> Outcome:
        if tensor(op).dtype.bits < 32:
            return Declined("the sum may overflow")
        return nn.Divide(_like(op, nn.ReduceSum, op.x), _count(op))


class ReduceSumToMean(Decomposition):
    """reduce_sum(x) -> reduce_mean(x) * count"""

    numerics = ROUNDING
    roots = (nn.ReduceSum,)

    def decompose(self, op: nn.ReduceSum) -> Outcome:
        x = tensor(op.x)
        is_wide_float = x.dtype.is_float and x.dtype.bits >= 32
        if not is_wide_float or not all(dims.differ(x.dims[axis], 0) for axis in _axes(op)):
            return None
        return nn.Multiply(_like(op, nn.ReduceMean, op.x), _count(op))


class ReduceSumToProduct(Decomposition):
    """reduce_sum(x) -> x @ ones, one axis at a time; a mean takes 1 / count for 1"""

    numerics = ROUNDING
    roots = (nn.ReduceSum, nn.ReduceMean)
    penalty = 2

    def decompose(self, op: nn.Reduction) -> Outcome:
        x: Value = op.x
        if not tensor(x).dtype.is_float:
            return None
        for axis in _axes(op):
            size = static_size(x, axis)
            weight = 1 / size if size and isinstance(op, nn.ReduceMean) else 1
            total = nn.MatMul(swapped_with_last(x, axis), number(np.full((size, 1), weight), x))
            x = swapped_with_last(total, axis)
        return _as_result(op, x)


class NormToSum(Decomposition):
    """reduce_l1, reduce_l2, reduce_sum_square and reduce_log_sum -> what their names say"""

    numerics = ROUNDING
    roots = (nn.ReduceL1, nn.ReduceL2, nn.ReduceSumSquare, nn.ReduceLogSum)

    def decompose(self, op: nn.Reduction) -> Outcome:
        if isinstance(op, nn.ReduceL1 | nn.ReduceSumSquare):
            terms = nn.Abs(op.x) if isinstance(op, nn.ReduceL1) else square(op.x)
            return _like(op, nn.ReduceSum, terms)
        if not tensor(op).dtype.is_float:
            return None
        x, dtype = in_32_bits(op.x), tensor(op).dtype
        if isinstance(op, nn.ReduceL2):
            return cast(nn.Sqrt(_like(op, nn.ReduceSum, square(x))), dtype)
        return cast(nn.Log(_like(op, nn.ReduceSum, x)), dtype)


class LogSumExpToSum(Decomposition):
    """reduce_log_sum_exp(x) -> log(sum(exp(x - peak))) + peak, with a finite peak"""

    numerics = ROUNDING
    roots = (nn.ReduceLogSumExp,)

    def decompose(self, op: nn.ReduceLogSumExp) -> Outcome:
        if not tensor(op).dtype.is_float or tensor(op).dtype.bits < 32:
            return None
        largest = float(tensor(op).dtype.limits.max)
        kept: dict[str, Any] = {"noop_with_empty_axes": op.noop_with_empty_axes}
        peak = nn.Clip(nn.ReduceMax(op.x, op.axes, **kept), -largest, largest)
        total = nn.ReduceSum(nn.Exp(nn.Subtract(op.x, peak)), op.axes, **kept)
        return _as_result(op, nn.Add(nn.Log(total), peak))


class MirrorReduction(Decomposition):
    """reduce_max(x) -> -reduce_min(-x), and the reverse; arg_min(x) -> arg_max(-x) likewise"""

    numerics = ROUNDING
    roots = (nn.ReduceMax, nn.ReduceMin, nn.ArgMax, nn.ArgMin)

    def decompose(self, op: nn.Reduction | nn.ArgReduction) -> Outcome:
        if not tensor(op.x).dtype.is_float:  # the lowest integer has no negative
            return None
        if isinstance(op, nn.ArgReduction):
            search = nn.ArgMin if isinstance(op, nn.ArgMax) else nn.ArgMax
            return search(nn.Negate(op.x), **op.field_values)
        other = nn.ReduceMin if isinstance(op, nn.ReduceMax) else nn.ReduceMax
        return nn.Negate(_like(op, other, nn.Negate(op.x)))


class ReduceMaxToPool(Decomposition):
    """reduce_max(x) -> max_pool over [before, 1, axis, after], one axis at a time"""

    numerics = ROUNDING
    roots = (nn.ReduceMax,)
    penalty = 2

    def decompose(self, op: nn.ReduceMax) -> Outcome:
        x: Value = op.x
        for axis in _axes(op):
            shape, size = tensor(x).dims, static_size(x, axis)
            if not size or not tensor(x).dtype.is_float:
                return None
            outer = (shape[0], dims.product(shape[1:axis])) if axis else (1, 1)
            image = reshaped(x, (*outer, size, dims.product(shape[axis + 1 :])))
            pooled = nn.MaxPool(image, kernel_shape=(size, 1))
            x = reshaped(pooled, (*shape[:axis], 1, *shape[axis + 1 :]))
        return _as_result(op, x)


class ReduceMaxToHalves(Decomposition):
    """reduce_max(x) -> the maximum of its two halves, again and again"""

    numerics = ROUNDING
    roots = (nn.ReduceMax,)

    def decompose(self, op: nn.ReduceMax) -> Outcome:
        x: Value = op.x
        for axis in _axes(op):
            while (size := static_size(x, axis)) > 1:
                x = nn.Maximum(sliced(x, axis, 0, size - size // 2), sliced(x, axis, size // 2))
            if not size:
                return None
        return _as_result(op, x)


class CumSumToProduct(Decomposition):
    """cum_sum(x) -> x @ a triangle of ones"""

    numerics = ROUNDING
    roots = (nn.CumSum,)

    def decompose(self, op: nn.CumSum) -> Outcome:
        if tensor(op.axis).item is None:
            return Declined("the axis is not constant")
        axis = tensor(op.x).axis(tensor(op.axis).item)
        if (size := static_size(op.x, axis)) > _LONGEST_RUNNING_SUM:
            return Declined("the triangle would be large")
        triangle = np.triu(np.ones((size, size)), int(op.exclusive))
        ones = number(triangle.T if op.reverse else triangle, op)
        return swapped_with_last(nn.MatMul(swapped_with_last(op.x, axis), ones), axis)


class GlobalPoolToReduction(Decomposition):
    """global_average_pool(x) -> reduce_mean(x), and likewise the others"""

    numerics = ROUNDING
    roots = (nn.GlobalPool,)

    def decompose(self, op: nn.GlobalPool) -> Outcome:
        if not (axes := list(range(2, tensor(op.x).rank))):
            return None
        if isinstance(op, nn.GlobalLpPool):
            total = nn.ReduceSum(nn.Power(nn.Abs(in_32_bits(op.x)), op.p), axes)
            return cast(nn.Power(total, 1 / op.p), tensor(op).dtype)
        return (nn.ReduceMax if isinstance(op, nn.GlobalMaxPool) else nn.ReduceMean)(op.x, axes)


class GlobalPoolToWindow(Decomposition):
    """global_average_pool(x) -> average_pool with one window, and likewise the maximum"""

    numerics = ROUNDING
    roots = (nn.GlobalAveragePool, nn.GlobalMaxPool)

    def decompose(self, op: nn.GlobalPool) -> Outcome:
        kernel = tuple(static_size(op.x, axis) for axis in range(2, tensor(op.x).rank))
        pool = nn.MaxPool if isinstance(op, nn.GlobalMaxPool) else nn.AveragePool
        return pool(op.x, kernel_shape=kernel)


class AveragePoolToConv(Decomposition):
    """average_pool(x) -> a depthwise convolution with 1 / size"""

    numerics = ROUNDING
    roots = (nn.AveragePool,)
    penalty = 2

    def decompose(self, op: nn.AveragePool) -> Outcome:
        pads, kernel = op.explicit_pads, op.kernel_shape or ()
        if pads is None or op.ceil_mode or (any(pads) and not op.count_include_pad):
            return Declined("its windows do not all count the same number of elements")
        channels = static_size(op.x, 1)
        weight = number(np.full((channels, 1, *kernel), 1 / np.prod(kernel)), op)
        window: dict[str, Any] = {"strides": op.strides, "dilations": op.dilations, "pads": pads}
        return nn.Conv(op.x, weight, group=channels, kernel_shape=kernel, **window)


class ReduceProdToProducts(Decomposition):
    """reduce_prod(x) -> x[0] * x[1] * ..., along one short axis"""

    numerics = ROUNDING
    roots = (nn.ReduceProd,)

    def decompose(self, op: nn.ReduceProd) -> Outcome:
        if len(axes := op.reduced_axes() or ()) != 1:
            return None
        if not 0 < (count := static_size(op.x, axes[0])) <= _MOST_FACTORS:
            return None
        indices = ([index] if op.keepdims else index for index in range(count))
        factors: list[Value] = [nn.Gather(op.x, index, axis=axes[0]) for index in indices]
        return reduce(nn.Multiply, factors)
