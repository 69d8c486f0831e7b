"""Brings each dequantisation and the next quantisation together, across ops that keep values."""

from dataclasses import replace

import numpy as np
from xdsl.ir import SSAValue

from planish.analysis.constants import is_constant
from planish.analysis.origins import rearranges
from planish.conversion.nn_to_tosa.integer.levels import (
    ByteQuantization,
    IntegerRule,
    Levels,
    ends_in_floats,
)
from planish.dialects import nn
from planish.dialects.dtypes import F32
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.transforms.rewrite.rule import Outcome
from planish.transforms.toolkit.build import Value, tensor
from planish.transforms.toolkit.constants import derived

_PICKING = (nn.Pad, nn.Resize, nn.MaxPool, nn.ReduceMax, nn.ReduceMin)
"""The ops that do more than rearrange elements, and yet pick the same ones among levels."""


def _picks_elements(op: NnOp) -> bool:
    """Whether the result holds elements of the first operand, chosen by place or by order."""
    if not isinstance(op, _PICKING):
        return rearranges(op) and len(op.results) == 1
    if any(result.first_use for result in op.results[1:]):
        return False
    if isinstance(op, nn.Resize):
        return op.mode == "nearest" and not op.crops
    return not isinstance(op, nn.Pad) or op.fill is None or facts(op.fill).item is not None


def _picked(op: NnOp, x: Value, grid: ByteQuantization) -> Value:
    if isinstance(op, nn.Pad):
        fill = grid.level(facts(op.fill).item if op.fill else 0)
        return op.with_inputs(x, op.pads, fill, op.axes)
    return op.with_inputs(x, *op.inputs[1:])


class SinkDequantize(IntegerRule):
    """move(dequantize(x)) -> dequantize(move(x))"""

    roots = (NnOp,)

    def match(self, op: NnOp) -> Outcome:
        if not op.operands or (levels := Levels.of(op.operands[0])) is None:
            return None
        if isinstance(op, nn.ArgReduction):
            return op.with_inputs(levels.within(2**31).x if levels.scale.ndim else levels.x)
        is_weights = tensor(levels.x).weights is not None and isinstance(op, nn.Transpose)
        if is_weights or not _picks_elements(op):
            return None
        if not levels.is_bytes and isinstance(op, nn.MaxPool | nn.Resize):
            return None  # TOSA has these for bytes alone, so the quantisation comes up to them
        if levels.scale.ndim and ends_in_floats(op.result):
            return None  # one scale for all channels would round the small ones
        levels = levels.within(2**31) if levels.scale.ndim else levels
        grid = levels.quantization
        fill = facts(op.fill).item if isinstance(op, nn.Pad) and op.fill else 0
        if fill and (int(grid.level(fill)) - grid.zero) * grid.scale != fill:
            return None
        peak = max(levels.peak, abs(fill) / grid.scale)
        return replace(levels, x=_picked(op, levels.x, grid), peak=peak).dequantized(op)


class HoistQuantize(IntegerRule):
    """quantize(move(x)) -> move(quantize(x)), and likewise above a concat or a clip"""

    roots = (nn.QuantizeLinear,)

    def match(self, op: nn.QuantizeLinear) -> Outcome:
        inner, grid = op.x.owner, ByteQuantization.of(op)
        if grid is None or not isinstance(inner, NnOp) or inner.parent is not op.parent:
            return None

        def quantized(x: SSAValue) -> Value:
            if is_constant(x):
                return derived(grid.level, x, shape=facts(x).static_shape or (), dtype=grid.dtype)
            scale, zero = nn.constant(grid.scale, F32), nn.constant(grid.zero, grid.dtype)
            return nn.QuantizeLinear(x, scale, zero)

        if isinstance(inner, nn.Constant):
            return quantized(op.x)
        if any(facts(x).static_shape is None for x in inner.operands):
            return None
        if isinstance(inner, nn.Concat):
            return inner.with_inputs(*map(quantized, inner.values))
        if _picks_elements(inner):
            return _picked(inner, quantized(inner.operands[0]), grid)
        if (bounds := constant_bounds(inner)) is None:
            return None
        x, (low, high) = quantized(inner.operands[0]), grid.level(bounds)
        return x if (low, high) == grid.dtype.extremes else nn.Clip(x, low, high)


def constant_bounds(op: NnOp) -> tuple[float, float] | None:
    """Returns the bounds of an op that clips its first operand, if they are constant."""
    low, high = -np.inf, np.inf
    match op:
        case nn.Relu():
            low = 0
        case nn.Clip():
            low, high = (facts(x).item if x else end for x, end in ((op.low, low), (op.high, high)))
        case nn.Maximum() | nn.Minimum() if facts(op.lhs).shape == facts(op.result).shape:
            bound = facts(op.rhs).item
            low, high = (bound, high) if isinstance(op, nn.Maximum) else (low, bound)
        case _:
            return None
    return (low, high) if low is not None and high is not None and low <= high else None


class Requantize(IntegerRule):
    """quantize(dequantize(x)) -> rescale(x)"""

    roots = (nn.QuantizeLinear,)

    def match(self, op: nn.QuantizeLinear) -> Outcome:
        grid, levels = ByteQuantization.of(op), Levels.of(op.x)
        return levels.rescaled(*grid) if grid and levels else None


RULES = (Requantize, HoistQuantize, SinkDequantize)
