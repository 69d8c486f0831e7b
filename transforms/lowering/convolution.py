"""Lowers convolutions to linalg's named ones."""

from dataclasses import replace

from xdsl.ir import SSAValue

from planish.dialects import nn, upstream
from planish.dialects.dims import Shape
from planish.dialects.inference import facts
from planish.dialects.ops.window import WindowAxis
from planish.dialects.weights import derive
from planish.transforms.lowering import generics, sizes, values, views, window
from planish.transforms.lowering.lowering import Lowering
from planish.transforms.lowering.scalars import Scalar, number, wide


class LowerConv(Lowering):
    roots = (nn.Conv,)

    def lower(self, op: nn.Conv) -> SSAValue:
        x, weight = _operands(op)
        axes = op.window_axes(sizes.shape(op.x)[2:], sizes.shape(weight)[2:])
        x = window.padded(x, axes, number(0, facts(x).dtype))
        return _finished(op, _convolve(x, weight, op.group, axes, tuple(op.output_sizes(axes))))


class LowerConvTranspose(Lowering):
    """A plain convolution, with the kernel reversed, of the input spread out by the strides."""

    roots = (nn.ConvTranspose,)

    def lower(self, op: nn.ConvTranspose) -> SSAValue:
        x, weight = _operands(op)
        batch, *space, channels = sizes.shape(x)
        axes = op.window_axes(tuple(space), sizes.shape(weight)[2:])
        counts, zero = tuple(op.output_sizes(axes)), number(0, facts(x).dtype)
        spread = [(axis.size - 1) * axis.stride + 1 for axis in axes]
        if spread != space:
            zeros = values.full((batch, *spread, channels), zero)
            strides = (1, *(axis.stride for axis in axes), 1)
            x = views.insert_slice(x, zeros, (0,) * len(strides), strides)
        plain = [
            replace(a, stride=1, before=a.extent - 1 - a.before, after=count - size + a.before)
            for a, size, count in zip(axes, spread, counts, strict=True)
        ]
        x = window.padded(x, plain, zero)
        return _finished(op, _convolve(x, _adjoint(weight, op.group), op.group, plain, counts))


def _operands(op: nn.Conv | nn.ConvTranspose) -> tuple[SSAValue, SSAValue]:
    x, weight = (generics.converted(v, wide(facts(v).dtype)) for v in (op.x, op.weight))
    return window.channels_last(x), weight


def _finished(op: nn.Conv | nn.ConvTranspose, result: SSAValue) -> SSAValue:
    dtype = facts(op.result).dtype
    if op.bias is not None:
        bias = views.reshape(op.bias, sizes.shape(result)[-1:])
        result = generics.elementwise(
            dtype, lambda a, b: a + b.widened(), result, bias, shape=sizes.shape(result)
        )
    return window.channels_first(generics.converted(result, dtype))


def _adjoint(weight: SSAValue, group: int) -> SSAValue:
    """[channels, filters / group, *kernel] as [filters, channels / group, *reversed kernel]"""
    channels, filters, *kernel = sizes.shape(weight)
    grouped = views.reshape(_reversed(weight), (group, channels // group, filters, *kernel))
    swapped = views.transpose(grouped, [0, 2, 1, *range(3, 3 + len(kernel))])
    return views.reshape(swapped, (group * filters, channels // group, *kernel))


def _reversed(weight: SSAValue) -> SSAValue:
    known, shape = facts(weight), sizes.shape(weight)
    if (data := known.weights) is not None:
        backwards = (..., *[slice(None, None, -1)] * (known.rank - 2))
        flipped = derive(data.dtype, data.shape, lambda array: array[backwards], data)
        return values.constant(flipped, values.source_name(weight))

    def element(place: list[Scalar]) -> Scalar:
        taps = (sizes.index(size - 1) - at for size, at in zip(shape[2:], place[2:], strict=True))
        return values.extract(weight, [*place[:2], *taps])

    return generics.generate(known.dtype, shape, element)


def _convolve(
    x: SSAValue, weight: SSAValue, group: int, axes: list[WindowAxis], counts: Shape
) -> SSAValue:
    """`x` is padded and has its channels last, as has the result. `weight` is as in ONNX."""
    (batch, *space, _), (filters, depth, *kernel) = sizes.shape(x), sizes.shape(weight)
    rank, letters, shape = len(axes), window.spatial_letters(len(axes)), (batch, *counts, filters)
    taps, inner = range(2, 2 + rank), shape
    if group == 1:
        name, layout = f"conv_{rank}d_n{letters}c_{letters}cf", upstream.DENSE
        weight = views.transpose(weight, [*taps, 1, 0])
    elif depth == 1 and filters == group:
        name, layout = f"depthwise_conv_{rank}d_n{letters}c_{letters}c", upstream.DEPTHWISE
        weight = views.reshape(views.transpose(weight, [*taps, 1, 0]), (*kernel, filters))
    else:
        name, layout = f"conv_{max(rank, 2)}d_nhwgc_gfhwc", upstream.GROUPED
        row = (1,) if rank == 1 else ()  # linalg names only the two-dimensional one
        axes = [*(WindowAxis(1, 1, 1, 1, 0, 0) for _ in row), *axes]
        x = views.reshape(x, (batch, *row, *space, group, depth))
        weight = views.transpose(weight, [0, *taps, 1])
        weight = views.reshape(weight, (group, filters // group, *row, *kernel, depth))
        inner = (batch, *row, *counts, group, filters // group)
    operands = x, weight, values.full(inner, number(0, facts(x).dtype))
    result = window.slide(name, layout, operands, axes, lambda a, b, total: total + a * b)
    return views.reshape(result, shape)


RULES = (LowerConv, LowerConvTranspose)
