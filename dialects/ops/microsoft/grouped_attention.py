"""ONNX Runtime's attention for decoders, which keeps its own cache."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from planish.dialects import dims
from planish.dialects.axis_maps import batch_first
from planish.dialects.dtypes import FLOAT, Array, widened
from planish.dialects.errors import require
from planish.dialects.fields import (
    Bool,
    Float,
    Int,
    Operand,
    OptionalOperand,
    indices,
    optional_indices,
)
from planish.dialects.inference import facts
from planish.dialects.ops.attention import (
    join_heads,
    query_blocks,
    rows_of,
    softmax_or_zeros,
    split_heads,
)
from planish.dialects.ops.microsoft.attention import head_size, scaled_scores
from planish.dialects.ops.microsoft.rotary import rotate_at, rotated_width
from planish.dialects.ops.vendor import VendorOp
from planish.dialects.tensor import Tensor, agreed, require_broadcasts_to


class GroupQueryAttention(VendorOp):
    """Causal self-attention with shared key heads. The results are its output and the new caches.

    Without `key` and `value`, `query` holds all three side by side. `last_positions` has each
    sequence's length less 1, and `total_length` the greatest length. A sequence's new tokens end
    at its last position, or start at 0 if it is shorter than they are. The caches are at least
    `total_length` long, with zeros after the new tokens.

    `do_rotary` rotates queries and keys by their positions, or by `positions`. With no past tokens,
    only the first of those counts, and the others follow it. A query sees `local_window_size` keys,
    its own among them; the output for padding is then unspecified.
    A `scale` of 0 stands for `1 / sqrt(head size)`.
    """

    name = "nn.microsoft_group_query_attention"
    fewest_results = 3
    query = Operand(FLOAT)
    key = OptionalOperand(FLOAT)
    value = OptionalOperand(FLOAT)
    past_key = OptionalOperand(FLOAT)
    past_value = OptionalOperand(FLOAT)
    last_positions = indices()
    total_length = indices()
    cos = OptionalOperand(FLOAT)
    sin = OptionalOperand(FLOAT)
    positions = optional_indices()
    attention_bias = OptionalOperand(FLOAT)
    num_heads = Int()
    kv_num_heads = Int()
    scale = Float(0.0)
    softcap = Float(0.0)
    local_window_size = Int(-1)
    do_rotary = Bool(False)
    rotary_interleaved = Bool(False)
    causal = Bool(True)
    smooth_softmax = Int(-1)
    qk_output = Int(0)
    sample_map = batch_first(
        *("query", "key", "value", "past_key", "past_value", "last_positions"),
        shared=["positions", "attention_bias"],
    )

    def _check_fields(self) -> None:
        require(self.causal, "'causal' must be true")
        require(self.smooth_softmax in (-1, 0), "'smooth_softmax' must be off")
        require(self.qk_output == 0, "'qk_output' must be 0")
        require(self.local_window_size != 0, "'local_window_size' must not be 0")
        head_size(self.num_heads, self.kv_num_heads)

    def infer(self, *operands: Any) -> Sequence[Tensor]:
        query, key, value, past_key, past_value, _, total, cos, sin, positions, bias = operands
        self._check_fields()
        require((key is None) == (value is None), "needs both 'key' and 'value' or neither")
        require((past_key is None) == (past_value is None), "needs both past operands or neither")
        batch, length, hidden = query.dims_of_rank(3)
        depth = head_size(hidden, self.num_heads + (2 * self.kv_num_heads if key is None else 0))
        for new in filter(None, (key, value)):
            agreed(new.dims_of_rank(3)[1], length, "the numbers of queries and of new keys")
            agreed(new.dims_of_rank(3)[2], self.kv_num_heads * depth, "the widths of the heads")
        for past in filter(None, (past_key, past_value)):
            depth = agreed(depth, past.dims_of_rank(4)[3], "the widths of new and past heads")
        if self.do_rotary:
            require(cos and sin, "'do_rotary' needs 'cos' and 'sin'")
            require(not dims.at_most(depth + 1, rotated_width(cos, sin)), "the tables are too wide")
        require_broadcasts_to(positions, (batch, length))
        require_broadcasts_to(bias, (batch, self.num_heads, length, dims.unknown()))
        room, count = past_key.dims_of_rank(4)[2] if past_key else 0, total.as_count()
        dims.demand(count, room + length)  # unless the cache has room to spare
        capacity = dims.maximum(count, room)
        cache = query.with_shape((batch, self.kv_num_heads, capacity, depth))
        return query.with_shape((batch, length, self.num_heads * depth)), cache, cache

    def multiply_adds(self) -> dims.Dim:
        """Counts both products in full, whatever the causal mask and the window hide."""
        return 2 * facts(self.results[0]).size * facts(self.total_length).as_count()

    def compute(self, *operands: Any) -> tuple[Array, ...]:
        query, key, value, past_key, past_value, last, total, cos, sin, given, bias = operands
        queries, keys, values = self._heads(query, key, value)
        length, total, last = query.shape[1], total.item(), last.reshape(-1, 1)
        own = np.maximum(last + 1 - length, 0) + np.arange(length)
        if self.do_rotary:
            given = own if given is None else given.flat[0] + own if total == length else given
            queries, keys = (
                rotate_at(x, cos, sin, given, self.rotary_interleaved) for x in (queries, keys)
            )
        keys, values = _cached(past_key, keys, own, total), _cached(past_value, values, own, total)
        sharing = self.num_heads // self.kv_num_heads
        seen_keys, seen_values = (x[:, :, :total].repeat(sharing, 1) for x in (keys, values))
        parts = []
        for rows in query_blocks(queries, total):
            scores = scaled_scores(queries[:, :, rows], seen_keys, self.scale)
            if self.softcap > 0:
                scores = self.softcap * np.tanh(scores / self.softcap)
            if (added := rows_of(bias, rows)) is not None:
                scores = scores + widened(added)[..., :total]
            is_seen = np.arange(total) <= np.minimum(own, last)[:, None, rows, None]
            if self.local_window_size > 0:
                is_seen &= np.arange(total) > own[:, None, rows, None] - self.local_window_size
            parts.append(softmax_or_zeros(np.where(is_seen, scores, -np.inf)) @ seen_values)
        return join_heads(np.concatenate(parts, 2)), keys, values

    def _heads(self, query: Array, key: Array | None, value: Array | None) -> list[Array]:
        heads, shared = self.num_heads, self.kv_num_heads
        if key is None or value is None:
            return np.split(split_heads(query, heads + 2 * shared), [heads, heads + shared], 1)
        return [split_heads(query, heads), split_heads(key, shared), split_heads(value, shared)]

    @property
    def runtimes_differ(self) -> bool:
        return self.local_window_size > 0  # older releases saw one key more


def _cached(past: Array | None, new: Array, positions: Array, total: int) -> Array:
    capacity = max(total, 0 if past is None else past.shape[2])
    cache = np.zeros((*new.shape[:2], capacity, new.shape[3]), new.dtype)
    for sequence, start in enumerate(positions[:, 0]):
        if past is not None:
            cache[sequence, :, :start] = past[sequence, :, :start]
        cache[sequence, :, start : start + new.shape[2]] = new[sequence]
    return cache
