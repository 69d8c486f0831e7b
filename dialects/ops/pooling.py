"""Ops that combine the elements of each window, channel by channel."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
from xdsl.ir import SSAValue

from planish.dialects import dims
from planish.dialects.arrays import as_array
from planish.dialects.axis_maps import AxisMap, batch_first
from planish.dialects.dtypes import FLOAT, I64, NUMBER, Array, DType, dtype_of, widened
from planish.dialects.errors import require
from planish.dialects.fields import Bool, Int, Operand
from planish.dialects.half_precision import HalfPrecision
from planish.dialects.inference import facts
from planish.dialects.interfaces import Interval, Ranges
from planish.dialects.op import NnOp
from planish.dialects.ops.unspecified import why_not_finite
from planish.dialects.ops.window import Window, WindowAxis
from planish.dialects.tensor import Tensor


class Pool(Window):
    """With `ceil_mode` a last window may reach past the padding, if it starts before it.

    `disputed_ceil` marks an op from before opset 22. That standard also keeps a window that starts
    in the padding, and ONNX Runtime does not.
    """

    x = Operand(FLOAT)
    ceil_mode = Bool(False)
    disputed_ceil = Bool(False)

    def may_start_in_padding(self, axis: WindowAxis) -> bool:
        """Whether `ceil_mode` may drop a last window along `axis`, since it starts after `x`."""
        if not self.ceil_mode or self.pads_to_same or axis.after + axis.stride <= axis.extent:
            return False
        return not dims.at_most(
            -(-axis.slack // axis.stride) * axis.stride + 1, axis.size + axis.before
        )

    @property
    def axes(self) -> list[WindowAxis]:
        return self.window_axes(facts(self.x).dims_of_rank(2 + len(self.kernel))[2:], self.kernel)

    @property
    def runtimes_differ(self) -> bool:
        """ONNX Runtime ignores dilations in `auto_pad`, and crops where windows leave gaps."""
        if self.disputed_ceil and any(map(self.may_start_in_padding, self.axes)):
            return True
        moves = zip(self.kernel, self.explicit_strides, self.explicit_dilations, strict=True)
        return self.pads_to_same and any(
            not dims.at_most(stride, size) or (dilation > 1 and size != 1)
            for size, stride, dilation in moves
        )

    def output_sizes(self, axes: list[WindowAxis]) -> list[Any]:
        if self.pads_to_same or not self.ceil_mode:
            return super().output_sizes(axes)
        reach = (dims.minimum(a.slack + a.stride, a.size + a.before) - 1 for a in axes)
        return [last // axis.stride + 1 for last, axis in zip(reach, axes, strict=True)]

    def inferred_sizes(self, axes: list[WindowAxis]) -> list[Any]:
        pairs = zip(self.output_sizes(axes), axes, strict=True)
        return [dims.unknown() if self._is_disputed(axis) else size for size, axis in pairs]

    def _is_disputed(self, axis: WindowAxis) -> bool:
        """Whether ONNX Runtime and the standard may give different sizes."""
        if self.pads_to_same:
            return axis.dilation > 1 and axis.kernel > 1
        if self.disputed_ceil and self.may_start_in_padding(axis):
            return True
        if self.ceil_mode or axis.stride == 1:
            return self.auto_pad == "VALID" and axis.stride > 1
        # The runtime keeps a window that is longer than the input. It refuses an empty axis.
        shortest = replace(axis, size=dims.maximum(axis.size, 1))
        return not dims.at_most(0, shortest.slack)

    def infer(self, x: Tensor) -> Tensor | Sequence[Tensor]:
        batch, channels, *sizes = x.dims_of_rank(2 + len(self.kernel))
        axes = self.window_axes(tuple(sizes), self.kernel)
        return x.with_shape((batch, channels, *self.inferred_sizes(axes)))

    def taps(self, x: Array, fill: Any) -> list[Array]:
        """For each place in the kernel, the element there in every window."""
        axes = self.window_axes(x.shape[2:], self.kernel)
        windows = self.windows(
            x, list(map(_without_idle_taps, axes, self.output_sizes(axes))), fill
        )
        return [windows[..., *tap] for tap in np.ndindex(windows.shape[x.ndim :])]


def _without_idle_taps(axis: WindowAxis, windows: int) -> WindowAxis:
    """Some models pool globally with one window that is far longer than the input."""
    reach = axis.before + axis.size
    if windows != 1 or axis.dilation > 1 or not 0 < reach < axis.kernel:
        return axis
    return replace(axis, kernel=reach, stride=reach, after=0)


class MaxPool(Pool):
    """The largest element of each window.

    The optional second result is its index in the flattened `x`; `storage_order` counts the
    spatial axes in column-major order.
    """

    name = "nn.max_pool"
    half_precision = HalfPrecision.KEEPS_MAGNITUDE
    exactly_rounded = True
    x = Operand(NUMBER)
    storage_order = Bool(False)

    def result_dtypes(self, tied: DType) -> Sequence[DType]:
        return tied, I64

    def infer(self, x: Tensor) -> Sequence[Tensor]:
        largest = super().infer(x)
        assert isinstance(largest, Tensor)
        return largest, largest.with_dtype(I64)

    def compute(self, x: Array) -> Any:
        taps = self.taps(widened(x), dtype_of(x).extremes[0])
        largest = reduce(np.maximum, taps)
        if self.result_count == 1:
            return largest
        places = np.arange(x.size).reshape(x.shape)
        if self.storage_order:
            flipped = places.reshape(*x.shape[:2], *x.shape[:1:-1])
            places = flipped.transpose(0, 1, *range(x.ndim - 1, 1, -1))
        index = np.full(largest.shape, -1)
        for tap, place in zip(taps, self.taps(places, -1), strict=True):
            index = np.where((index < 0) & ((tap == largest) | (tap != tap)), place, index)
        return largest, index

    def why_unspecified(self, x: Array) -> str | None:
        """ONNX Runtime starts each window at the lowest finite number, and skips NaN."""
        is_covered = reduce(np.logical_or, self.taps(np.ones(x.shape, bool), False))
        return why_not_finite(x) if is_covered.all() else "a window holds only padding"

    def element_sources(self) -> Sequence[SSAValue | float] | None:
        return (self.x,) if self.result_count == 1 else None

    def value_range(self, ranges: Ranges) -> list[Interval]:
        last = min(ranges.most_elements(self.x), dims.LARGEST_SIZE)
        return [ranges.of(self.x), Interval(0, last)]

    def sample_map(self, result: SSAValue, axis: int) -> AxisMap:
        """Claims nothing of the indices, which count through the whole batch."""
        return super().sample_map(result, axis) if result is self.result else None


class AveragePool(Pool):
    """The average of each window. With `count_include_pad`, the padding counts as zeros."""

    name = "nn.average_pool"
    half_precision = HalfPrecision.KEEPS_MAGNITUDE
    count_include_pad = Bool(False)

    def compute(self, x: Array) -> Array:
        total: Array = reduce(np.add, self.taps(widened(x), 0))
        return as_array(total / self.counts(x.shape, self.count_include_pad).astype(total.dtype))

    def counts(self, shape: Sequence[int], with_padding: bool) -> Array:
        """How many elements each window covers, in an input of this shape."""

        def along(axis: WindowAxis, windows: int) -> Array:
            starts = np.arange(windows)[:, None] * axis.stride - axis.before
            places = starts + np.arange(axis.kernel) * axis.dilation
            if with_padding:
                return np.asarray((places < axis.size + axis.after).sum(1))
            return np.asarray(((places >= 0) & (places < axis.size)).sum(1))

        axes = self.window_axes(tuple(shape[2:]), self.kernel)
        return np.asarray(reduce(np.multiply.outer, map(along, axes, self.output_sizes(axes))))


class LpPool(Pool):
    """The `p`-norm of each window."""

    name = "nn.lp_pool"
    half_precision = HalfPrecision.OVERFLOWS_INSIDE | HalfPrecision.KEEPS_MAGNITUDE
    p = Int(2)

    def compute(self, x: Array) -> Array:
        return as_array(sum(self.taps(np.abs(widened(x)) ** self.p, 0)) ** (1 / self.p))


class GlobalPool(NnOp):
    x = Operand(FLOAT)
    sample_map = batch_first("x")

    def infer(self, x: Tensor) -> Tensor:
        require(x.rank >= 2, f"{x} needs a batch and a channel axis")
        return x.with_shape((*x.dims[:2], *[1] * (x.rank - 2)))


def spatial_axes(x: Array) -> tuple[int, ...]:
    return tuple(range(2, x.ndim))


class GlobalAveragePool(GlobalPool):
    """The average over all the spatial axes."""

    name = "nn.global_average_pool"
    half_precision = HalfPrecision.KEEPS_MAGNITUDE

    def compute(self, x: Array) -> Any:
        return widened(x).sum(spatial_axes(x), keepdims=True) / math.prod(x.shape[2:])


class GlobalMaxPool(GlobalPool):
    """The largest element over all the spatial axes."""

    name = "nn.global_max_pool"
    half_precision = HalfPrecision.KEEPS_MAGNITUDE
    exactly_rounded = True

    def compute(self, x: Array) -> Any:
        return widened(x).max(spatial_axes(x), keepdims=True, initial=-np.inf)

    def why_unspecified(self, x: Array) -> str | None:
        return why_not_finite(x) if x.size else "it takes the maximum of nothing"


class GlobalLpPool(GlobalPool):
    """The `p`-norm over all the spatial axes."""

    name = "nn.global_lp_pool"
    half_precision = HalfPrecision.OVERFLOWS_INSIDE | HalfPrecision.KEEPS_MAGNITUDE
    p = Int(2)

    def compute(self, x: Array) -> Any:
        return (np.abs(widened(x)) ** self.p).sum(spatial_axes(x), keepdims=True) ** (1 / self.p)
