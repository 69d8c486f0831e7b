"""Ops that rescale elements by statistics of their neighbours."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from xdsl.ir import SSAValue

from planish.dialects import dims
from planish.dialects.arrays import as_array
from planish.dialects.axis_maps import (
    AxisMap,
    along_axis,
    batch_first,
    if_size_is_kept,
    on_trailing_axes,
)
from planish.dialects.dtypes import F32, FLOAT, Array, DType, widened
from planish.dialects.errors import require
from planish.dialects.fields import ElementType, Float, Int, Ints, Operand, OptionalOperand
from planish.dialects.half_precision import HalfPrecision
from planish.dialects.inference import facts
from planish.dialects.op import LOOP_STEPS, NnOp
from planish.dialects.ops.convolution import per_channel
from planish.dialects.ops.pooling import spatial_axes
from planish.dialects.tensor import Tensor, agreed, require_broadcasts_to


def average(x: Array, axes: tuple[int, ...]) -> Array:
    return as_array(x.sum(axes, keepdims=True) / math.prod(x.shape[axis] for axis in axes))


def standardized(x: Array, axes: tuple[int, ...], epsilon: float) -> tuple[Array, Array, Array]:
    """`x` with mean 0 and variance 1 along `axes`; its mean; and the inverse of its deviation."""
    x = widened(x)
    mean = average(x, axes)
    centred = x - mean
    deviation = np.sqrt(average(centred * centred, axes) + epsilon)
    return centred / deviation, mean, 1 / deviation


class ChannelNormalization(NnOp):
    """The operands after `x` hold one value for each channel, which is axis 1 of `x`."""

    half_precision = HalfPrecision.LAYER
    x = Operand(FLOAT)
    scale = Operand(FLOAT)
    bias = Operand(FLOAT)
    epsilon = Float(1e-5)

    def infer(self, x: Tensor, *parameters: Tensor) -> Tensor:
        require(x.rank >= 1, "'x' needs a batch axis")
        channels = x.dims[1] if x.rank > 1 else 1
        for slot, tensor in zip(self.slots[1:], parameters, strict=True):
            agreed(tensor.dims_of_rank(1)[0], channels, f"the sizes of '{slot.name}' and axis 1")
        return x


def _affine(x: Array, scale: Array, bias: Array) -> Array:
    return as_array(x * per_channel(scale, x.ndim) + per_channel(bias, x.ndim))


class BatchNormalization(ChannelNormalization):
    """`(x - mean) / sqrt(variance + epsilon) * scale + bias`. `momentum` has no effect."""

    name = "nn.batch_normalization"
    scale = Operand(FLOAT, tied=False)
    bias = Operand(FLOAT, tied=False)
    mean = Operand(FLOAT, tied=False)
    variance = Operand(FLOAT, tied=False)
    momentum = Float(0.9)

    def compute(self, x: Array, scale: Array, bias: Array, mean: Array, variance: Array) -> Array:
        factor = widened(scale) / np.sqrt(widened(variance) + self.epsilon)
        return _affine(widened(x) - per_channel(mean, x.ndim), factor, bias)

    def axis_map(self, axis: int, rank: int) -> AxisMap:
        return [axis] if axis != 1 else None


class InstanceNormalization(ChannelNormalization):
    """Each channel of each sample with mean 0 and variance 1, times `scale`, plus `bias`."""

    name = "nn.instance_normalization"
    sample_map = batch_first("x")

    def compute(self, x: Array, scale: Array, bias: Array) -> Array:
        return _affine(standardized(x, spatial_axes(x), self.epsilon)[0], scale, bias)


class GroupNormalization(ChannelNormalization):
    """Each group of channels of each sample with mean 0 and variance 1, then scaled by channel."""

    name = "nn.group_normalization"
    num_groups = Int()
    stash_type = ElementType(F32)
    sample_map = batch_first("x")

    def infer(self, x: Tensor, *parameters: Tensor) -> Tensor:
        require(self.num_groups >= 1, "'num_groups' must be at least 1")
        rest = x.dims[x.axis(1)] % self.num_groups
        require(not dims.differ(rest, 0), f"'num_groups' does not divide the channels of {x}")
        return super().infer(x, *parameters)

    def compute(self, x: Array, scale: Array, bias: Array) -> Array:
        groups = x.reshape(len(x), self.num_groups, math.prod(x.shape[1:]) // self.num_groups)
        return _affine(standardized(groups, (2,), self.epsilon)[0].reshape(x.shape), scale, bias)


class TrailingNormalization(NnOp):
    """Works on the axes from `axis` on, in at least the precision of `stash_type`."""

    half_precision = HalfPrecision.LAYER
    x = Operand(FLOAT)
    scale = Operand(FLOAT)
    axis = Int(-1)
    epsilon = Float(1e-5)
    stash_type = ElementType(F32)
    axis_map = on_trailing_axes

    def normalized_axes(self, rank: int) -> tuple[int, ...]:
        return tuple(range(rank)[self.axis :])


class LayerNormalization(TrailingNormalization):
    """`x` with mean 0 and variance 1 over the axes from `axis` on, times `scale`, plus `bias`.

    The optional results are the mean and the inverse of the standard deviation.
    """

    name = "nn.layer_normalization"
    bias = OptionalOperand(FLOAT)

    def result_dtypes(self, tied: DType) -> Sequence[DType]:
        return tied, self.stash_type

    def infer(self, x: Tensor, scale: Tensor, bias: Tensor | None) -> Sequence[Tensor]:
        axis = x.axis(self.axis)
        require_broadcasts_to(scale, x.dims)
        require_broadcasts_to(bias, x.dims)
        statistic = Tensor(self.stash_type, (*x.dims[:axis], *[1] * (x.rank - axis)))
        return x, statistic, statistic

    def compute(self, x: Array, scale: Array, bias: Array | None) -> tuple[Array, ...]:
        standard, *statistics = standardized(x, self.normalized_axes(x.ndim), self.epsilon)
        result = standard * widened(scale)
        return result if bias is None else result + widened(bias), *statistics


class RMSNormalization(TrailingNormalization):
    """`x / sqrt(mean(x * x) + epsilon) * scale`, with the mean over the axes from `axis` on."""

    name = "nn.rms_normalization"
    scale = Operand(FLOAT, tied=False)

    def result_dtypes(self, tied: DType) -> Sequence[DType]:
        return (facts(self.scale).dtype,)

    def infer(self, x: Tensor, scale: Tensor) -> Tensor:
        x.axis(self.axis)
        require_broadcasts_to(scale, x.dims)
        return x.with_dtype(scale.dtype)

    def compute(self, x: Array, scale: Array) -> Any:
        x = widened(x)
        root = np.sqrt(average(x * x, self.normalized_axes(x.ndim)) + self.epsilon)
        return x / root * widened(scale)


class LRN(NnOp):
    """`x / (bias + alpha * mean(x * x)) ^ beta`, with the mean over `size` adjacent channels."""

    name = "nn.lrn"
    half_precision = HalfPrecision.OVERFLOWS_INSIDE
    x = Operand(FLOAT)
    size = Int()
    alpha = Float(1e-4)
    beta = Float(0.75)
    bias = Float(1.0)
    sample_map = batch_first("x")

    def infer(self, x: Tensor) -> Tensor:
        require(self.size >= 1, "'size' must be at least 1")
        x.axis(1)
        return x

    def steps_to_compute(self, *shapes: Any, **_: Any) -> int:
        return self.size * (super().steps_to_compute(*shapes) + LOOP_STEPS)

    def compute(self, x: Array) -> Any:
        x = widened(x)
        around = ((self.size - 1) // 2, self.size // 2)
        squares = np.pad(x * x, [(0, 0), around, *[(0, 0)] * (x.ndim - 2)])
        total = sum(squares[:, start : start + x.shape[1]] for start in range(self.size))
        return x / (self.bias + self.alpha / self.size * total) ** self.beta


class LpNormalization(NnOp):
    """`x` over its `p`-norm along `axis`, or 0 where the norm is 0."""

    name = "nn.lp_normalization"
    half_precision = HalfPrecision.OVERFLOWS_INSIDE
    x = Operand(FLOAT)
    axis = Int(-1)
    p = Int(2)
    axis_map = along_axis

    def infer(self, x: Tensor) -> Tensor:
        require(self.p in (1, 2), "'p' must be 1 or 2")
        x.axis(self.axis)
        return x

    def compute(self, x: Array) -> Array:
        norm = np.linalg.norm(widened(x), self.p, self.axis, keepdims=True)
        return np.where(norm == 0, 0, widened(x) / norm)


class MeanVarianceNormalization(NnOp):
    """`(x - mean) / (sqrt(variance) + epsilon)` over `axes`, or over all if it is empty."""

    name = "nn.mean_variance_normalization"
    half_precision = HalfPrecision.OVERFLOWS_INSIDE
    x = Operand(FLOAT)
    axes = Ints((0, 2, 3))
    epsilon = Float(1e-9)

    def infer(self, x: Tensor) -> Tensor:
        x.axes(self.axes)
        return x

    def compute(self, x: Array) -> Any:
        axes = self.axes or tuple(range(x.ndim))
        centred = widened(x) - average(widened(x), axes)
        return centred / (np.sqrt(average(centred * centred, axes)) + self.epsilon)

    def sample_map(self, result: SSAValue, axis: int) -> AxisMap:
        is_averaged = not self.axes or axis in facts(self.x).axes(self.axes)
        return None if is_averaged else if_size_is_kept(self, result, axis)
