"""Convolutions."""

import math
from typing import Any

import numpy as np

from planish.dialects import dims
from planish.dialects.axis_maps import AxisMap
from planish.dialects.dims import Shape
from planish.dialects.dtypes import FLOAT, Array, widened
from planish.dialects.errors import require
from planish.dialects.fields import Int, Ints, Operand, OptionalOperand
from planish.dialects.half_precision import HalfPrecision
from planish.dialects.inference import facts
from planish.dialects.ops.products import blas_ready
from planish.dialects.ops.window import Window, WindowAxis, per_axis
from planish.dialects.tensor import Tensor, agreed, extent


class Convolution(Window):
    """Each of `group` sets of filters sees its own share of the channels."""

    half_precision = HalfPrecision.LAYER | HalfPrecision.KEEPS_MAGNITUDE
    group = Int(1)

    @property
    def kernel(self) -> Shape:
        return self.kernel_shape or self.weight_shape[2:]

    @property
    def weight_shape(self) -> Shape:
        weight = next(slot.index for slot in self.slots if slot.name == "weight")
        return facts(self.operands[weight]).dims

    def multiply_adds(self) -> dims.Dim:
        """Each element of the result meets one filter, on the padding too."""
        return dims.product((*facts(self.result).dims, *self.weight_shape[1:]))

    def output_shape_for(self, x: Tensor, weight: Tensor, bias: Tensor | None) -> Shape:
        require(self.group >= 1, "'group' must be at least 1")
        rank = 2 + len(self.kernel)
        batch, channels, *sizes = x.dims_of_rank(rank)
        first, second, *kernel = weight.dims_of_rank(rank)
        for pair in zip(kernel, self.kernel, strict=True):
            agreed(*pair, "the kernel sizes of 'weight' and 'kernel_shape'")
        require(not dims.differ(first % self.group, 0), f"'group' does not divide {first}")
        taken, given = self.channel_counts(first, second)
        agreed(channels, taken, "the channels of 'x' and 'weight'")
        if bias is not None and bias.shape is not None:
            agreed(bias.size, given, "the size of 'bias' and the number of filters")
        axes = self.window_axes(tuple(sizes), self.kernel)
        return batch, given, *self.inferred_sizes(axes)

    def channel_counts(self, first: dims.Dim, second: dims.Dim) -> Shape:
        """The channels of the input and of the result, from the first two sizes of the weight."""
        return second * self.group, first

    def convolve(self, x: Array, weight: Array) -> Array:
        """One matrix product for each group, of its filters with a column for each window."""
        rank, depth = x.ndim - 2, math.prod(weight.shape[1:])
        windows = self.windows(x, self.window_axes(x.shape[2:], weight.shape[2:]), 0)
        sizes = windows.shape[2 : 2 + rank]
        columns = np.moveaxis(windows, range(-rank, 0), range(2, 2 + rank))
        columns = columns.reshape(len(x), self.group, depth, math.prod(sizes))
        filters = weight.reshape(self.group, len(weight) // self.group, depth)
        product: Array = blas_ready(filters) @ np.ascontiguousarray(columns, like=columns)
        return product.reshape(len(x), len(weight), *sizes)


def per_channel(values: Array, rank: int) -> Array:
    """One value for each channel, shaped to broadcast with a tensor of that rank."""
    return widened(values).reshape(-1, *[1] * (rank - 2))


class Conv(Convolution):
    """`x` correlated with each filter of `weight`: [filters, channels / group, *kernel]."""

    name = "nn.conv"
    x = Operand(FLOAT)
    weight = Operand(FLOAT)
    bias = OptionalOperand(FLOAT)

    def infer(self, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        return x.with_shape(self.output_shape_for(x, weight, bias))

    def compute(self, x: Array, weight: Array, bias: Array | None) -> Array:
        result = self.convolve(widened(x), weight)
        return result if bias is None else result + per_channel(bias, x.ndim)

    def axis_map(self, axis: int, rank: int) -> AxisMap:
        """Follows the batch, and a spatial axis along which the convolution is pointwise."""
        if axis < 2:
            return [0] if axis == 0 else None
        pads, spatial = self.explicit_pads, axis - 2
        if pads is None or any(pads[spatial :: len(self.kernel)]):
            return None
        return [axis] if self.kernel[spatial] == self.explicit_strides[spatial] == 1 else None


class ConvTranspose(Convolution):
    """The adjoint of a convolution, with `weight` as [channels, filters / group, *kernel].

    `output_padding` lengthens the result, and `pads` crop it; `output_shape` implies the pads.
    """

    name = "nn.conv_transpose"
    x = Operand(FLOAT)
    weight = Operand(FLOAT)
    bias = OptionalOperand(FLOAT)
    output_padding = Ints().optional()
    output_shape = Ints().optional()

    def channel_counts(self, first: dims.Dim, second: dims.Dim) -> Shape:
        return first, second * self.group

    def multiply_adds(self) -> dims.Dim:
        return dims.product((*facts(self.x).dims, *self.weight_shape[1:]))

    def _uncropped(self, axes: list[WindowAxis]) -> list[Any]:
        extra = per_axis("output_padding", self.output_padding, len(axes), least=0)
        return [(a.size - 1) * a.stride + a.extent + e for a, e in zip(axes, extra, strict=True)]

    def with_auto_pad(self, axes: list[WindowAxis]) -> list[WindowAxis]:
        if self.output_shape:
            wanted = per_axis("output_shape", self.output_shape, len(axes), least=0)
        elif self.pads_to_same:
            wanted = tuple(axis.size * axis.stride for axis in axes)
        else:
            return axes
        return [
            axis.padded_by(dims.maximum(full - size, 0), self.auto_pad == "SAME_UPPER")
            for axis, full, size in zip(axes, self._uncropped(axes), wanted, strict=True)
        ]

    @property
    def explicit_pads(self) -> tuple[int, ...] | None:
        """The equivalent `pads`, or None, as where `output_shape` lengthens the result."""
        axes = self.window_axes(facts(self.x).dims_of_rank(2 + len(self.kernel))[2:], self.kernel)
        return super().explicit_pads if self.inferred_sizes(axes) == self._cropped(axes) else None

    def _cropped(self, axes: list[WindowAxis]) -> list[Any]:
        return [n - a.before - a.after for a, n in zip(axes, self._uncropped(axes), strict=True)]

    def output_sizes(self, axes: list[WindowAxis]) -> list[Any]:
        return list(self.output_shape or self._cropped(axes))

    def infer(self, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        return x.with_shape(self.output_shape_for(x, weight, bias))

    def inferred_sizes(self, axes: list[WindowAxis]) -> list[Any]:
        sizes = self.output_sizes(axes)
        if self.pads_to_same and not self.output_shape:
            # With gaps between the windows, ONNX Runtime gives less than the stated size.
            pairs = zip(sizes, axes, strict=True)
            return [n if n == axis.size * axis.stride else dims.unknown() for n, axis in pairs]
        return sizes

    def steps_to_compute(self, x: Any, *others: Any, **_: Any) -> int:
        weight = others[0]
        full = extent(self._uncropped(self.window_axes(x[2:], weight[2:])))
        each = full + extent((*x[2:], *weight[2:]))
        return extent((x[0], self.group, weight[1])) * each + super().steps_to_compute(x, *others)

    def compute(self, x: Array, weight: Array, bias: Array | None) -> Array:
        axes = self.window_axes(x.shape[2:], weight.shape[2:])
        sizes, depth = self.output_sizes(axes), len(weight) // self.group
        filters = blas_ready(weight).reshape(self.group, depth, math.prod(weight.shape[1:]))
        rows = blas_ready(x).reshape(len(x), self.group, depth, math.prod(x.shape[2:]))
        shape = (len(x), self.group * weight.shape[1])
        taps = (filters.swapaxes(1, 2) @ rows).reshape(*shape, *weight.shape[2:], *x.shape[2:])
        full = np.zeros((*shape, *map(max, self._uncropped(axes), sizes)), taps.dtype, like=taps)
        for tap in np.ndindex(weight.shape[2:]):
            reached = (
                slice(k * a.dilation, k * a.dilation + a.size * a.stride, a.stride)
                for k, a in zip(tap, axes, strict=True)
            )
            full[:, :, *reached] += taps[:, :, *tap]
        result = full[
            :, :, *(slice(a.before, a.before + n) for a, n in zip(axes, sizes, strict=True))
        ]
        return result if bias is None else result + per_channel(bias, x.ndim)
