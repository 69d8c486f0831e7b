"""Sums, products and extremes of levels, in 32 bits."""

import math
from dataclasses import replace

import numpy as np
from xdsl.ir import SSAValue

from planish.analysis.constants import array, is_constant
from planish.conversion.nn_to_tosa.builders.tensors import shape_of
from planish.conversion.nn_to_tosa.integer.functions import is_part_of_table
from planish.conversion.nn_to_tosa.integer.levels import (
    HEADROOM,
    IntegerRule,
    Levels,
    ends_in_floats,
    simplest,
)
from planish.conversion.nn_to_tosa.integer.moves import constant_bounds
from planish.dialects import nn
from planish.dialects.dtypes import I32, Array
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.transforms.rewrite.rule import Declined, Outcome
from planish.transforms.toolkit.build import Value, tensor

_LARGEST_PRODUCT = 2**30
_FEWEST_LEVELS = 2**12
"""The fewest levels for an operand. With fewer, its rounding would show in a byte."""
_LOOSE_PEAK = 2**20
"""The peak of a layer's sums may lie far above any that occurs, so they keep this many levels."""


def _real(value: SSAValue) -> Array | None:
    """Returns the numbers of a constant, unless it has none or one is not finite."""
    data = array(value).astype(np.float64) if is_constant(value) else None
    return data if data is not None and data.size and np.isfinite(data).all() else None


def _terms(op: NnOp) -> list[Levels | Array] | None:
    """Returns the operands, if each is levels or a constant, and one is levels."""
    found = [_real(x) if is_constant(x) else Levels.of(x) for x in op.operands]
    terms = [term for term in found if term is not None]
    is_complete = len(terms) == len(found) and any(isinstance(term, Levels) for term in terms)
    if not is_complete or ends_in_floats(op.result):
        return None
    return None if op.elementwise and is_part_of_table(op) else terms


class CombineLevels(IntegerRule):
    """dequantize(a) + dequantize(b) -> dequantize(a + b) at a common scale; extremes likewise"""

    roots = (nn.Add, nn.Subtract, nn.Maximum, nn.Minimum, nn.Concat)

    def match(self, op: NnOp) -> Outcome:
        if (terms := _terms(op)) is None:
            return None
        parts = [term for term in terms if isinstance(term, Levels) and not term.scale.ndim]
        grids = {(float(part.scale), part.zero, tensor(part.x).dtype) for part in parts}
        if isinstance(op, nn.Concat) and len(parts) == len(terms) and len(grids) == 1:
            joined = op.with_inputs(*(part.x for part in parts))
            return replace(parts[0], x=joined, peak=max(p.peak for p in parts)).dequantized(op)
        reaches = [t.reach if isinstance(t, Levels) else float(np.abs(t).max()) for t in terms]
        scale = sum(reaches) / HEADROOM
        if max(t.reach for t in terms if isinstance(t, Levels)) < _FEWEST_LEVELS * scale:
            return Declined("a huge constant, such as a mask, would leave no level for the rest")
        operands = (
            t.rescaled(scale) if isinstance(t, Levels) else nn.constant(np.rint(t / scale), I32)
            for t in terms
        )
        return Levels(op.with_inputs(*operands), np.asarray(scale), HEADROOM).dequantized(op)


class MultiplyLevels(IntegerRule):
    """dequantize(a) * dequantize(b) -> dequantize(a * b). A constant may only change the scale"""

    roots = (nn.Multiply, nn.Divide, nn.Negate)

    def match(self, op: NnOp) -> Outcome:
        if (terms := _terms(op)) is None:
            return None
        a, b = (*terms, np.array(-1.0)) if isinstance(op, nn.Negate) else terms
        if isinstance(op, nn.Divide):
            if isinstance(b, Levels) or not b.all():
                return None
            b = 1 / b
        a, b = (a, b) if isinstance(a, Levels) else (b, a)
        assert isinstance(a, Levels)
        product = _product(a, b) if isinstance(b, Levels) else _scaled(a, b, op)
        return product.dequantized(op) if product else Declined("the product would not fit 32 bits")


def _product(a: Levels, b: Levels) -> Levels | None:
    a, b = sorted((a, b), key=lambda each: each.peak)
    a = a.within(_FEWEST_LEVELS if a.scale.ndim else a.peak)
    if (room := _LARGEST_PRODUCT / a.peak) < min(b.peak, _LOOSE_PEAK):
        return None
    b = b.within(room)
    return Levels(nn.Multiply(a.x, b.x), a.scale * b.scale, a.peak * b.peak)


def _scaled(x: Levels, factors: Array, op: NnOp) -> Levels:
    factors = simplest(factors)
    scale = simplest(x.scale * np.where(factors, np.abs(factors), np.abs(factors).max() or 1))
    keeps_shape = tensor(x.x).shape == facts(op.result).shape
    if keeps_shape and sum(size > 1 for size in scale.shape) <= 1:
        if (factors <= 0).any():
            x = replace(x := x.widened(), x=nn.Multiply(x.x, np.sign(factors)))
        return replace(x, scale=scale)
    x = x.within(min(x.peak * (256 if x.scale.ndim else 1), 2**18))
    step = (np.abs(factors).max() or 1) / (room := _LARGEST_PRODUCT // x.peak)
    product: Value = nn.Multiply(x.x, nn.constant(np.rint(factors / step), I32))
    if tensor(product).shape != facts(op.result).shape:
        product = nn.Broadcast(product, shape_of(op.result))
    return Levels(product, x.scale * step, x.peak * room)


class ClipLevels(IntegerRule):
    """clip(dequantize(x)) -> dequantize(clip(x))"""

    roots = (nn.Relu, nn.Clip)

    def match(self, op: nn.Relu | nn.Clip) -> Outcome:
        x, bounds = Levels.of(op.x), constant_bounds(op)
        if x is None or bounds is None or is_part_of_table(op):
            return None
        if x.is_bytes and bounds == (0, np.inf):
            return replace(x, x=nn.Clip(x.x, x.zero)).dequantized(op)
        if bounds[0] > 0 or bounds[1] < 0 or ends_in_floats(op.result):
            return None
        x = Levels(x.rescaled(x.reach / HEADROOM), np.asarray(x.reach / HEADROOM), HEADROOM)
        peak = min(x.peak, max(-bounds[0], bounds[1]) / float(x.scale) + 1)
        return Levels(x.between(*np.divide(bounds, x.scale)), x.scale, peak).dequantized(op)


class OpenPrelu(IntegerRule):
    """prelu(dequantize(x)) -> relu(x) + min(x, 0) * slope, where no table can hold it"""

    roots = (nn.PRelu, nn.LeakyRelu)

    def match(self, op: nn.PRelu | nn.LeakyRelu) -> Outcome:
        if not Levels.of(op.x) or (Levels.of_bytes(op.x) and is_part_of_table(op)):
            return None
        if ends_in_floats(op.result):
            return None
        slope = op.slope if isinstance(op, nn.PRelu) else op.negative_slope
        return nn.Add(nn.Relu(op.x), nn.Multiply(nn.Clip(op.x, None, 0), slope))


class SumLevels(IntegerRule):
    """reduce_mean(dequantize(x)) -> dequantize(reduce_sum(x)), at a finer scale"""

    roots = (nn.ReduceSum, nn.ReduceMean)

    def match(self, op: nn.ReduceSum | nn.ReduceMean) -> Outcome:
        if (x := Levels.of(op.x)) is None or (axes := op.reduced_axes()) is None:
            return None
        if ends_in_floats(op.result):
            return None
        count = math.prod(shape_of(op.x)[axis] for axis in axes)
        if (room := _LARGEST_PRODUCT // max(count, 1)) < min(x.peak, _FEWEST_LEVELS):
            return Declined("the sum would not fit 32 bits")
        x = x.within(room)
        total = nn.ReduceSum(x.x, op.axes, **op.field_values)
        scale = x.scale / count if isinstance(op, nn.ReduceMean) else x.scale
        return Levels(total, scale, x.peak * count).dequantized(op)


RULES = (CombineLevels, MultiplyLevels, ClipLevels, OpenPrelu, SumLevels)
