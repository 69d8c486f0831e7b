"""ONNX Runtime's attention for decoders, which keeps its own cache."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from planish.dialects import dims
from planish.dialects.axis_maps import batch_first
from planish.dialects.dtypes import FLOAT, I8, NUMBER, Array, DType, widened
from planish.dialects.errors import require
from planish.dialects.fields import (
    Bool,
    Float,
    Int,
    Operand,
    OptionalOperand,
    Text,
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

    With `key_scale` and `value_scale`, the caches hold int8 levels of those scales, and the new
    keys and values are rounded to them before they are read.
    """

    name = "nn.microsoft_group_query_attention"
    fewest_results = 3
    query = Operand(FLOAT)
    key = OptionalOperand(FLOAT)
    value = OptionalOperand(FLOAT)
    past_key = OptionalOperand(NUMBER, tied=False)
    past_value = OptionalOperand(NUMBER, tied=False)
    last_positions = indices()
    total_length = indices()
    cos = OptionalOperand(FLOAT)
    sin = OptionalOperand(FLOAT)
    positions = optional_indices()
    attention_bias = OptionalOperand(FLOAT)
    head_sink = OptionalOperand(FLOAT)
    key_scale = OptionalOperand(FLOAT, tied=False)
    value_scale = OptionalOperand(FLOAT, tied=False)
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
    k_quant_type = Text("NONE")
    v_quant_type = Text("NONE")
    kv_cache_bit_width = Int(0)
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

    def _check_cache(self, floats: DType, pasts: Sequence[Tensor | None]) -> None:
        require(self.head_sink is None, "'head_sink' must be left out")
        scales = [facts(scale) for scale in (self.key_scale, self.value_scale) if scale]
        form = self.k_quant_type, self.v_quant_type, self.kv_cache_bit_width
        is_narrow = len(scales) == 2 and all(pasts) and form == ("PER_CHANNEL", "PER_CHANNEL", 8)
        is_plain = not scales and form == ("NONE", "NONE", 0)
        require(is_narrow or is_plain, "a quantised cache must have 8 bits and scales by channel")
        dtype = I8 if is_narrow else floats
        require(all(x.dtype is dtype for x in pasts if x), f"the past must hold {dtype}")
        for scale, past in zip(scales, filter(None, pasts), strict=False):
            _, heads, _, depth = past.dims_of_rank(4)
            require(scale.dims == (1, heads, 1, depth), "a scale must be [1, heads, 1, head size]")

    def result_dtypes(self, tied: DType) -> Sequence[DType]:
        return tied, *[I8 if self.key_scale else tied] * 2

    def infer(self, *operands: Any) -> Sequence[Tensor]:
        query, key, value, past_key, past_value, _, total, cos, sin, positions, bias = operands[:11]
        self._check_fields()
        self._check_cache(query.dtype, (past_key, past_value))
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
        cache = (past_key or query).with_shape((batch, self.kv_num_heads, capacity, depth))
        return query.with_shape((batch, length, self.num_heads * depth)), cache, cache

    def multiply_adds(self) -> dims.Dim:
        """Counts both products in full, whatever the causal mask and the window hide."""
        return 2 * facts(self.results[0]).size * facts(self.total_length).as_count()

    def compute(self, *operands: Any) -> tuple[Array, ...]:
        query, key, value, past_key, past_value, last, total, cos, sin, given, bias = operands[:11]
        scales = [scale for scale in operands[12:] if scale is not None]
        queries, keys, values = self._heads(query, key, value)
        length, total, last = query.shape[1], total.item(), last.reshape(-1, 1)
        own = np.maximum(last + 1 - length, 0) + np.arange(length)
        if self.do_rotary:
            given = own if given is None else given.flat[0] + own if total == length else given
            queries, keys = (
                rotate_at(x, cos, sin, given, self.rotary_interleaved) for x in (queries, keys)
            )
        if scales:
            pairs = zip((keys, values), scales, strict=True)
            keys, values = (np.clip(np.rint(x / scale), -128, 127) for x, scale in pairs)
        keys, values = _cached(past_key, keys, own, total), _cached(past_value, values, own, total)
        sharing = self.num_heads // self.kv_num_heads
        seen = map(np.multiply, (keys, values), scales) if scales else (keys, values)
        seen_keys, seen_values = (x[:, :, :total].repeat(sharing, 1) for x in seen)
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

    def why_unspecified(self, *operands: Any) -> str | None:
        last, total = operands[5:7]
        return None if ((last >= 0) & (last < total)).all() else "a last key is out of range"

    def _heads(self, query: Array, key: Array | None, value: Array | None) -> list[Array]:
        heads, shared = self.num_heads, self.kv_num_heads
        if key is None or value is None:
            return np.split(split_heads(query, heads + 2 * shared), [heads, heads + shared], 1)
        return [split_heads(query, heads), split_heads(key, shared), split_heads(value, shared)]

    @property
    def runtimes_differ(self) -> bool:
        """Older releases saw one key more of a window, and rounding may go either way."""
        return self.local_window_size > 0 or bool(self.key_scale)


def _cached(past: Array | None, new: Array, positions: Array, total: int) -> Array:
    capacity = max(total, 0 if past is None else past.shape[2])
    cache = np.zeros((*new.shape[:2], capacity, new.shape[3]), new.dtype, like=new)
    for sequence, start in enumerate(positions[:, 0]):
        if past is not None:
            cache[sequence, :, :start] = past[sequence, :, :start]
        cache[sequence, :, start : start + new.shape[2]] = new[sequence]
    return cache
