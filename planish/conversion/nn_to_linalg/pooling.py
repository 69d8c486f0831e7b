"""Lowers pooling to linalg's named ops."""

from dataclasses import dataclass, replace
from functools import reduce

from xdsl.ir import SSAValue

from planish.conversion.nn_to_linalg import generics, sizes, values, window
from planish.conversion.nn_to_linalg.base import LinalgLowering
from planish.conversion.nn_to_linalg.scalars import Scalar, number, wide
from planish.conversion.nn_to_linalg.sizes import index
from planish.dialects import dims, nn, upstream
from planish.dialects.dims import Shape
from planish.dialects.dtypes import I64
from planish.dialects.inference import facts
from planish.dialects.ops.window import WindowAxis


@dataclass
class _Windows:
    """The padded input with its channels last, and what linalg needs to pool it."""

    x: SSAValue
    kernel: SSAValue
    """A tensor with the window's shape, whose elements are never read."""
    axes: list[WindowAxis]
    shape: Shape
    fill: Scalar

    @staticmethod
    def of(op: nn.Pool, fill: float) -> "_Windows":
        batch, channels, *space = sizes.shape(op.x)
        axes = op.window_axes(tuple(space), op.kernel)
        counts, dtype = op.output_sizes(axes), wide(facts(op.x).dtype)
        reaching = [  # with `ceil_mode`, a last window may reach past the padding
            replace(a, after=a.after + dims.maximum((count - 1) * a.stride - a.slack, 0))
            for a, count in zip(axes, counts, strict=True)
        ]
        x = generics.converted(window.channels_last(op.x), dtype)
        x, start = window.padded(x, reaching if op.ceil_mode else axes, fill), number(fill, dtype)
        return _Windows(x, values.empty(dtype, op.kernel), axes, (batch, *counts, channels), start)

    def pooled(self, kind: str, combine: generics.Body) -> SSAValue:
        name = f"pooling_n{window.spatial_letters(len(self.axes))}c_{kind}"
        operands = self.x, self.kernel, values.full(self.shape, self.fill)
        return window.slide(
            name, upstream.POOLED, operands, self.axes, lambda x, _, total: combine(total, x)
        )


class LowerMaxPool(LinalgLowering):
    roots = (nn.MaxPool,)

    def lower(self, op: nn.MaxPool) -> list[SSAValue]:
        dtype = facts(op.x).dtype
        windows = _Windows.of(op, dtype.extremes[0])
        largest = windows.pooled("max_unsigned" if dtype.kind == "u" else "max", Scalar.maximum)
        results = [generics.converted(largest, dtype)]
        if len(op.results) > 1:
            results.append(_places(op, windows, largest))
        return list(map(window.channels_first, results))


def _places(op: nn.MaxPool, windows: _Windows, largest: SSAValue) -> SSAValue:
    """Returns the index in the flattened input of the first largest element of each window."""
    axes, rank, nowhere = windows.axes, len(windows.axes), 2**62

    def first(x: Scalar, _: Scalar, best: Scalar, found: Scalar) -> Scalar:
        counts, flat = x.equals(best) | x.differs(x), index(0)
        for loop, axis in enumerate(axes, 1):
            place, tap = generics.position(loop), generics.position(rank + 1 + loop)
            at = place * axis.stride + tap * axis.dilation - index(axis.before)
            counts &= (at >= 0) & (at < index(axis.size))
            flat = flat * index(axis.size) + at
        return counts.select(flat.to(I64), nowhere).minimum(found)

    def in_whole_input(found: Scalar) -> Scalar:
        lengths = [index(axis.size).to(I64) for axis in axes]
        if op.storage_order:
            rest, found = found, found.like(0)
            for length in reversed(lengths):
                rest, found = rest / length, found * length + rest.remainder(length)
        plane = generics.position(0) * index(windows.shape[-1]) + generics.position(rank + 1)
        return reduce(Scalar.__mul__, lengths, plane.to(I64)) + found

    maps = upstream.layout_maps(upstream.POOLED, op.explicit_strides, op.explicit_dilations)
    start = values.full(windows.shape, number(nowhere, I64))
    found = generics.generic([windows.x, windows.kernel, largest], start, [*maps, maps[-1]], first)
    return generics.elementwise(I64, in_whole_input, found)


class LowerAveragePool(LinalgLowering):
    roots = (nn.AveragePool,)

    def lower(self, op: nn.AveragePool) -> SSAValue:
        windows = _Windows.of(op, 0)

        def average(total: Scalar) -> Scalar:
            counts = (_covered(op, axis, loop) for loop, axis in enumerate(windows.axes, 1))
            return total / reduce(Scalar.__mul__, counts).to(total.dtype)

        totals = windows.pooled("sum", Scalar.__add__)
        return window.channels_first(generics.elementwise(facts(op.x).dtype, average, totals))


def _covered(op: nn.AveragePool, axis: WindowAxis, loop: int) -> Scalar:
    """Returns how many of a window's elements count, along one axis."""
    if not op.ceil_mode and (op.count_include_pad or axis.before == axis.after == 0):
        return index(axis.kernel)
    start = generics.position(loop) * axis.stride - index(axis.before)

    def taps_before(limit: dims.Dim) -> Scalar:
        return ((index(limit + axis.dilation - 1) - start) / axis.dilation).clamp(0, axis.kernel)

    if op.count_include_pad:
        return taps_before(axis.size + axis.after)
    return taps_before(axis.size) - taps_before(0)


RULES = (LowerMaxPool, LowerAveragePool)
