"""ONNX Runtime's attention with a padding mask."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from xdsl.ir import SSAValue

from planish.dialects import dims
from planish.dialects.arrays import as_array
from planish.dialects.axis_maps import AxisMap, batch_first
from planish.dialects.dims import Dim, Shape
from planish.dialects.dtypes import FLOAT, Array, widened
from planish.dialects.errors import require
from planish.dialects.fields import (
    Bool,
    Float,
    Int,
    Ints,
    Operand,
    OptionalOperand,
    optional_indices,
)
from planish.dialects.inference import facts
from planish.dialects.ops.attention import join_heads, softmax_or_zeros, split_heads
from planish.dialects.ops.microsoft.activation import biased
from planish.dialects.ops.products import blas_ready
from planish.dialects.ops.vendor import VendorOp
from planish.dialects.tensor import Tensor, agreed, require_broadcasts_to


def head_size(hidden: Dim, heads: int) -> Dim:
    divides = heads >= 1 and not dims.differ(hidden % heads, 0)
    require(divides, f"{hidden} features do not make {heads} heads")
    return hidden // heads


def scaled_scores(queries: Array, keys: Array, scale: float) -> Array:
    """A `scale` of 0 stands for the usual one."""
    return as_array(queries @ keys.swapaxes(2, 3) * (scale or 1 / math.sqrt(queries.shape[3])))


class PaddedAttention(VendorOp):
    """`mask_filter_value` is added to the score of each key that `mask` hides.

    `mask` is [batch, keys] or [batch, queries, keys], and is positive for the keys that count. Or
    it lists where each sequence ends, and then perhaps where each starts. With `unidirectional`, a
    query sees no later key. A `scale` of 0 stands for `1 / sqrt(head size)`.
    """

    num_heads = Int()
    scale = Float(0.0)
    mask_filter_value = Float(-10000.0)
    unidirectional = Bool(False)

    def check_masks(self, scores: Shape, mask: Tensor | None, bias: Tensor | None) -> None:
        batch, _, queries, keys = scores
        require_broadcasts_to(bias, scores)
        if mask is not None and mask.shape is not None:
            require(1 <= mask.rank <= 3, f"'mask' must have rank 1 to 3, not {mask.rank}")
            if mask.rank == 1:
                is_other = all(dims.differ(mask.size, count * batch) for count in (1, 2))
                require(not is_other, "'mask' must list one or two numbers for each sequence")
            else:
                require_broadcasts_to(mask, (batch, *[queries] * (mask.rank - 2), keys))

    def attend(
        self, queries: Array, keys: Array, values: Array, mask: Array | None, bias: Array | None
    ) -> Array:
        scores = scaled_scores(queries, keys, self.scale)
        batch, _, length, total = scores.shape
        counts = np.array(True) if mask is None else _counted(mask, batch, total)
        added = np.where(counts, 0, self.mask_filter_value).astype(scores.dtype)
        if self.unidirectional:
            is_earlier = np.tri(length, total, total - length, bool)
            added = np.where(is_earlier, added, np.finfo(scores.dtype).min)
        return join_heads(softmax_or_zeros(scores + biased(added, bias)) @ values)


def _counted(mask: Array, batch: int, keys: int) -> Array:
    if mask.ndim > 1:
        return (mask[:, None, None] if mask.ndim == 2 else mask[:, None]) > 0
    limits, position = mask.reshape(-1, 1, 1, 1), np.arange(keys)
    starts = limits[batch:] if len(mask) == 2 * batch else 0
    return as_array((starts <= position) & (position < limits[:batch]))


class MicrosoftAttention(PaddedAttention):
    """Self-attention on the queries, keys and values that `x @ weight + bias` holds side by side.

    `past` and the optional result hold the keys and the values: [2, batch, heads, keys, head size].
    """

    name = "nn.microsoft_attention"
    x = Operand(FLOAT)
    weight = Operand(FLOAT)
    bias = OptionalOperand(FLOAT)
    mask = optional_indices()
    past = OptionalOperand(FLOAT)
    attention_bias = OptionalOperand(FLOAT)
    qkv_hidden_sizes = Ints().optional()
    do_rotary = Bool(False)
    past_present_share_buffer = Bool(False)

    def sample_map(self, result: SSAValue, axis: int) -> AxisMap:
        if axis != (0 if result is self.result else 1):
            return None
        axes = list(batch_first("x", "mask", shared=["attention_bias"])(self, result, 0) or ())
        return [*axes[:4], 1 if self.past else None, *axes[5:]]

    def hidden_sizes(self, columns: Any) -> Any:
        return self.qkv_hidden_sizes or (head_size(columns, 3),) * 3

    def infer(self, x: Tensor, weight: Tensor, *optional: Tensor | None) -> Sequence[Tensor]:
        bias, mask, past, attention_bias = optional
        require(not self.do_rotary, "'do_rotary' must be false")
        require(not self.past_present_share_buffer, "'past_present_share_buffer' must be false")
        (batch, length, features), (rows, columns) = x.dims_of_rank(3), weight.dims_of_rank(2)
        agreed(features, rows, "inner sizes")
        require_broadcasts_to(bias, (columns,))
        sizes = self.hidden_sizes(columns)
        require(len(sizes) == 3 and sizes[0] == sizes[1], "queries and keys must be equally wide")
        agreed(sum(sizes), columns, "the hidden sizes and the columns of 'weight'")
        depth, value_depth = (head_size(size, self.num_heads) for size in sizes[1:])
        require(depth == value_depth or self.result_count == 1, "values must be as wide as keys")
        total = length + (0 if past is None else past.dims_of_rank(5)[3])
        self.check_masks((batch, self.num_heads, length, total), mask, attention_bias)
        present = weight.with_shape((2, batch, self.num_heads, total, depth))
        return weight.with_shape((batch, length, sizes[2])), present

    def multiply_adds(self) -> Dim:
        (batch, length, _), weight = facts(self.x).dims, facts(self.weight)
        _, key_width, value_width = self.hidden_sizes(weight.dims[1])
        total = length + (0 if self.past is None else facts(self.past).dims[3])
        return dims.product((batch, length, weight.size + total * (key_width + value_width)))

    def compute(self, x: Array, weight: Array, *optional: Array | None) -> tuple[Array, ...]:
        bias, mask, past, attention_bias = optional
        cuts = np.cumsum(self.hidden_sizes(weight.shape[1])[:2])
        parts = np.split(biased(blas_ready(x) @ blas_ready(weight), bias), cuts, 2)
        queries, keys, values = (split_heads(part, self.num_heads) for part in parts)
        if past is not None:
            keys, values = np.concatenate([widened(past), [keys, values]], 3)
        result = self.attend(queries, keys, values, mask, attention_bias)
        return (result, np.stack([keys, values])) if self.result_count > 1 else (result,)


class MultiHeadAttention(PaddedAttention):
    """Attention on operands of [batch, sequence, features], to which `bias` is added first.

    `key` and `value` may instead be split into heads, and then take no bias. The optional results
    are the past and new keys joined, and likewise the values.
    """

    name = "nn.microsoft_multi_head_attention"
    query = Operand(FLOAT)
    key = Operand(FLOAT)
    value = Operand(FLOAT)
    bias = OptionalOperand(FLOAT)
    mask = optional_indices()
    attention_bias = OptionalOperand(FLOAT)
    past_key = OptionalOperand(FLOAT)
    past_value = OptionalOperand(FLOAT)
    sample_map = batch_first(
        "query", "key", "value", "mask", "past_key", "past_value", shared=["attention_bias"]
    )

    def infer(self, *operands: Any) -> Sequence[Tensor]:
        query, key, value, bias, mask, attention_bias, past_key, past_value = operands
        require((past_key is None) == (past_value is None), "needs both past operands or neither")
        (batch, length, hidden), heads = query.dims_of_rank(3), self.num_heads
        depth, values = head_size(hidden, heads), value.dims_of_rank(key.rank)
        if key.rank == 4:
            require(self.result_count == 1 and past_key is None, "split keys are a cache already")
            agreed(key.dims[3], depth, "the head sizes of 'query' and 'key'")
            value_depth = values[3]
        else:
            agreed(key.dims_of_rank(3)[2], hidden, "the widths of 'query' and 'key'")
            value_depth = head_size(values[2], heads)
        require_broadcasts_to(bias, (2 * hidden + heads * value_depth,))
        total = agreed(key.dims[-2], values[-2], "the lengths of 'key' and 'value'")
        total += 0 if past_key is None else past_key.dims_of_rank(4)[2]
        self.check_masks((batch, heads, length, total), mask, attention_bias)
        return (
            query.with_shape((batch, length, heads * value_depth)),
            query.with_shape((batch, heads, total, depth)),
            query.with_shape((batch, heads, total, value_depth)),
        )

    def multiply_adds(self) -> Dim:
        past = 0 if self.past_key is None else facts(self.past_key).dims[2]
        total = past + facts(self.key).dims[-2]
        return total * (facts(self.query).size + facts(self.results[0]).size)

    def compute(self, *operands: Any) -> tuple[Array, ...]:
        query, key, value, bias, mask, attention_bias, past_key, past_value = operands
        hidden = query.shape[2]
        biases = [None] * 3 if bias is None else np.split(bias, [hidden, 2 * hidden])
        queries, keys, values = (
            split_heads(biased(x, own if x.ndim == 3 else None), self.num_heads)
            for x, own in zip((query, key, value), biases, strict=True)
        )
        if past_key is not None:
            keys = np.concatenate([widened(past_key), keys], 2)
            values = np.concatenate([widened(past_value), values], 2)
        return self.attend(queries, keys, values, mask, attention_bias), keys, values
