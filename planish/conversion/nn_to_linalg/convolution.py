"""Lowers convolutions with the channels last, to linalg's named ones or to products."""

from dataclasses import replace
from functools import reduce

import numpy as np
from xdsl.ir import SSAValue

from planish.conversion.nn_to_linalg import generics, panels, physical, sizes, values, views, window
from planish.conversion.nn_to_linalg.base import LinalgLowering
from planish.conversion.nn_to_linalg.products import product
from planish.conversion.nn_to_linalg.scalars import Scalar, number, summed_in, wide
from planish.dialects import dims, nn, upstream
from planish.dialects.dims import Shape
from planish.dialects.dtypes import BOOL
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
            x = _spread(window.channels_last(x), axes, (batch, *spread, channels))
            x = window.channels_first(x)
        plain = [
            replace(a, stride=1, before=a.extent - 1 - a.before, after=count - size + a.before)
            for a, size, count in zip(axes, spread, counts, strict=True)
        ]
        return _finished(op, convolve(x, _adjoint(weight, op.group), op.group, plain, counts))


def _spread(x: SSAValue, axes: list[WindowAxis], shape: Shape) -> SSAValue:
    """Puts zeros between the elements. IREE gets a strided `tensor.insert_slice` wrong."""

    def element(place: list[Scalar]) -> Scalar:
        moves = [(at, axis.stride) for at, axis in zip(place[1:-1], axes, strict=True)]
        is_kept = reduce(Scalar.__and__, (at.remainder(step).equals(0) for at, step in moves))
        source = [place[0], *(at / step for at, step in moves), place[-1]]
        return is_kept.select(values.extract(x, source), 0)

    return generics.generate(facts(x).dtype, shape, element)


def _operands(op: nn.Conv | nn.ConvTranspose) -> list[SSAValue]:
    return [physical.converted(x, wide(facts(x).dtype)) for x in (op.x, op.weight)]


def _finished(op: nn.Conv | nn.ConvTranspose, result: SSAValue) -> SSAValue:
    dtype, shape = facts(op.result).dtype, sizes.shape(result)
    if op.bias is None:
        return physical.converted(result, dtype)
    bias = views.reshape(op.bias, (shape[1], *(1,) * (len(shape) - 2)))
    return physical.elementwise(dtype, lambda a, b: a + b.widened(), result, bias)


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
    x, shape = window.channels_last(x), (sizes.shape(x)[0], *counts, filters)
    weight = views.transpose(weight, [*range(2, len(shape)), 1, 0])
    if group == 1:
        return window.channels_first(_dense(x, weight, axes, shape))
    if depth == 1 and filters == group:
        return window.channels_first(_depthwise(x, weight, axes, shape))
    return window.channels_first(_grouped(x, weight, group, axes, shape))


def _dense(x: SSAValue, weight: SSAValue, axes: list[WindowAxis], shape: Shape) -> SSAValue:
    """Builds a product of the windows, where IREE is faster at that than at a convolution."""
    *kernel, depth, filters = sizes.shape(weight)
    matrix = views.reshape(weight, (sizes.count((*kernel, depth)), filters))
    # Windows that overlap repeat the input, so together they may be no larger than the weights.
    are_few = set(kernel) == {1} or dims.at_most(sizes.count(shape[1:-1]), filters)
    # IREE vectorises neither a signal nor an image of a dynamic width.
    is_scalar = len(axes) == 1 or (len(axes) == 2 and not isinstance(shape[-2], int))
    if (are_few and panels.pay_for(matrix)) or (is_scalar and facts(x).dtype.is_float):
        return product(_windows(x, axes, shape), matrix)
    letters = window.spatial_letters(len(axes))
    return _by_rows(
        f"conv_{len(axes)}d_n{letters}c_{letters}cf", upstream.DENSE, x, weight, axes, shape
    )


def _depthwise(x: SSAValue, weight: SSAValue, axes: list[WindowAxis], shape: Shape) -> SSAValue:
    letters = window.spatial_letters(len(axes))
    name = f"depthwise_conv_{len(axes)}d_n{letters}c_{letters}c"
    weight = views.reshape(weight, (*sizes.shape(weight)[:-2], shape[-1]))
    return _by_rows(name, upstream.DEPTHWISE, x, weight, axes, shape)


def _by_rows(
    name: str, layout: str, x: SSAValue, weight: SSAValue, axes: list[WindowAxis], shape: Shape
) -> SSAValue:
    """IREE takes a row in steps that divide its width, so a row may get a few more windows."""
    (*others, last), (*outer, width, filters) = axes, shape
    is_odd = isinstance(width, int) and width > _LANES and all(width % n for n in (5, 6, 7))
    extra = -width % _LANES if is_odd else 0
    x = window.padded(x, [*others, replace(last, after=last.after + extra * last.stride)], 0)
    result = _slide(name, layout, x, weight, axes, (*outer, width + extra, filters))
    return views.extract_slice(result, (0,) * len(shape), shape)


def _windows(x: SSAValue, axes: list[WindowAxis], shape: Shape) -> SSAValue:
    """Gathers what each window reads into the last axis, as im2col does."""
    if all((a.stride, a.kernel, a.before, a.after) == (1, 1, 0, 0) for a in axes):
        return x
    _, *space, depth = sizes.shape(x)
    taps = (*(axis.kernel for axis in axes), depth)

    def element(place: list[Scalar]) -> Scalar:
        read, is_inside = [], number(1, BOOL)
        for at, tap, axis, size in zip(
            place[1:], place[1 + len(axes) :], axes, space, strict=False
        ):
            at = at * axis.stride + tap * axis.dilation - sizes.index(axis.before)
            read.append(at.clamp(0, sizes.index(size - 1)))
            is_inside &= read[-1].equals(at)
        return is_inside.select(values.extract(x, [place[0], *read, place[-1]]), 0)

    gathered = generics.generate(facts(x).dtype, (*shape[:-1], *taps), element)
    return views.reshape(gathered, (*shape[:-1], sizes.count(taps)))


def _grouped(
    x: SSAValue, weight: SSAValue, group: int, axes: list[WindowAxis], shape: Shape
) -> SSAValue:
    """Builds a dense convolution for each wide group, and one generic for narrow ones."""
    *taps, filters = sizes.shape(weight)
    if dims.at_most(2 * _LANES, each := filters // group):
        parts = [
            _dense(_part(x, i, group), _part(weight, i, group), axes, (*shape[:-1], each))
            for i in range(group)
        ]
        return views.concat(parts, len(shape) - 1, shape)
    x = window.padded(x, axes, 0)
    x = views.reshape(x, (*sizes.shape(x)[:-1], group, taps[-1]))
    weight = views.moved(views.reshape(weight, (*taps, group, filters // group)), -2, 0)
    parted = (*shape[:-1], group, filters // group)
    return views.reshape(_slide("", upstream.GROUPED, x, weight, axes, parted), shape)


def _part(x: SSAValue, index: int, group: int) -> SSAValue:
    """Returns one group's share of the last axis."""
    *outer, size = shape = (*sizes.shape(x)[:-1], sizes.shape(x)[-1] // group)
    folded = values.changed_constant(x, shape, lambda data: np.split(data, group, -1)[index])
    return folded or views.extract_slice(x, (*(0 for _ in outer), index * size), shape)


def _slide(
    name: str, layout: str, x: SSAValue, weight: SSAValue, axes: list[WindowAxis], shape: Shape
) -> SSAValue:
    dtype = summed_in(facts(x).dtype)
    operands = x, weight, values.full(shape, number(0, dtype))
    return window.slide(
        name, layout, operands, axes, lambda a, b, total: total + a.to(dtype) * b.to(dtype)
    )


RULES = (LowerConv, LowerConvTranspose)
