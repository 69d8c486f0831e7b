"""Rules for products with a matrix of weights, in the schemes that runtimes compute in integers."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import reduce
from typing import TYPE_CHECKING, ClassVar, NamedTuple, TypeAlias

import numpy as np
from xdsl.ir import Operation, SSAValue

from planish.analysis.constants import array, is_constant, weights
from planish.dialects import nn
from planish.dialects.dtypes import F32, I8, I64, Array
from planish.dialects.op import NnOp
from planish.quantization.plan import PlannedRule, levels_of, named_after
from planish.quantization.schemes import BLOCK, Scheme
from planish.quantization.tokens import quantized_tokens
from planish.quantization.weight_rules import unpacked
from planish.transforms.rewrite.rule import Outcome, Replace
from planish.transforms.toolkit.build import Value, cast, length, tensor, times
from planish.transforms.toolkit.constants import concatenated
from planish.transforms.toolkit.reshape import reshaped
from planish.transforms.toolkit.uses import bias_after, in_block_order

if TYPE_CHECKING:
    from planish.quantization.rounded import QuantizedWeights
    from planish.quantization.smoothing import Smoothing


_Multiplier: TypeAlias = Callable[[Value, Value], Value]
"""Multiplies an input by weights, given as their levels and scales."""


def smoothed(x: Value, smoothing: Smoothing) -> Value:
    centred = x if smoothing.centre is None else nn.Subtract(x, smoothing.centre)
    return centred if smoothing.factors is None else nn.Multiply(centred, 1 / smoothing.factors)


def bias_change(rounded: QuantizedWeights, *, has_bias: bool) -> Array | None:
    """What to add to the bias, to undo the centring or, where that costs no op, the mean error."""
    if rounded.smoothing.centre is not None:
        return rounded.mean_result
    return rounded.mean_error if has_bias else None


class _Bias(NamedTuple):
    """What is added to a product."""

    last: NnOp
    """The op that gives the sum."""
    constant: SSAValue | None
    computed: Value | None

    def added_to(self, product: Value) -> Value:
        terms = (term for term in (self.computed, self.constant) if term is not None)
        return reduce(nn.Add, terms, product)


def _alpha(op: NnOp) -> float:
    return op.alpha if isinstance(op, nn.Gemm) else 1


def _bias(op: NnOp, rounded: QuantizedWeights) -> _Bias:
    beta = op.beta if isinstance(op, nn.Gemm) else 1
    last, bias, computed = op, op.bias if isinstance(op, nn.Gemm) and beta else None, None
    if bias is None and (after := bias_after(op)) and array(after[1]).ndim == 1:
        (last, bias), beta = after, 1
    if bias is not None and not is_constant(bias):
        computed, bias = times(bias, beta), None
    change = bias_change(rounded, has_bias=bias is not None)
    if bias is None and change is None:
        return _Bias(last, None, computed)
    own = 0 if bias is None else beta * array(bias)
    total = np.asarray(own + (0 if change is None else _alpha(op) * change), np.float32)
    return _Bias(last, named_after(bias or op.operands[1], "corrected", total), computed)


class ProductRule(PlannedRule):
    roots = (nn.MatMul, nn.Gemm)
    schemes: ClassVar[tuple[Scheme, ...]]

    def product(self, op: NnOp, x: Value, rounded: QuantizedWeights) -> Value:
        raise NotImplementedError

    def rounded(self, op: Operation) -> QuantizedWeights | None:
        planned = self.planned(op) if isinstance(op, nn.MatMul | nn.Gemm) else None
        return planned[1] if planned and planned[1].scheme in self.schemes else None

    def match(self, op: NnOp) -> Outcome:
        if (rounded := self.rounded(op)) is None:
            return None
        result = self.product(op, smoothed(op.operands[0], rounded.smoothing), rounded)
        bias = _bias(op, rounded)
        return Replace({bias.last.result: bias.added_to(times(result, _alpha(op)))})


class _SiblingRule(ProductRule):
    """Rewrites together the products that read one value, which share what is done to it.

    On few rows they become one product and a split. On many, the split costs more than it saves.
    """

    @property
    def fewest_merged(self) -> int:
        return 2

    def multiplier(self, op: NnOp, x: Value, rounded: QuantizedWeights) -> _Multiplier:
        raise NotImplementedError

    def constants(self, rounded: QuantizedWeights, old: SSAValue) -> tuple[Value, Value]:
        """The levels and the scales, with the channels along the last axis."""
        raise NotImplementedError

    def match(self, op: NnOp) -> Outcome:
        if (rounded := self.rounded(op)) is None:
            return None
        siblings, source = self._siblings(op, rounded), op.operands[0]
        equalized = x = SSAValue.get(smoothed(source, rounded.smoothing))
        while x is not source and isinstance(x.owner, Operation):
            self.plan.equalizing[x.owner], x = None, x.owner.operands[0]
        multiply, results = self.multiplier(op, equalized, rounded), dict[SSAValue, SSAValue]()
        parts = [
            _Sibling(each, _bias(each, own), *self.constants(own, each.operands[1]))
            for each, own in siblings.items()
        ]
        alone = (x for x in parts if len(siblings[x.op].layer.uses) == 1)  # or it is stored twice
        merged = [x for x in alone if x.is_plain] if self.plan.takes_few_rows(source) else []
        if len(merged) >= self.fewest_merged:
            results |= _merged(multiply, merged)
        for part in (part for part in parts if part.bias.last.result not in results):
            product = times(multiply(part.levels, part.scales), _alpha(part.op))
            results[part.bias.last.result] = SSAValue.get(part.bias.added_to(product))
        return Replace(results, before=parts[0].op)

    def _siblings(self, op: NnOp, rounded: QuantizedWeights) -> dict[NnOp, QuantizedWeights]:
        def kind(each: NnOp, own: QuantizedWeights) -> object:
            smoothing = own.smoothing.zero_point and id(own.smoothing)
            unmoved = None if all(map(is_constant, each.operands[2:])) else each
            return each.parent, own.storage, smoothing, self.plan.steady.get(each), unmoved

        users = (use.operation for use in op.operands[0].uses if use.index == 0)
        found = {
            user: own
            for user in users
            if isinstance(user, NnOp) and (own := self.rounded(user))
            if kind(user, own) == kind(op, rounded)
        }
        return {each: found[each] for each in in_block_order(found)}


class _Sibling(NamedTuple):
    op: NnOp
    bias: _Bias
    levels: Value
    scales: Value

    @property
    def width(self) -> int:
        return weights(SSAValue.get(self.scales)).shape[-1]

    @property
    def is_plain(self) -> bool:
        is_vector = not self.bias.constant or weights(self.bias.constant).shape == (self.width,)
        return _alpha(self.op) == 1 and is_vector


def _merged(multiply: _Multiplier, parts: Sequence[_Sibling]) -> dict[SSAValue, SSAValue]:
    def joined(suffix: str, constants: Iterable[Value]) -> SSAValue:
        whole = concatenated([SSAValue.get(each) for each in constants], -1)
        return named_after(parts[0].op.operands[1], f"merged_{suffix}", weights(whole))

    levels = joined("quantized", (part.levels for part in parts))
    result = multiply(levels, joined("scale", (part.scales for part in parts)))
    if any(part.bias.constant for part in parts):
        biases = (x.bias.constant or nn.constant(np.zeros(x.width), F32) for x in parts)
        result = nn.Add(result, joined("bias", biases))
    split = nn.Split(result, [part.width for part in parts], axis=-1, results=len(parts))
    return {part.bias.last.result: y for part, y in zip(parts, split.results, strict=True)}


class QuantizePerToken(_SiblingRule):
    """x @ weights -> peak * (quantize(x / peak) @ levels) * scales

    Each row has its own peak, or a calibrated one serves all.
    """

    schemes = (Scheme.PER_TOKEN,)

    @property
    def fewest_merged(self) -> int:
        """In a token's own branch a product is one op, so a pair saves no more than its split."""
        return 3 if self.plan.has_token_branch else 2

    def multiplier(self, op: NnOp, x: Value, rounded: QuantizedWeights) -> _Multiplier:
        return quantized_tokens(self.plan, op, x, rounded.smoothing).times

    def constants(self, rounded: QuantizedWeights, old: SSAValue) -> tuple[Value, Value]:
        return levels_of(rounded, old, 1), _scales(rounded, old)


def _scales(rounded: QuantizedWeights, old: SSAValue) -> SSAValue:
    return named_after(old, "scale", rounded.scales.array()[:, 0])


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
        tokens = quantized_tokens(self.plan, op, x, rounded.smoothing)
        result = tokens.times(
            named_after(op.weight, "quantized", levels), _scales(rounded, op.weight)
        )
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


class QuantizeInBlocks(_SiblingRule):
    """x @ weights -> x @ dequantize(levels), with a scale for each 32 weights"""

    schemes = (Scheme.BLOCKS, Scheme.BLOCKS_4)

    def multiplier(self, op: NnOp, x: Value, rounded: QuantizedWeights) -> _Multiplier:
        return lambda levels, scales: nn.MatMul(
            x, nn.DequantizeLinear(levels, cast(scales, F32), axis=0, block_size=BLOCK)
        )

    def constants(self, rounded: QuantizedWeights, old: SSAValue) -> tuple[Value, Value]:
        if rounded.is_table:
            return _from_table(rounded, old)
        return levels_of(rounded, old, 1), named_after(old, "scale", rounded.block_scales)


def _from_table(rounded: QuantizedWeights, old: SSAValue) -> tuple[Value, Value]:
    """A tied head's levels and scales, which a runtime unpacks from the table's as it loads."""
    layer = rounded.layer
    levels = nn.Cast(unpacked(named_after(old, "quantized", rounded.packed_levels)), to=I8)
    scales = named_after(old, "scale", rounded.scales.array()[..., None])
    matrices = reshaped(levels, (layer.channels, layer.depth)), nn.Squeeze(scales, [2])
    return nn.Transpose(matrices[0]), nn.Transpose(matrices[1])
