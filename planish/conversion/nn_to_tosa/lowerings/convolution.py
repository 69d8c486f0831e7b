"""Convolutions, in floats or in bytes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from xdsl.ir import SSAValue

from planish.conversion.nn_to_tosa.builders import moves, window
from planish.conversion.nn_to_tosa.builders.tensors import (
    BYTES,
    FLOATS,
    changed_constant,
    constant,
    dtype_of,
    make,
    shape_of,
    zero_point,
)
from planish.conversion.nn_to_tosa.builders.views import moved, reshape
from planish.conversion.nn_to_tosa.integer.ops import IntegerConv, IntegerConvTranspose
from planish.conversion.nn_to_tosa.lowerings.base import TosaLowering
from planish.dialects import nn
from planish.dialects.dtypes import F32, I32
from planish.dialects.inference import facts
from planish.dialects.ops.window import WindowAxis

_POINTWISE = {"pad": [0] * 4, "stride": [1, 1], "dilation": [1, 1]}


def convolve(
    name: str,
    x: SSAValue,
    filters: SSAValue,
    bias: SSAValue | None,
    zeros: tuple[int, int],
    shape: Sequence[int],
    **steps: Any,
) -> SSAValue:
    """Builds one TOSA op, by default with a window of one element."""
    is_float = dtype_of(x).is_float
    dtype = dtype_of(x) if is_float else I32
    operands = [x, filters, bias or constant(np.zeros(shape[-1]), dtype)]
    operands += map(zero_point, map(dtype_of, (x, filters)), zeros)
    total = (F32 if is_float else I32).mlir
    return make(name, operands, dtype, shape, **(steps or _POINTWISE), acc_type=total)


def _parameters(op: Any) -> tuple[SSAValue | None, tuple[Any, Any]]:
    """Returns the bias and the zero points, with None for one that is no single constant."""
    given = (getattr(op, name, None) for name in ("x_zero_point", "weight_zero_point"))
    x, weight = (0 if zero is None else facts(zero).item for zero in given)
    bias = getattr(op, "bias", None)
    return bias and reshape(bias, shape_of(op.result)[1:2]), (x, weight)


def _share(x: SSAValue, axis: int, index: int, count: int) -> SSAValue:
    size = shape_of(x)[axis] // count
    return moves.select_ranges(x, {axis: range(index * size, (index + 1) * size)})


class _ConvolutionLowering(TosaLowering):
    dtypes = FLOATS | BYTES
    most_axes = 3

    @classmethod
    def why_unsupported(cls, op: Any) -> str | None:
        if len(op.kernel) > cls.most_axes:
            return f"TOSA has it for {cls.most_axes} spatial axes at most"
        if None in _parameters(op)[1]:
            return "TOSA needs one constant for each zero point"
        return window.why_out_of_reach(op)

    def one_group(self, op: Any, x: SSAValue, weight: SSAValue, bias: SSAValue | None) -> SSAValue:
        """Convolves the channels of one group. `x` and the result are images."""
        raise NotImplementedError

    def lower(self, op: Any) -> SSAValue:
        x, bias, count = window.as_image(op.x), _parameters(op)[0], op.group
        channels = len(shape_of(x)) - 1
        parts = []
        for index in range(count):
            own = _share(x, channels, index, count), _share(op.weight, 0, index, count)
            parts.append(self.one_group(op, *own, bias and _share(bias, 0, index, count)))
        return window.from_image(moves.concat(parts, channels), facts(op.x).rank)


class TosaConv(_ConvolutionLowering):
    roots = (nn.Conv, nn.ConvInteger, IntegerConv)

    @classmethod
    def why_unsupported(cls, op: Any) -> str | None:
        if any(axis.size + axis.after <= 0 for axis in window.fitted(op)):
            return "its windows lie in the padding alone"
        return super().why_unsupported(op) or window.why_too_dilated(window.window_axes(op))

    def lower(self, op: Any) -> SSAValue:
        filters, depth, *kernel = shape_of(op.weight)
        if depth > 1 or op.group == 1 or len(kernel) > 2:
            return super().lower(op)
        taps = moved(op.weight, 0, -1)
        taps = reshape(taps, (*(1, *kernel)[-2:], op.group, filters // op.group))
        x, bias = window.as_image(op.x), _parameters(op)[0]
        y = self._slide("depthwise_conv2d", op, x, taps, bias, filters)
        return window.from_image(y, facts(op.x).rank)

    def one_group(self, op: Any, x: SSAValue, weight: SSAValue, bias: SSAValue | None) -> SSAValue:
        name = "conv3d" if len(op.kernel) == 3 else "conv2d"
        return self._slide(name, op, x, window.as_image(weight), bias, shape_of(weight)[0])

    def _slide(
        self, name: str, op: Any, x: SSAValue, taps: SSAValue, bias: SSAValue | None, filters: int
    ) -> SSAValue:
        axes = window.image_axes(window.fitted(op))
        x, pad = window.padding(x, axes)
        dilations = [a.dilation if a.kernel > 1 else 1 for a in axes]
        steps = {"stride": [a.stride for a in axes], "dilation": dilations}
        shape = window.image_shape(op, filters)
        return convolve(name, x, taps, bias, _parameters(op)[1], shape, pad=pad, **steps)


class TosaConvTranspose(_ConvolutionLowering):
    roots = (nn.ConvTranspose, IntegerConvTranspose)
    most_axes = 2

    @classmethod
    def why_unsupported(cls, op: Any) -> str | None:
        if set(op.explicit_dilations) != {1} and facts(op.weight).weights is None:
            return "TOSA has no dilations, and the weights are not constant"
        axes = zip(window.window_axes(op), shape_of(op.result)[2:], strict=True)
        added = (a.before + size - (a.size - 1) * a.stride - a.extent for a, size in axes)
        if max(added) > window.LONGEST_WINDOW:
            return f"TOSA pads its result by {window.LONGEST_WINDOW} at most"
        return super().why_unsupported(op)

    def one_group(self, op: Any, x: SSAValue, weight: SSAValue, bias: SSAValue | None) -> SSAValue:
        """Computes the uncropped result, on which all tools agree, and then crops it."""
        axes, zeros = window.image_axes(window.window_axes(op)), _parameters(op)[1]
        taps = _dilated(window.as_image(moved(weight, 0, 1)), axes, zeros[1])
        batch, *sizes, filters = window.image_shape(op, shape_of(taps)[0])
        full = [(axis.size - 1) * axis.stride + axis.extent for axis in axes]
        ends = [axis.before + size for axis, size in zip(axes, sizes, strict=True)]
        longer = list(map(max, full, ends))
        added = [n for own, size in zip(full, longer, strict=True) for n in (0, size - own)]
        steps = {"out_pad": added, "stride": [axis.stride for axis in axes]}
        y = convolve("transpose_conv2d", x, taps, bias, zeros, (batch, *longer, filters), **steps)
        return moves.select_ranges(y, {1 + i: range(a.before, ends[i]) for i, a in enumerate(axes)})


def _dilated(taps: SSAValue, axes: Sequence[WindowAxis], zero: int) -> SSAValue:
    filters, *kernel, channels = shape_of(taps)
    if (extents := [axis.extent for axis in axes]) == kernel:
        return taps

    def spread(data: Any) -> Any:
        result = np.full((filters, *extents, channels), zero, data.dtype)
        result[:, :: axes[0].dilation, :: axes[1].dilation] = data
        return result

    return changed_constant(taps, (filters, *extents, channels), spread) or taps


RULES = (TosaConv, TosaConvTranspose)
