"""Rules for static quantisation, in the QDQ form: each range is fixed ahead of time."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from xdsl.ir import SSAValue

from planish.analysis.constants import array, is_constant
from planish.dialects import nn
from planish.dialects.dtypes import I8, Array
from planish.dialects.op import NnOp
from planish.quantization.plan import PlannedRule, fake_quantized, levels_of, named_after
from planish.quantization.product_rules import ProductRule, bias_change, smoothed
from planish.quantization.schemes import Scheme
from planish.transforms.rewrite.rule import Outcome, Replace
from planish.transforms.toolkit.build import Value, cast
from planish.transforms.toolkit.uses import bias_after

if TYPE_CHECKING:
    from planish.quantization.layers import Layer
    from planish.quantization.ranges import ScaleAndZeroPoint
    from planish.quantization.rounded import QuantizedWeights

_WithBias: TypeAlias = nn.Conv | nn.ConvTranspose | nn.Gemm


def channel_bias(op: NnOp, channels: int) -> Array | None:
    """The bias of a convolution or a plain gemm, if it can be held as one integer a channel."""
    if not isinstance(op, _WithBias) or op.field_values.keys() & {"alpha", "beta"}:
        return None
    if op.bias is None:
        return np.zeros(channels, np.float32)
    if not is_constant(op.bias) or array(op.bias).shape[:-1] not in ((), (1,)):
        return None
    bias = np.broadcast_to(array(op.bias).ravel(), channels)
    return bias if np.isfinite(bias).all() else None


def bias_sizes(layer: Layer) -> Array:
    """For each channel, the largest constant that a kernel may add to the layer's integer sums."""
    return np.asarray(np.max([_bias_sizes(use.op, layer.channels) for use in layer.uses], 0))


def _bias_sizes(op: NnOp, channels: int) -> Array:
    # ONNX Runtime also takes the Add after a product into the kernel.
    after = bias_after(op) if isinstance(op, nn.MatMul | nn.Gemm) else None
    terms = [op.bias if isinstance(op, _WithBias) else None, after[1] if after else None]
    sizes = np.zeros(channels, np.float32)
    for term in terms:
        if term is not None and is_constant(term):
            magnitudes = np.abs(np.atleast_2d(array(term)))
            magnitudes = np.where(np.isfinite(magnitudes), magnitudes, 0)
            by_channel = magnitudes.reshape(-1, magnitudes.shape[-1]).max(0)
            sizes += by_channel if len(by_channel) == channels else by_channel.max()
    return sizes


def _dequantized(op: NnOp, rounded: QuantizedWeights, axis: int) -> Value:
    old, scales = op.operands[1], rounded.scales.array()[:, 0]
    levels = cast(levels_of(rounded, old, axis), I8)
    zero_points = np.zeros(len(scales), np.int8)
    return nn.DequantizeLinear(levels, named_after(old, "scale", scales), zero_points, axis=axis)


class QuantizeResult(PlannedRule):
    """y -> dequantize(quantize(y)), for all its users"""

    roots = (NnOp,)

    def match(self, op: NnOp) -> Outcome:
        if (parameters := self.plan.results.pop(op, None)) is None:
            return None
        used = (result for result in op.results if result.first_use)
        return Replace({y: fake_quantized(y, parameters) for y in used}, before=op.next_op)


class QuantizeOperands(PlannedRule):
    """op(x) -> op(dequantize(quantize(x))), for an op without weights among static layers"""

    roots = (NnOp,)

    def match(self, op: NnOp) -> Outcome:
        if op in self.plan.weights or not (ranges := self.plan.operands.get(op)):
            return None
        inputs = [
            fake_quantized(x, ranges[i]) if x and i in ranges else x
            for i, x in enumerate(op.inputs)
        ]
        return None if tuple(inputs) == op.inputs else op.with_inputs(*inputs)


class QuantizeStaticLayer(PlannedRule):
    """conv(x, weights, bias) -> the same on 8, 8 and 32 bits, each dequantised; and gemm alike"""

    roots = (nn.Conv, nn.ConvTranspose, nn.Gemm)

    def match(self, op: _WithBias) -> Outcome:
        if not (planned := self.planned(op)) or not (rounded := planned[1]).scheme.is_static:
            return None
        bias, is_conv = channel_bias(op, rounded.layer.channels), not isinstance(op, nn.Gemm)
        if bias is None and not is_conv:
            return None
        x, parameters = smoothed(op.operands[0], rounded), self.plan.operands.get(op, {}).get(0)
        x = fake_quantized(x, parameters) if parameters else x
        weights = _dequantized(op, rounded, 0 if isinstance(op, nn.Conv) else 1)
        if bias is None:
            return op.with_inputs(x, weights, op.bias)
        change = bias_change(rounded, has_bias=True)
        bias = np.asarray(bias if change is None else bias + change)
        held = _in_32_bits(bias, parameters, rounded, op) if parameters else bias
        fields = {} if is_conv else {"trans_b": False}
        return op.with_inputs(x, weights, held, **fields)


def _in_32_bits(
    bias: Array, parameters: ScaleAndZeroPoint, rounded: QuantizedWeights, op: _WithBias
) -> Value:
    steps = np.float32(parameters.scale) * rounded.scales.array()[:, 0]
    old: SSAValue = op.bias or op.operands[1]
    levels = np.rint(bias / steps.astype(np.float64)).clip(-(2**31), 2**31 - 1).astype(np.int32)
    return nn.DequantizeLinear(named_after(old, "int32", levels), steps, axis=0)


class QuantizeStaticProduct(ProductRule):
    """x @ weights -> dequantize(quantize(x)) @ dequantize(levels)"""

    schemes = (Scheme.STATIC, Scheme.STATIC_4)

    def product(self, op: NnOp, x: Value, rounded: QuantizedWeights) -> Value:
        if parameters := self.plan.operands.get(op, {}).get(0):
            x = fake_quantized(x, parameters)
        return nn.MatMul(x, _dequantized(op, rounded, 1))
