"""Rules for static quantisation, in the QDQ form: each range is fixed ahead of time."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from xdsl.ir import SSAValue

from planish.analysis.constants import array, is_constant
from planish.dialects import nn
from planish.dialects.dtypes import F32, I8, Array
from planish.dialects.op import NnOp
from planish.quantization.channels import Channels, Rescaling
from planish.quantization.gates import (
    SIGMOID_REACH,
    SelfGate,
    along_channels,
    by_channel,
    scaling_after,
)
from planish.quantization.plan import PlannedRule, levels_of, named_after
from planish.quantization.product_rules import ProductRule, bias_change, smoothed
from planish.quantization.ranges import ScaleAndZeroPoint
from planish.quantization.schemes import Scheme
from planish.quantization.static_region import is_global_pool
from planish.transforms.rewrite.rule import Outcome, Replace
from planish.transforms.toolkit.build import Value, cast, tensor
from planish.transforms.toolkit.uses import bias_after

if TYPE_CHECKING:
    from planish.quantization.layers import Layer
    from planish.quantization.rounded import QuantizedWeights

_WithBias: TypeAlias = nn.Conv | nn.ConvTranspose | nn.Gemm
_WEIGHTED = (nn.Conv, nn.Gemm, nn.MatMul)
_TAP, _LARGEST_BIAS = 63, 2**30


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


class _StaticRule(PlannedRule):
    def weights(self, levels: Value, scales: Array, old: SSAValue, axis: int) -> Value:
        if not self.plan.kernels.forms.per_channel_weights:
            return nn.DequantizeLinear(
                levels, named_after(old, "scale", np.asarray(scales[0])), nn.constant(0, I8)
            )
        zero_points = np.zeros(len(scales), np.int8)
        return nn.DequantizeLinear(
            levels, named_after(old, "scale", scales), zero_points, axis=axis
        )

    def bias(self, bias: Array, steps: Array, old: SSAValue) -> Value:
        """The bias in 32 bits, where `steps` is the input's scale times the weights'."""
        if not self.plan.kernels.has_integer_bias:
            return named_after(old, "corrected", bias.astype(np.float32))
        levels = np.rint(bias / steps.astype(np.float64)).clip(-(2**31), 2**31 - 1)
        held = named_after(old, "int32", levels.astype(np.int32))
        if not self.plan.kernels.forms.per_channel_weights:
            return nn.DequantizeLinear(held, nn.constant(steps[0], F32))
        return nn.DequantizeLinear(held, steps, axis=0)

    def between(self, lowest: float, highest: float, x: Value) -> Value:
        is_symmetric = self.plan.kernels.forms.symmetric_activations
        parameters = ScaleAndZeroPoint.between(lowest, highest, is_symmetric=is_symmetric)
        return self.fake_quantized(x, parameters)

    def by_channel(self, x: Value, scale: float, slopes: Array, offsets: Array) -> Value:
        """`x * slopes + offsets` as a depthwise convolution, for `x` in steps of `scale`.

        That has exact constants, and is faster than an integer Mul or Add that broadcasts.
        """
        # The slope of a channel may be far below the range that its bias needs.
        scales = np.maximum(np.abs(slopes) / _TAP, np.abs(offsets) / scale / _LARGEST_BIAS)
        scales = np.maximum(scales, 1e-20).astype(np.float32)
        taps = np.rint(slopes / scales).astype(np.int8)
        levels = nn.constant(along_channels(taps, tensor(x).rank + 1))
        weights, steps = self.weights(levels, scales, levels, 0), np.float32(scale) * scales
        return nn.Conv(x, weights, self.bias(offsets, steps, levels), group=len(slopes))


class QuantizeResult(_StaticRule):
    """y -> dequantize(quantize(y)), for all its users"""

    roots = (NnOp,)

    def match(self, op: NnOp) -> Outcome:
        if (parameters := self.plan.results.pop(op, None)) is None:
            return None
        used = (result for result in op.results if result.first_use)
        return Replace({y: self.fake_quantized(y, parameters) for y in used}, before=op.next_op)


class QuantizeOperands(_StaticRule):
    """op(x) -> op(dequantize(quantize(x))), for an op without weights among static layers"""

    roots = (NnOp,)

    def match(self, op: NnOp) -> Outcome:
        if op in self.plan.weights or not (ranges := self.plan.operands.get(op)):
            return None
        kernels = self.plan.kernels
        if kernels.scales_by_convolving and (found := by_channel(op)) and np.ptp(found[1]):
            x, values = found
            parameters, ones = ranges[op.operands.index(x)], np.ones_like(values)
            terms = (ones, values) if isinstance(op, nn.Add) else (values, 0 * ones)
            rounded = self.fake_quantized(x, parameters)
            return self.by_channel(rounded, _scale_of(rounded), *terms)
        inputs = [
            self.fake_quantized(x, ranges[i]) if x and i in ranges else x
            for i, x in enumerate(op.inputs)
        ]
        is_pool = isinstance(op, nn.ReduceMean) and op.keepdims and is_global_pool(op)
        if is_pool and kernels.has_global_pool:  # runtimes have no mean in integers
            return nn.GlobalAveragePool(inputs[0])
        return None if tuple(inputs) == op.inputs else op.with_inputs(*inputs)


def _scale_of(x: Value) -> float:
    dequantize = x.owner if isinstance(x, SSAValue) else x
    assert isinstance(dequantize, nn.DequantizeLinear)
    return float(array(dequantize.scale).item())


class QuantizeStaticLayer(_StaticRule):
    """conv(x, weights, bias) -> the same on 8, 8 and 32 bits, each dequantised; and gemm alike"""

    roots = (nn.Conv, nn.ConvTranspose, nn.Gemm)

    def match(self, op: _WithBias) -> Outcome:
        if not (planned := self.planned(op)) or not (rounded := planned[1]).scheme.is_static:
            return None
        bias = channel_bias(op, rounded.layer.channels)
        if bias is None and isinstance(op, nn.Gemm):
            return None
        if bias is None or op not in self.plan.gated or not (gate := SelfGate.after(op.result)):
            return self._layer(op, rounded, bias, np.ones(1, np.float32))
        last, factors = scaling_after(gate.result) or (gate.ops[-1], None)
        ones = np.ones(rounded.layer.channels, np.float32)
        y = self._layer(op, rounded, bias, ones if factors is None else factors)
        y = self.fake_quantized(y, parameters := self.plan.gated[op])
        opening = y
        if gate.is_hard or gate.slope != 1 or factors is not None:
            slopes = gate.slope / (ones if factors is None else factors)
            opening = self.by_channel(y, parameters.scale, slopes, gate.offset * ones)
            if not gate.is_hard:
                opening = self.between(-SIGMOID_REACH, SIGMOID_REACH, opening)
        opening = nn.Clip(opening, 0.0, 1.0) if gate.is_hard else nn.Sigmoid(opening)
        return Replace({last.result: nn.Multiply(y, self.between(0, 1, opening))})

    def _layer(
        self, op: _WithBias, rounded: QuantizedWeights, bias: Array | None, factors: Array
    ) -> Value:
        """The layer in integers, with its result times `factors`."""
        x, parameters = (
            smoothed(op.operands[0], rounded.smoothing),
            self.plan.operands.get(op, {}).get(0),
        )
        x = self.fake_quantized(x, parameters) if parameters else x
        old, axis = op.operands[1], 0 if isinstance(op, nn.Conv) else 1
        scales = rounded.scales.array()[:, 0] * factors
        weights = self.weights(cast(levels_of(rounded, old, axis), I8), scales, old, axis)
        if bias is None:
            return op.with_inputs(x, weights, op.bias)
        change = bias_change(rounded, has_bias=True)
        held: Value | Array = np.asarray((bias if change is None else bias + change) * factors)
        if parameters:
            held = self.bias(
                np.asarray(held), np.float32(parameters.scale) * scales, op.bias or old
            )
        fields = {"trans_b": False} if isinstance(op, nn.Gemm) else {}
        return op.with_inputs(x, weights, held, **fields)


class QuantizeStaticProduct(ProductRule, _StaticRule):
    """x @ weights -> dequantize(quantize(x)) @ dequantize(levels)"""

    schemes = (Scheme.STATIC, Scheme.STATIC_4)

    def product(self, op: NnOp, x: Value, rounded: QuantizedWeights) -> Value:
        if parameters := self.plan.operands.get(op, {}).get(0):
            x = self.fake_quantized(x, parameters)
        levels = cast(levels_of(rounded, old := op.operands[1], 1), I8)
        return nn.MatMul(x, self.weights(levels, rounded.scales.array()[:, 0], old, 1))


class FoldUnusedFactors(PlannedRule):
    """conv(swish(x) * s, weights) -> conv(swish(x), weights * s), where no value has 8 bits"""

    roots = (NnOp,)

    @cached_property
    def _rescaling(self) -> Rescaling:
        rescaling = Rescaling()
        for op, factors in self.plan.unused_factors.items():
            if op.parent is not None:
                layers = {each for each in op.parent.ops if isinstance(each, _WEIGHTED)}
                if not (channels := Channels.around(op.results[0], layers)).why_fixed:
                    rescaling.divide(channels, factors)
        return rescaling

    def match(self, op: NnOp) -> Outcome:
        return self._rescaling.of(op)
