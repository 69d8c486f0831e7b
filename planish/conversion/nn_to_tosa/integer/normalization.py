"""Softmax and normalisations of levels. They are right to about 1 in 2,000."""

import math
from collections.abc import Sequence

import numpy as np

from planish.conversion.nn_to_tosa.builders.tensors import shape_of
from planish.conversion.nn_to_tosa.integer.functions import interpolated, wide_lookup
from planish.conversion.nn_to_tosa.integer.levels import (
    HEADROOM,
    IntegerRule,
    Levels,
    is_quantized_later,
)
from planish.dialects import nn
from planish.dialects.dtypes import I8, I32
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.transforms.rewrite.rule import Declined, Outcome
from planish.transforms.toolkit.build import Value, along

_ONE = 2**15 - 1
_VANISHING = -12.0
"""The exponential of anything lower rounds to 0."""
_LONGEST_ROW = 2**16
_FEWEST_LEVELS = 2**16
_ROOT_STEPS = 7


def _why_in_floats(op: NnOp, count: int, longest: float) -> Declined | None:
    if not is_quantized_later(op.result):
        return Declined("its result is not quantised, so the rounding would show")
    return Declined("its sums would not fit 32 bits") if count > longest else None


def _shifted(x: Value, bits: int) -> Value:
    """Divides by a power of two, and rounds to the nearest integer."""
    return Levels(x, np.ones(()), 0).rescaled(2**bits)


class SoftmaxOfLevels(IntegerRule):
    """softmax(dequantize(x)) -> dequantize(e / sum(e)), with e from a table of exp(x - max(x))"""

    roots = (nn.Softmax,)

    def match(self, op: nn.Softmax) -> Outcome:
        if (x := Levels.of(op.x)) is None:
            return None
        if declined := _why_in_floats(op, shape_of(op.x)[op.axis], _LONGEST_ROW):
            return declined
        wide = x.within(HEADROOM)
        gap = nn.Subtract(wide.x, nn.ReduceMax(wide.x, [op.axis]))
        if Levels.of_bytes(op.x):
            index = Levels(gap, np.ones(()), 255).rescaled(1, 127, I8)
            powers = wide_lookup(index, _ONE * np.exp(np.arange(-255, 1) * x.scale))
        else:
            below = Levels(gap, wide.scale, 2 * wide.peak)
            powers = _shifted(interpolated(below, _VANISHING, 0, lambda d: _ONE * np.exp(d)), 8)
        total = _shifted(nn.ReduceSum(powers, [op.axis]), 4)
        shares = nn.Divide(nn.Multiply(powers, 2**15), total)
        return Levels(shares, np.asarray(2.0**-19), 2**19 + 2**9).dequantized(op)


class NormalizeLevels(IntegerRule):
    """layer_norm(dequantize(x)) -> dequantize(standardized x) * scale + bias, and its kin"""

    roots = (nn.TrailingNormalization, nn.InstanceNormalization)

    def match(self, op: nn.TrailingNormalization | nn.InstanceNormalization) -> Outcome:
        if (x := Levels.of(op.x)) is None or any(result.first_use for result in op.results[1:]):
            return None
        rank, is_trailing = facts(op.x).rank, isinstance(op, nn.TrailingNormalization)
        first = facts(op.x).axis(op.axis) if isinstance(op, nn.TrailingNormalization) else 2
        axes = list(range(first, rank))
        count = math.prod(shape_of(op.x)[axis] for axis in axes)
        if declined := _why_in_floats(op, count, HEADROOM / min(x.peak, _FEWEST_LEVELS)):
            return declined
        x = x.within(HEADROOM // count)
        if not isinstance(op, nn.RMSNormalization):
            centred = nn.Subtract(nn.Multiply(x.x, count), nn.ReduceSum(x.x, axes))
            x = Levels(centred, x.scale / count, 2 * x.peak * count)
        real = _over_root_mean_square(x, axes, count, op.epsilon).dequantized(op)
        for kind, term in zip((nn.Multiply, nn.Add), op.operands[1:], strict=False):
            real = kind(real, term if is_trailing else along(term, 1, rank))
        return real


def _over_root_mean_square(x: Levels, axes: Sequence[int], count: int, epsilon: float) -> Levels:
    """Each row is first brought to 15 bits, by a factor that then cancels out."""
    least = min(max(math.sqrt(epsilon) / float(x.scale), 1e-3), 2**29)
    largest = nn.Maximum(nn.ReduceMax(nn.Abs(x.x), axes), math.ceil(least))
    # A rescale by a half takes numbers below 2^30, so no square may reach that.
    factor = nn.Divide(nn.constant(_ONE << 15, I32), largest)
    row = _shifted(nn.Multiply(x.x, factor), 15)
    floor = Levels(factor, np.asarray(least), 0).rescaled(2**15)
    bits = (count - 1).bit_length() + 1
    share = count / 2**bits
    squares = nn.ReduceSum(_shifted(nn.Multiply(row, row), bits), axes)
    added = Levels(nn.Multiply(floor, floor), np.asarray(share / 2), 0).rescaled(0.5)
    root = _square_root(nn.Maximum(nn.Add(squares, added), 1))
    quotient = nn.Divide(nn.Multiply(row, 2**15), root)
    return Levels(quotient, np.asarray(math.sqrt(share) / 2**15), 2**15 * math.sqrt(2**bits))


def _square_root(x: Value) -> Value:
    """Builds the root of a number between 2^6 and 2^30, by Newton's method."""
    root: Value = nn.constant(2**11, I32)
    for _ in range(_ROOT_STEPS):
        root = _shifted(nn.Add(root, nn.Divide(x, root)), 1)
    return root


RULES = (SoftmaxOfLevels, NormalizeLevels)
