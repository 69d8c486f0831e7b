"""Pools."""

from collections.abc import Sequence
from functools import partial, reduce

from xdsl.ir import SSAValue

from planish.conversion.nn_to_tosa.builders import moves, window
from planish.conversion.nn_to_tosa.builders.arithmetic import apply, cast, in_32_bits, multiply
from planish.conversion.nn_to_tosa.builders.tensors import (
    BYTES,
    FLOATS,
    dtype_of,
    make,
    shape_of,
    zero_point,
)
from planish.conversion.nn_to_tosa.lowerings.base import TosaLowering
from planish.dialects import nn
from planish.dialects.dtypes import F32, Array
from planish.dialects.inference import facts
from planish.dialects.ops.window import WindowAxis

_MOST_TAPS = 64


def _is_native(axes: Sequence[WindowAxis]) -> bool:
    fits = (a.dilation == 1 and max(a.before, a.after) < a.kernel for a in axes)
    return len(axes) <= 2 and all(fits)


def _native(name: str, op: nn.Pool, *parameters: SSAValue, **properties: object) -> SSAValue:
    axes = window.image_axes(window.fitted(op))
    x, pad = window.padding(window.as_image(op.x), axes)
    steps = {"kernel": [a.kernel for a in axes], "stride": [a.stride for a in axes], "pad": pad}
    shape = window.image_shape(op, shape_of(op.x)[1])
    y = make(name, [x, *parameters], dtype_of(x), shape, **steps, **properties)
    return window.from_image(y, facts(op.x).rank)


def _tap_by_tap(name: str, op: nn.Pool, fill: float) -> SSAValue:
    """Pools by any window, one axis at a time, with a slice for each place in the kernel."""
    x = in_32_bits(op.x)
    for index, axis in enumerate(window.fitted(op), 2):
        x, span = moves.pad(x, {index: (axis.before, max(axis.after, 0))}, fill), axis.slack + 1
        starts = range(0, axis.extent, axis.dilation)
        taps = (moves.select_ranges(x, {index: range(s, s + span, axis.stride)}) for s in starts)
        x = reduce(partial(apply, name), taps)
    return x


class _PoolLowering(TosaLowering):
    @classmethod
    def why_unsupported(cls, op: nn.Pool) -> str | None:
        if any(result.first_use for result in op.results[1:]):
            return "TOSA's pool gives no indices"
        if reason := window.why_out_of_reach(op):
            return reason
        axes = window.fitted(op)
        is_short = _is_native(axes) or sum(axis.kernel for axis in axes) <= _MOST_TAPS
        return None if is_short else "TOSA's pools have two axes and no dilations"


class TosaMaxPool(_PoolLowering):
    dtypes = FLOATS | BYTES
    roots = (nn.MaxPool,)

    def lower(self, op: nn.MaxPool) -> SSAValue:
        if _is_native(window.fitted(op)):
            return _native("max_pool2d", op)
        return cast(_tap_by_tap("maximum", op, dtype_of(op.x).extremes[0]), dtype_of(op.x))


class TosaAveragePool(_PoolLowering):
    dtypes = FLOATS
    roots = (nn.AveragePool,)

    def lower(self, op: nn.AveragePool) -> SSAValue:
        dtype, counts = dtype_of(op.x), op.counts(shape_of(op.x), op.count_include_pad)
        if not _is_native(window.fitted(op)):
            return cast(_scaled(_tap_by_tap("add", op, 0), 1 / counts), dtype)
        zero = zero_point(dtype)
        mean = _native("avg_pool2d", op, zero, zero, acc_type=F32.mlir)  # without the padding
        return _scaled(mean, op.counts(shape_of(op.x), with_padding=False) / counts)


def _scaled(x: SSAValue, factors: Array) -> SSAValue:
    if (factors != factors.flat[0]).any():
        return multiply(x, factors)
    return x if factors.flat[0] == 1 else multiply(x, factors.flat[0])


RULES = (TosaMaxPool, TosaAveragePool)
