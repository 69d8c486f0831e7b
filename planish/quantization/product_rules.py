"""Rules for products with a matrix of weights, in the schemes that runtimes compute in integers."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from xdsl.ir import SSAValue

from planish.analysis.constants import array, is_constant
from planish.dialects import nn
from planish.dialects.dtypes import F32, I8, I64, U8, Array
from planish.dialects.op import NnOp
from planish.quantization.plan import PlannedRule, levels_of, named_after
from planish.quantization.schemes import BLOCK, Scheme
from planish.quantization.weight_rules import unpacked
from planish.quantization.zero_points import HIGHEST_LEVEL, SYMMETRIC, likely_zero_point
from planish.transforms.rewrite.rule import Outcome, Replace
from planish.transforms.toolkit.build import Value, cast, length, tensor, times
from planish.transforms.toolkit.reshape import reshaped
from planish.transforms.toolkit.uses import bias_after

if TYPE_CHECKING:
    from planish.quantization.rounded import QuantizedWeights
    from planish.quantization.smoothing import Smoothing

_LEAST_PEAK = 1e-30
"""A token of zeros is divided by this."""


def smoothed(x: Value, smoothing: Smoothing) -> Value:
    centred = x if smoothing.centre is None else nn.Subtract(x, smoothing.centre)
    return centred if smoothing.factors is None else nn.Multiply(centred, 1 / smoothing.factors)


def bias_change(rounded: QuantizedWeights, *, has_bias: bool) -> Array | None:
    """What to add to the bias, to undo the centring or, where that costs no op, the mean error."""
    if rounded.smoothing.centre is not None:
        return rounded.mean_result
    return rounded.mean_error if has_bias else None


class ProductRule(PlannedRule):
    roots = (nn.MatMul, nn.Gemm)
    schemes: ClassVar[tuple[Scheme, ...]]

    def product(self, op: NnOp, x: Value, rounded: QuantizedWeights) -> Value:
        raise NotImplementedError

    def match(self, op: NnOp) -> Outcome:
        if not (planned := self.planned(op)) or (rounded := planned[1]).scheme not in self.schemes:
            return None
        alpha, beta = (op.alpha, op.beta) if isinstance(op, nn.Gemm) else (1, 1)
        result = times(
            self.product(op, smoothed(op.operands[0], rounded.smoothing), rounded), alpha
        )
        last, bias = op, op.bias if isinstance(op, nn.Gemm) and beta else None
        if bias is None and (after := bias_after(op)) and array(after[1]).ndim == 1:
            (last, bias), beta = after, 1
        if bias is not None and not is_constant(bias):
            result, bias = nn.Add(result, times(bias, beta)), None
        change = bias_change(rounded, has_bias=bias is not None)
        if bias is not None or change is not None:
            own = 0 if bias is None else beta * array(bias)
            total = np.asarray(own + (0 if change is None else alpha * change), np.float32)
            result = nn.Add(result, named_after(bias or op.operands[1], "corrected", total))
        return Replace({last.result: result})


class QuantizePerToken(ProductRule):
    """x @ weights -> peak * (quantize(x / peak) @ levels) * scales, with each row's own peak"""

    schemes = (Scheme.PER_TOKEN,)

    def product(self, op: NnOp, x: Value, rounded: QuantizedWeights) -> Value:
        return _per_token(op, x, levels_of(rounded, op.operands[1], 1), rounded)


class QuantizePerWindow(PlannedRule):
    """conv(x, weights) -> windows(x) @ weights with a scale for each window, along one axis

    Sound has loud and faint passages, which no fixed range holds together.
    """

    roots = (nn.Conv,)

    def match(self, op: nn.Conv) -> Outcome:
        if not (planned := self.planned(op)) or planned[1].scheme is not Scheme.PER_TOKEN:
            return None
        rounded, (channels, taps) = planned[1], planned[1].layer.weights.shape[1:]
        by_tap = np.arange(channels * taps).reshape(channels, taps).T.ravel()
        terms = rounded.smoothing.centre, rounded.smoothing.factors
        centre, factors = (None if each is None else each[by_tap] for each in terms)
        x = smoothed(_windows(op), replace(rounded.smoothing, centre=centre, factors=factors))
        levels = np.ascontiguousarray(rounded.levels.array().T[by_tap])
        result = _per_token(op, x, named_after(op.weight, "quantized", levels), rounded)
        # ONNX Runtime fuses no Gelu straight after a Mul, so even a layer without a bias gets one.
        bias = bias_change(rounded, has_bias=True)
        if op.bias is not None and is_constant(op.bias):
            bias = array(op.bias) + (0 if bias is None else bias)
        elif op.bias is not None:
            result = nn.Add(result, op.bias)
        result = result if bias is None else nn.Add(result, bias)
        return nn.Transpose(result, perm=(0, 2, 1))


def _windows(op: nn.Conv) -> Value:
    """[batch, windows, taps * channels]"""
    _, channels, taps = tensor(op.weight).static_shape or ()
    (before, after), [stride] = op.explicit_pads or (), op.explicit_strides
    x: Value = nn.Transpose(op.x, perm=(0, 2, 1))
    x = nn.Pad(x, [0, before, 0, 0, after, 0]) if before or after else x
    if taps == stride == 1:
        return x
    offsets = np.arange(taps) * op.explicit_dilations[0]
    end = nn.Subtract(length(x, 1), int(offsets[-1]))
    starts = nn.Range(nn.constant(0, I64), end, nn.constant(stride, I64))
    windows = nn.Gather(x, nn.Add(nn.Unsqueeze(starts, [1]), offsets), axis=1)
    return nn.Reshape(windows, [0, 0, taps * channels])


def _per_token(op: NnOp, x: Value, weights: Value, rounded: QuantizedWeights) -> Value:
    zero = rounded.smoothing.zero_point or likely_zero_point(op.operands[0])
    scale, zero_point = nn.constant(1 / (HIGHEST_LEVEL - zero), F32), nn.constant(zero, U8)
    peak = _row_peaks(x, zero)
    levels = nn.QuantizeLinear(nn.Divide(x, peak), scale, zero_point)
    sums = nn.MatMulInteger(levels, weights, zero_point)
    # ONNX Runtime fuses the Cast and a Mul into the product only if another Mul computes the
    # scale, and it folds no DequantizeLinear. The peak must stay out of that scale: the fused
    # kernel would apply it to the bias too.
    step = nn.DequantizeLinear(nn.constant(zero + 1, U8), scale, zero_point)
    scales = named_after(op.operands[1], "scale", rounded.scales.array()[:, 0])
    return nn.Multiply(nn.Multiply(nn.Cast(sums, to=F32), nn.Multiply(step, scales)), peak)


def _row_peaks(x: Value, zero_point: int) -> Value:
    """For each row, what the highest level must stand for if nothing is to be clipped."""
    # Older ONNX Runtimes ignore a negative axis where the input is empty.
    last = [len(tensor(x).shape or ()) - 1]
    if zero_point == SYMMETRIC:
        peak: Value = nn.ReduceMax(nn.Abs(x), last)
    else:
        below = nn.Multiply(nn.ReduceMin(x, last), 1 - HIGHEST_LEVEL / zero_point)
        peak = nn.Maximum(nn.ReduceMax(x, last), below)
    # The mean is never the larger. It carries a NaN to the result, which a ReduceMax may skip.
    return nn.Maximum(nn.Maximum(peak, _LEAST_PEAK), nn.ReduceMean(x, last))


class QuantizeInBlocks(ProductRule):
    """x @ weights -> x @ dequantize(levels), with a scale for each 32 weights"""

    schemes = (Scheme.BLOCKS, Scheme.BLOCKS_4)

    def product(self, op: NnOp, x: Value, rounded: QuantizedWeights) -> Value:
        old = op.operands[1]
        if rounded.is_table:
            levels, scales = _from_table(rounded, old)
        else:
            levels = levels_of(rounded, old, 1)
            scales = named_after(old, "scale", rounded.block_scales)
        weights = nn.DequantizeLinear(levels, cast(scales, F32), axis=0, block_size=BLOCK)
        return nn.MatMul(x, weights)


def _from_table(rounded: QuantizedWeights, old: SSAValue) -> tuple[Value, Value]:
    """A tied head's levels and scales, which a runtime unpacks from the table's as it loads."""
    layer = rounded.layer
    levels = nn.Cast(unpacked(named_after(old, "quantized", rounded.packed_levels)), to=I8)
    scales = named_after(old, "scale", rounded.scales.array()[..., None])
    matrices = reshaped(levels, (layer.channels, layer.depth)), nn.Squeeze(scales, [2])
    return nn.Transpose(matrices[0]), nn.Transpose(matrices[1])
