"""Lowers convolutions to linalg's named ones."""

from dataclasses import replace
from functools import reduce

import numpy as np
from xdsl.ir import SSAValue

from planish.conversion.nn_to_linalg import generics, sizes, values, views, window
from planish.conversion.nn_to_linalg.base import LinalgLowering
from planish.conversion.nn_to_linalg.scalars import Scalar, number, summed_in, wide
from planish.dialects import nn, upstream
from planish.dialects.dims import Shape
from planish.dialects.inference import facts
from planish.dialects.ops.window import WindowAxis

_LANES = 8


class LowerConv(LinalgLowering):
    roots = (nn.Conv,)

    def lower(self, op: nn.Conv) -> SSAValue:
        x, weight = _operands(op)
        axes = op.window_axes(sizes.shape(x)[2:], sizes.shape(weight)[2:])
        return _finished(op, convolve(x, weight, op.group, axes, tuple(op.output_sizes(axes))))


class LowerConvTranspose(LinalgLowering):
    """Lowers to a convolution, with the kernel reversed, of the input spread out by the strides."""

    roots = (nn.ConvTranspose,)

    def lower(self, op: nn.ConvTranspose) -> SSAValue:
        x, weight = _operands(op)
        batch, channels, *space = sizes.shape(x)
        axes = op.window_axes(tuple(space), sizes.shape(weight)[2:])
        counts = tuple(op.output_sizes(axes))
        spread = [(axis.size - 1) * axis.stride + 1 for axis in axes]
        if spread != space:
            x = _spread(x, [axis.stride for axis in axes], (batch, channels, *spread))
        plain = [
            replace(a, stride=1, before=a.extent - 1 - a.before, after=count - size + a.before)
            for a, size, count in zip(axes, spread, counts, strict=True)
        ]
        return _finished(op, convolve(x, _adjoint(weight, op.group), op.group, plain, counts))


def _spread(x: SSAValue, strides: list[int], shape: Shape) -> SSAValue:
    """Puts zeros between the elements. IREE gets a strided `tensor.insert_slice` wrong."""

    def element(place: list[Scalar]) -> Scalar:
        moves = list(zip(place[2:], strides, strict=True))
        is_kept = reduce(Scalar.__and__, (at.remainder(step).equals(0) for at, step in moves))
        source = [*place[:2], *(at / step for at, step in moves)]
        return is_kept.select(values.extract(x, source), 0)

    return generics.generate(facts(x).dtype, shape, element)


def _operands(op: nn.Conv | nn.ConvTranspose) -> list[SSAValue]:
    return [generics.converted(x, wide(facts(x).dtype)) for x in (op.x, op.weight)]


def _finished(op: nn.Conv | nn.ConvTranspose, result: SSAValue) -> SSAValue:
    dtype, shape = facts(op.result).dtype, sizes.shape(result)
    if op.bias is None:
        return generics.converted(result, dtype)
    bias = views.reshape(op.bias, (shape[1], *(1,) * (len(shape) - 2)))
    return generics.elementwise(dtype, lambda a, b: a + b.widened(), result, bias, shape=shape)


def _adjoint(weight: SSAValue, group: int) -> SSAValue:
    """Turns [channels, filters / group, *kernel] into [filters, channels / group, *reversed]."""
    channels, filters, *kernel = sizes.shape(weight)
    grouped = views.reshape(_reversed(weight), (group, channels // group, filters, *kernel))
    swapped = views.transpose(grouped, [0, 2, 1, *range(3, 3 + len(kernel))])
    return views.reshape(swapped, (group * filters, channels // group, *kernel))


def _reversed(weight: SSAValue) -> SSAValue:
    shape = sizes.shape(weight)
    spatial = tuple(range(2, len(shape)))
    folded = values.changed_constant(weight, shape, lambda data: np.flip(data, spatial))
    return folded or generics.reindexed(
        weight, shape, lambda axis, at: at if axis < 2 else sizes.index(shape[axis] - 1) - at
    )


def convolve(
    x: SSAValue, weight: SSAValue, group: int, axes: list[WindowAxis], counts: Shape
) -> SSAValue:
    """Builds a convolution whose result has the spatial sizes `counts`."""
    filters, depth = sizes.shape(weight)[:2]
    shape = (sizes.shape(x)[0], filters, *counts)
    if group == 1:
        return _dense(x, weight, axes, shape)
    if depth == 1 and filters == group:
        return _depthwise(x, weight, axes, shape)
    return _grouped(window.padded(x, axes, 0), weight, group, axes, shape)


def _dense(x: SSAValue, weight: SSAValue, axes: list[WindowAxis], shape: Shape) -> SSAValue:
    """IREE vectorises a row by a divisor of its width, so rows get a few more windows."""
    is_product = set(sizes.shape(weight)[2:]) == {1}
    if is_product and any(axis.stride > 1 for axis in axes):
        x, axes = _subsampled(x, axes, shape[2:])
    *others, last = axes
    width, letters = shape[-1], window.spatial_letters(len(axes))
    extra = -width % _LANES if isinstance(width, int) and width > 5 and not is_product else 0
    x = window.padded(x, [*others, replace(last, after=last.after + extra * last.stride)], 0)
    name = f"conv_{len(axes)}d_nc{letters}_fc{letters}"
    result = _slide(name, upstream.DENSE, x, weight, axes, (*shape[:-1], width + extra))
    return views.extract_slice(result, (0,) * len(shape), shape)


def _subsampled(
    x: SSAValue, axes: list[WindowAxis], counts: Shape
) -> tuple[SSAValue, list[WindowAxis]]:
    """Returns the elements that a kernel of one tap reads, and its axes over them.

    IREE is ten times slower or worse on a product that reads with strides, as it is after a slice.
    """
    x = window.padded(x, axes, 0)
    shape = (*sizes.shape(x)[:2], *counts)
    read = generics.reindexed(x, shape, lambda i, at: at if i < 2 else at * axes[i - 2].stride)
    return read, [WindowAxis(count, 1, 1, 1, 0, 0) for count in counts]


def _depthwise(x: SSAValue, weight: SSAValue, axes: list[WindowAxis], shape: Shape) -> SSAValue:
    """Builds a depthwise convolution with the channels last, along which it vectorises."""
    filters, _, *kernel = sizes.shape(weight)
    letters = window.spatial_letters(len(axes))
    x = window.channels_last(window.padded(x, axes, 0))
    weight = views.reshape(weight, (filters, *kernel))
    weight = views.transpose(weight, [*range(1, 1 + len(axes)), 0])
    name = f"depthwise_conv_{len(axes)}d_n{letters}c_{letters}c"
    result = _slide(name, upstream.DEPTHWISE, x, weight, axes, (shape[0], *shape[2:], filters))
    return window.channels_first(result)


def _grouped(
    x: SSAValue, weight: SSAValue, group: int, axes: list[WindowAxis], shape: Shape
) -> SSAValue:
    """linalg names only the two-dimensional one, so a line becomes an image of one row."""
    (batch, _, *space), (filters, depth, *kernel) = sizes.shape(x), sizes.shape(weight)
    row = (1,) if len(axes) == 1 else ()
    axes = [*(WindowAxis(1, 1, 1, 1, 0, 0) for _ in row), *axes]
    x = views.reshape(x, (batch, group, depth, *row, *space))
    weight = views.reshape(weight, (group, filters // group, depth, *row, *kernel))
    name = f"conv_{len(axes)}d_ngchw_gfchw"
    parted = (batch, group, filters // group, *row, *shape[2:])
    return views.reshape(_slide(name, upstream.GROUPED, x, weight, axes, parted), shape)


def _slide(
    name: str, layout: str, x: SSAValue, weight: SSAValue, axes: list[WindowAxis], shape: Shape
) -> SSAValue:
    dtype = summed_in(facts(x).dtype)
    operands = x, weight, values.full(shape, number(0, dtype))
    return window.slide(
        name, layout, operands, axes, lambda a, b, total: total + a.to(dtype) * b.to(dtype)
    )


RULES = (LowerConv, LowerConvTranspose)
