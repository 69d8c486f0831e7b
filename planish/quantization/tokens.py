"""Builds the ops that quantise a product's input, so that no row changes another."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from xdsl.ir import SSAValue

from planish.analysis.constants import array
from planish.dialects import nn
from planish.dialects.dtypes import F32, U8
from planish.dialects.op import NnOp
from planish.quantization.plan import Plan, named_after
from planish.quantization.zero_points import HIGHEST_LEVEL, SYMMETRIC, likely_zero_point
from planish.transforms.toolkit.build import Value, tensor

if TYPE_CHECKING:
    from planish.quantization.smoothing import Smoothing


class Tokens(NamedTuple):
    """An input is about `(levels - zero) * step * row_scales`."""

    levels: Value
    zero: int
    step: float
    row_scales: Value | None = None

    def times(self, weights: Value, scales: Value) -> Value:
        """The product, in floats, with levels that have a scale for each channel."""
        sums = nn.MatMulInteger(self.levels, weights, nn.constant(self.zero, U8))
        # ONNX Runtime fuses the Cast and a Mul into the product only if another Mul computes the
        # scale, and it folds no DequantizeLinear. It copies one for each reader, so all products
        # share the Abs after it. The rows' scales must stay out of that Mul: the fused kernel
        # would apply them to the bias too.
        level, zero = (nn.constant(each, U8) for each in (1, 0))
        one = nn.Abs(nn.DequantizeLinear(level, nn.constant(1, F32), zero))
        source = SSAValue.get(scales)
        steps = named_after(source, "with_input", array(source) * np.float32(self.step))
        result = nn.Multiply(nn.Cast(sums, to=F32), nn.Multiply(one, steps))
        return result if self.row_scales is None else nn.Multiply(result, self.row_scales)


def quantized_tokens(plan: Plan, op: NnOp, x: Value, smoothing: Smoothing) -> Tokens:
    """`x` is the input of `op`, after its smoothing."""
    if plan.steady.get(op) and (fixed := smoothing.fixed_range):
        return _at(x, fixed.zero_point, fixed.scale)
    zero = smoothing.zero_point or likely_zero_point(op.operands[0])
    peaks = _row_peaks(x, zero, smoothing.least_peak, is_steady=op in plan.steady)
    step, (*rows, depth) = 1 / (HIGHEST_LEVEL - zero), tensor(x).shape or (None,)
    is_short = plan.takes_few_rows(op.operands[0]) and not plan.has_token_branch
    if not plan.has_blocks or not isinstance(depth, int) or is_short:
        return _at(nn.Divide(x, peaks), zero, step)._replace(row_scales=peaks)
    # With each row as a block, no division need go over `x`. It takes two more small ops.
    steps = nn.Multiply(peaks, step)
    zeros = nn.Broadcast(nn.constant(zero, U8), nn.ShapeOf(steps))
    levels = nn.QuantizeLinear(x, steps, zeros, axis=len(rows), block_size=depth)
    return Tokens(levels, zero, 1, steps)


def _at(x: Value, zero: int, step: float) -> Tokens:
    return Tokens(nn.QuantizeLinear(x, nn.constant(step, F32), nn.constant(zero, U8)), zero, step)


def _row_peaks(x: Value, zero: int, least: float | None, *, is_steady: bool) -> Value:
    """For each row, what the highest level must stand for if nothing is to be clipped.

    A row of zeros is divided by 0. Whatever levels that gives, their product is multiplied by 0.
    """
    # Older ONNX Runtimes ignore a negative axis where the input is empty.
    last = [len(tensor(x).shape or ()) - 1]
    if least is not None:
        peak: Value = nn.Maximum(nn.ReduceMax(x, last), least)
    elif zero == SYMMETRIC:
        peak = nn.ReduceMax(nn.Abs(x), last)
    else:
        below = nn.Multiply(nn.ReduceMin(x, last), 1 - HIGHEST_LEVEL / zero)
        peak = nn.Maximum(nn.ReduceMax(x, last), below)
    # The mean is never the larger. It carries a NaN to the result, which a ReduceMax may skip,
    # unless the whole row is NaN.
    return peak if is_steady else nn.Maximum(peak, nn.ReduceMean(x, last))
