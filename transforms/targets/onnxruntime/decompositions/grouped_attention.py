"""Attention that keeps its own cache. Layers share what depends only on the lengths."""

import math

from xdsl.ir import SSAValue

from planish.analysis.masks import lowest
from planish.dialects import nn
from planish.dialects.dtypes import I64
from planish.transforms.decompositions.attention import split_heads
from planish.transforms.rewrite.rule import ROUNDING, Outcome
from planish.transforms.targets.onnxruntime.decompositions.attention import Attending, parts
from planish.transforms.toolkit.build import (
    Value,
    cast,
    length,
    number,
    positions,
    static_size,
    tensor,
)
from planish.transforms.toolkit.reshape import reshaped
from planish.transforms.toolkit.sizes import shape_value


class GroupQueryAttentionToAttention(Attending):
    """group_query_attention(q, k, v) -> attention(rotary(q), cache(rotary(k)), cache(v), mask)"""

    numerics = ROUNDING
    roots = (nn.GroupQueryAttention,)

    def decompose(self, op: nn.GroupQueryAttention) -> Outcome:
        if op.key_scale is not None:
            return None  # standard attention has no cache of integers
        count, total = length(op.query, 1), reshaped(cast(op.total_length, I64), ())
        last = nn.Reshape(cast(op.last_positions, I64), [-1, 1])
        start = nn.Maximum(nn.Subtract(last, nn.Subtract(count, 1)), 0)
        own = nn.Add(start, positions(op.query, 1))
        queries, keys, values = _projections(op)
        if op.do_rotary:
            places: Value = own
            if op.positions is not None:
                first = nn.Gather(nn.Reshape(op.positions, [-1]), 0)
                places = nn.Where(nn.Equal(total, count), nn.Add(own, first), op.positions)
            queries, keys = (_rotated(op, x, places) for x in (queries, keys))
        past = nn.constant(0, I64) if op.past_key is None else length(op.past_key, 2)
        slots = nn.Range(0, nn.Maximum(total, past), 1)
        from_new = nn.Add(nn.Minimum(nn.Subtract(slots, start), count), past)
        sources = nn.Where(nn.Less(slots, start), slots, from_new)
        keys, values = _cached(op.past_key, keys, sources), _cached(op.past_value, values, sources)
        mask = _mask(op, slots, own, last)
        fields = {"scale": op.scale or None, "softcap": max(op.softcap, 0)}
        return [self.attend(queries, keys, values, mask, **fields), keys, values]


def _projections(op: nn.GroupQueryAttention) -> list[Value]:
    counts = op.num_heads, op.kv_num_heads, op.kv_num_heads
    if op.key is not None and op.value is not None:
        return list(map(split_heads, (op.query, op.key, op.value), counts))
    depth = static_size(op.query, 2) // sum(counts)
    return list(map(split_heads, parts(op.query, [depth * count for count in counts]), counts))


def _rotated(op: nn.GroupQueryAttention, heads: Value, places: Value) -> Value:
    assert op.cos is not None
    width = 2 * static_size(op.cos, 1)
    partial = 0 if width == tensor(heads).dims[3] else width
    return nn.RotaryEmbedding(
        heads,
        op.cos,
        op.sin,
        places,
        interleaved=op.rotary_interleaved,
        rotary_embedding_dim=partial,
    )


def _cached(past: SSAValue | None, new: Value, sources: Value) -> Value:
    """Each slot takes the row that `sources` names among the past ones, the new ones and zeros.

    A plain concatenation would be wrong for a padded batch, and for a cache with room to spare.
    """
    batch, heads, _, depth = tensor(new).dims
    zeros = nn.Broadcast(number(0, new), shape_value((batch, heads, 1, depth), SSAValue.get(new)))
    rows = nn.Concat(*filter(None, (past, new, zeros)), axis=2)
    index = nn.Broadcast(
        nn.Unsqueeze(sources, [1, 3]), [static_size(new, 1), 1, 1], mode="bidirectional"
    )
    return nn.GatherND(rows, index, batch_dims=2)


def _mask(op: nn.GroupQueryAttention, slots: Value, own: Value, last: Value) -> Value:
    is_seen: Value = nn.LessEqual(slots, nn.Unsqueeze(nn.Minimum(own, last), [1, 3]))
    if op.local_window_size > 0:
        before = nn.Unsqueeze(nn.Subtract(own, op.local_window_size), [1, 3])
        is_seen = nn.LogicalAnd(is_seen, nn.Greater(slots, before))
    if (bias := op.attention_bias) is None:
        # Only padding can see no key. A finite number spares the test for that.
        return nn.Where(is_seen, number(0, op), lowest(tensor(op).dtype))
    spare = reshaped(nn.Subtract(length(slots, 0), length(bias, -1)), (1,))
    pads = nn.Concat(nn.constant([0] * (2 * tensor(bias).rank - 1), I64), spare, axis=0)
    return nn.Where(is_seen, nn.Pad(bias, pads), -math.inf)
