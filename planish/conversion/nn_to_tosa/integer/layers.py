"""Convolutions, products and averages of bytes."""

import math
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
from xdsl.ir import SSAValue

from planish.analysis.constants import array, is_constant
from planish.conversion.nn_to_tosa.builders import window
from planish.conversion.nn_to_tosa.builders.sampling import samplings
from planish.conversion.nn_to_tosa.builders.tensors import offset, shape_of
from planish.conversion.nn_to_tosa.integer.levels import IntegerRule, Levels, parameters, simplest
from planish.conversion.nn_to_tosa.integer.ops import (
    LARGEST_SUM,
    IntegerConv,
    IntegerConvTranspose,
    IntegerMatMul,
    IntegerResize,
)
from planish.dialects import names, nn
from planish.dialects.dtypes import I8, I32, Array
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.transforms.rewrite.rule import Declined, Outcome, Replace
from planish.transforms.toolkit.build import Value, sliced, tensor
from planish.transforms.toolkit.folding import evaluated
from planish.transforms.toolkit.uses import bias_after


def weight_terms(value: SSAValue) -> list[Levels]:
    """Returns bytes that add up to `value`, each with one zero point: TOSA's is not per-channel."""
    order = value.owner.permutation if isinstance(value.owner, nn.Transpose) else None
    op = value.owner.operands[0].owner if isinstance(value.owner, nn.Transpose) else value.owner
    if not isinstance(op, nn.DequantizeLinear) or (data := evaluated(op.x)) is None:
        levels = Levels.of(value)
        return [levels] if levels and levels.is_bytes else []
    dtype = facts(op.x).dtype
    if not (found := parameters(op)) or not dtype.is_integer or dtype.bits > 8 or not data.size:
        return []
    scale, centred = found[0], data.astype(np.int16) - found[1].astype(np.int16)
    if order:
        centred = centred.transpose(order)
        scale = simplest(np.array(scale, ndmin=len(order)).transpose(order))
    parts = [centred] if np.ptp(centred) <= 255 else [centred // 2, centred - centred // 2]
    zeros = (int(np.clip(0, -128 - part.min(), 127 - part.max())) for part in parts)
    return [
        Levels(_named_after(op.x, part + zero), scale, float(np.abs(part).max()), zero)
        for part, zero in zip(parts, zeros, strict=True)
    ]


def _named_after(old: SSAValue, levels: Array) -> SSAValue:
    names.set_value_name(new := nn.constant(levels, I8), names.value_name(old))
    return new


def _zero(levels: Levels) -> SSAValue:
    return nn.constant(levels.zero, tensor(levels.x).dtype)


def _varies_only_along(levels: Levels, axis: int) -> bool:
    """Whether the scale is the same along all but `axis`, which counts from the end."""
    return all(
        size == 1 or at == axis for at, size in enumerate(levels.scale.shape, -levels.scale.ndim)
    )


def _in_steps(bias: SSAValue | None, scale: Array, channels: int, peak: float) -> Array | None:
    """Returns a constant per-channel bias in steps of `scale`, if it fits on top of `peak`."""
    if bias is None:
        return np.zeros(channels)
    if not is_constant(bias) or array(bias).size not in (1, channels):
        return None
    steps = np.broadcast_to(np.rint(array(bias).ravel() / scale.ravel()), channels)
    return steps if (np.abs(steps) <= LARGEST_SUM - peak).all() else None


def _sums(parts: list[Value], scale: Array, peak: float, bias: Array) -> Levels:
    """Adds up a layer's parts. `peak` bounds the accumulator without its bias."""
    return Levels(reduce(nn.Add, parts), scale, max(peak + np.abs(bias).max(), 1))


def _split_sum(op: NnOp, x: Levels, terms: list[Levels], axes: tuple[int, int]) -> Value:
    """Builds the layer without its bias as a sum of layers of half the depth, to fit 32 bits.

    `axes` are those of `x` and of the weights that are summed over.
    """
    depth = shape_of(op.operands[0])[axes[0]]

    def half(levels: Levels, axis: int, start: int, end: int) -> Value:
        if (data := tensor(levels.x).weights) is None:
            part = sliced(levels.x, axis, start, end)
        else:
            part = nn.constant(data.array().take(range(start, end), axis), data.dtype)
        return replace(levels, x=part).dequantized(op)

    layers: list[Value] = [
        op.with_inputs(half(x, axes[0], *ends), half(weights, axes[1], *ends))
        for ends in ((0, depth // 2), (depth // 2, depth))
        for weights in terms
    ]
    return reduce(nn.Add, layers)


def _largest_row(terms: list[Levels], axis: int) -> float:
    def largest(term: Levels) -> float:
        if (data := tensor(term.x).weights) is None:
            return term.peak * math.prod(shape := shape_of(SSAValue.get(term.x))) / shape[axis]
        rows = np.moveaxis(np.abs(data.array().astype(np.int16) - term.zero), axis, 0)
        return float(rows.reshape(len(rows), -1).sum(1).max())

    return sum(map(largest, terms))


class ConvolveLevels(IntegerRule):
    """conv(dequantize(x), dequantize(w), bias) -> dequantize(conv(x, w, bias)), in 32 bits"""

    roots = (nn.Conv, nn.ConvTranspose)

    def match(self, op: nn.Conv | nn.ConvTranspose) -> Outcome:
        if not (x := Levels.of_bytes(op.x)) or not (terms := weight_terms(op.weight)):
            return None
        axis, rank = int(isinstance(op, nn.ConvTranspose)), facts(op.weight).rank
        if not _varies_only_along(terms[0], axis - rank):
            return Declined("the weights have several scales within one filter")
        scale, channels = x.scale * terms[0].scale.ravel(), shape_of(op.result)[1]
        scale = np.resize(scale, channels)  # a transposed one repeats them for each group
        along_channels = (channels, *[1] * (rank - 2))
        if (peak := x.peak * _largest_row(terms, axis)) > LARGEST_SUM:
            if op.group > 1 or shape_of(op.x)[1] == 1:
                return Declined("its sums may not fit 32 bits, and have no channels to split")
            real = _split_sum(op, x, terms, (1, 1 - axis))
            return real if op.bias is None else nn.Add(real, nn.Reshape(op.bias, along_channels))
        late = op.bias if (bias := _in_steps(op.bias, scale, channels, peak)) is None else None
        bias = np.zeros(channels) if bias is None else bias
        kind = IntegerConvTranspose if axis else IntegerConv
        steps = nn.constant(bias, I32)
        parts: list[Value] = [
            kind(x.x, w.x, None if i else steps, _zero(x), _zero(w), **op.field_values)
            for i, w in enumerate(terms)
        ]
        real = _sums(parts, scale.reshape(along_channels), peak, bias).dequantized(op)
        return real if late is None else nn.Add(real, nn.Reshape(late, along_channels))


class MultiplyLevelMatrices(IntegerRule):
    """dequantize(a) @ dequantize(b) + bias -> dequantize(a @ b + bias), in 32 bits"""

    roots = (nn.MatMul,)

    def match(self, op: nn.MatMul) -> Outcome:
        if not Levels.of(op.lhs) and not Levels.of(op.rhs):
            return None
        lefts, terms = weight_terms(op.lhs), weight_terms(op.rhs)
        if len(lefts) != 1 or not terms or facts(op.result).static_shape is None:
            return None
        x, w = lefts[0], terms[0]
        by_row = _varies_only_along(x, -2) and not w.scale.ndim and facts(op.rhs).rank > 1
        by_column = _varies_only_along(w, -1) and not x.scale.ndim
        if not (by_row or by_column) or (w.scale.ndim and facts(op.rhs).rank == 1):
            return Declined("the scales vary within a sum, or along both axes of the result")
        scale, is_layer = x.scale * np.squeeze(w.scale), facts(op.rhs).rank == 2
        depth = shape_of(op.lhs)[-1] * sum(term.peak for term in terms)
        if (peak := x.peak * (_largest_row(terms, 1) if is_layer else depth)) > LARGEST_SUM:
            return _split_sum(op, x, terms, (-1, max(facts(op.rhs).rank - 2, 0)))
        takes_bias = is_layer and by_column and tensor(w.x).weights is not None
        last, bias = (takes_bias and _column_bias(op, scale, peak)) or (op, None)
        parts: list[Value] = []
        for w in terms:
            zeros = _zero(x), _zero(w)
            steps = None if parts or bias is None else nn.constant(bias, I32)
            parts.append(IntegerMatMul(x.x, w.x, *zeros, steps))
        sums = _sums(parts, scale, peak, np.zeros(1) if bias is None else bias)
        return Replace({last.result: sums.dequantized(op)})


def _column_bias(op: nn.MatMul, scale: Array, peak: float) -> tuple[NnOp, Array] | None:
    """Returns the sum that follows `op`, and what it adds to each column, in steps of `scale`."""
    if not (after := bias_after(op)) or facts(after[0].result).shape != facts(op.result).shape:
        return None
    if math.prod(shape_of(after[1])[:-1]) > 1:
        return None
    bias = _in_steps(after[1], scale, shape_of(op.rhs)[1], peak)
    return None if bias is None else (after[0], bias)


class SplitWideOperand(IntegerRule):
    """x @ w -> high(x) @ w + low(x) @ w, for levels that fit two bytes, such as a mean of bytes"""

    roots = (nn.MatMul,)

    def match(self, op: nn.MatMul) -> Outcome:
        x = Levels.of(op.lhs)
        if x is None or x.is_bytes or x.scale.ndim or not weight_terms(op.rhs):
            return None
        if x.peak >= 2**15:
            return Declined("its input has no 8-bit range, and does not fit two bytes")
        high, low = (
            Levels(Levels(part, np.ones(()), 255).rescaled(1, zero, I8), x.scale * step, 255, zero)
            for part, step, zero in (
                (nn.BitShift(x.x, 8, direction="RIGHT"), 256, 0),
                (nn.BitwiseAnd(x.x, 255), 1, -128),
            )
        )
        return nn.Add(*(nn.MatMul(part.dequantized(op), op.rhs) for part in (high, low)))


class PoolLevels(IntegerRule):
    """average_pool(dequantize(x)) -> dequantize(a depthwise conv with ones) / count

    TOSA's own pool would round to the input's scale, which is often the coarser one.
    """

    roots = (nn.AveragePool,)

    def match(self, op: nn.AveragePool) -> Outcome:
        x = Levels.of_bytes(op.x)
        if x is None or facts(op.result).static_shape is None or len(op.kernel) > 2:
            return None
        axes, channels = window.fitted(op), shape_of(op.x)[1]
        peak = x.peak * math.prod(axis.kernel for axis in axes)
        if peak > LARGEST_SUM or window.why_too_dilated(axes):
            return Declined("its window is too large for a convolution of bytes")
        ones = nn.constant(np.ones((channels, 1, *(op.kernel_shape or ()))), I8)
        pads = [*(axis.before for axis in axes), *(max(axis.after, 0) for axis in axes)]
        steps: dict[str, Any] = {"strides": op.strides, "dilations": op.dilations, "pads": pads}
        sums = IntegerConv(x.x, ones, None, _zero(x), nn.constant(0, I8), group=channels, **steps)
        real = Levels(sums, x.scale, peak).dequantized(op)
        return nn.Multiply(real, simplest(1 / op.counts(shape_of(op.x), op.count_include_pad)))


class ResizeLevels(IntegerRule):
    """A bilinear resize(dequantize(x)) -> dequantize(resize(x)), in 32 bits"""

    roots = (nn.Resize,)

    def match(self, op: nn.Resize) -> Outcome:
        if op.mode != "linear" or not (x := Levels.of_bytes(op.x)) or not (axes := samplings(op)):
            return None
        gain = math.prod(axis.numerator for axis in axes.values())
        zero = x.zero - offset(tensor(x.x).dtype)
        signed = x.rescaled(float(x.scale), zero, I8)
        sums: Value = IntegerResize(signed, *op.inputs[1:], gain=gain, **op.field_values)
        sums = nn.Subtract(sums, zero * gain) if zero else sums
        return Levels(sums, x.scale / gain, x.peak * gain).dequantized(op)


RULES = (ConvolveLevels, MultiplyLevelMatrices, SplitWideOperand, PoolLevels, ResizeLevels)
