"""Attention with a padding mask, and rotary embedding."""

from collections.abc import Sequence
from typing import Any

from planish.analysis.masks import lowest
from planish.dialects import nn
from planish.dialects.dtypes import I64
from planish.dialects.op import NnOp
from planish.transforms.decompositions.attention import split_heads, without_heads
from planish.transforms.decompositions.base import Decomposition
from planish.transforms.rewrite.rule import ROUNDING, Outcome
from planish.transforms.targets.onnxruntime.decompositions.layers import with_bias
from planish.transforms.toolkit.build import (
    Value,
    along,
    cast,
    length,
    number,
    positions,
    sliced,
    static_size,
    tensor,
)
from planish.transforms.toolkit.reshape import repeated, reshaped


def parts(x: Value, sizes: Sequence[int]) -> Sequence[Value]:
    return nn.Split(x, list(sizes), axis=-1, results=len(sizes)).results


class Attending(Decomposition):
    def attend(self, *operands: Value | None, **fields: Any) -> Value:
        """Builds standard attention on split heads, with the heads of its result joined."""
        result: NnOp = nn.Attention(*operands, **fields)
        if self.check(result) is None:
            result = self.target.adapted(result)
        return without_heads(nn.Transpose(result, perm=(0, 2, 1, 3)))

    def attend_padded(
        self, op: nn.MicrosoftAttention | nn.MultiHeadAttention, *heads: Value, has_past: bool
    ) -> Value:
        queries, keys, _ = heads
        zero, floor = number(0, queries), lowest(tensor(queries).dtype)
        added: Value | None = None
        if op.mask is not None:
            hidden = max(op.mask_filter_value, floor)
            added = nn.Where(_counted(op.mask, queries, keys), zero, hidden)
        is_causal = op.unidirectional and added is None and not has_past
        if op.unidirectional and not is_causal:
            own = nn.Add(positions(queries, 2), nn.Subtract(length(keys, 2), length(queries, 2)))
            is_later = nn.Less(along(own, 0, 2), positions(keys, 2))
            added = nn.Where(is_later, floor, zero if added is None else added)
        added = op.attention_bias if added is None else with_bias(added, op.attention_bias)
        return self.attend(*heads, added, is_causal=is_causal, scale=op.scale or None)


def _counted(mask: Value, queries: Value, keys: Value) -> Value:
    """Returns which keys count, shaped to broadcast with the scores."""
    if (rank := tensor(mask).rank) > 1:
        return nn.Greater(nn.Unsqueeze(mask, [1, 2] if rank == 2 else [1]), 0)
    limits, key = along(cast(mask, I64), 0, 4), positions(keys, 2)
    if tensor(mask).size == tensor(queries).dims[0]:
        return nn.Less(key, limits)
    # Whether starts follow the ends shows only when the model runs.
    batch = length(queries, 0)
    has_starts = cast(nn.Equal(length(mask, 0), nn.Multiply(batch, 2)), I64)
    sequences = positions(queries, 0)
    starts = nn.Gather(limits, nn.Add(sequences, nn.Multiply(batch, has_starts)))
    is_after_start = nn.LessEqual(nn.Multiply(starts, has_starts), key)
    return nn.LogicalAnd(is_after_start, nn.Less(key, nn.Gather(limits, sequences)))


class MicrosoftAttentionToAttention(Attending):
    """microsoft_attention(x, w, b) -> attention(split(x @ w + b))"""

    numerics = ROUNDING
    roots = (nn.MicrosoftAttention,)

    def decompose(self, op: nn.MicrosoftAttention) -> Outcome:
        projected = with_bias(nn.MatMul(op.x, op.weight), op.bias)
        sizes = op.hidden_sizes(static_size(op.weight, 1))
        queries, *cache = (split_heads(x, op.num_heads) for x in parts(projected, sizes))
        if op.past is not None:
            cache = [nn.Concat(nn.Gather(op.past, i), new, axis=2) for i, new in enumerate(cache)]
        result = self.attend_padded(op, queries, *cache, has_past=op.past is not None)
        if len(op.results) == 1:
            return result
        return [result, nn.Concat(*(nn.Unsqueeze(x, [0]) for x in cache), axis=0)]


class MultiHeadAttentionToAttention(Attending):
    """multi_head_attention(q, k, v, bias) -> attention(q + bias, k + bias, v + bias)"""

    numerics = ROUNDING
    roots = (nn.MultiHeadAttention,)

    def decompose(self, op: nn.MultiHeadAttention) -> Outcome:
        def heads(x: Value, index: int) -> Value:
            if op.bias is not None and tensor(x).rank == 3:
                start = index * static_size(op.query, 2)
                x = nn.Add(x, sliced(op.bias, 0, start, start + static_size(x, 2)))
            return split_heads(x, op.num_heads)

        queries, keys, values = heads(op.query, 0), heads(op.key, 1), heads(op.value, 2)
        if op.past_key is not None:
            keys = nn.Concat(op.past_key, keys, axis=2)
            values = nn.Concat(op.past_value, values, axis=2)
        result = self.attend_padded(op, queries, keys, values, has_past=op.past_key is not None)
        return [result, keys, values]


class MicrosoftRotaryToRotary(Decomposition):
    """microsoft_rotary_embedding(x, first) -> rotary_embedding(x, first + range(sequence))"""

    numerics = ROUNDING
    roots = (nn.MicrosoftRotaryEmbedding,)

    def decompose(self, op: nn.MicrosoftRotaryEmbedding) -> Outcome:
        x, places = tensor(op.x), op.positions
        if tensor(places).rank < 2:
            row = nn.Add(reshaped(places, ()), positions(op.x, -2)).result
            places = repeated(row, (x.dims[0], x.dims[-2]), op.x)
        heads = None
        if x.rank == 3:
            heads = op.num_heads or static_size(op.x, 2) // (2 * static_size(op.cos, 1))
        fields: dict[str, Any] = {
            "interleaved": op.interleaved,
            "rotary_embedding_dim": op.rotary_embedding_dim,
        }
        return nn.RotaryEmbedding(op.x, op.cos, op.sin, places, num_heads=heads, **fields)
