"""Attention and rotary embedding.

Their operands are [batch, heads, sequence, head size], or [batch, sequence, heads * head size]
with the number of heads in a field.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from xdsl.ir import SSAValue

from planish.dialects import dims
from planish.dialects.axis_maps import AxisMap, aligned, batch_first
from planish.dialects.dims import Shape
from planish.dialects.dtypes import FLOAT, NUMBER_OR_BOOL, Array, DType, dtype_of, widened
from planish.dialects.errors import require
from planish.dialects.fields import (
    Bool,
    ElementType,
    Float,
    Int,
    Operand,
    OptionalOperand,
    optional_indices,
)
from planish.dialects.half_precision import HalfPrecision
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.ops.activation import softmax
from planish.dialects.ops.unspecified import why_outside
from planish.dialects.tensor import Tensor, agreed, extent, require_broadcasts_to

_SCORES_AT_A_TIME, _FEWEST_QUERIES = 1 << 21, 32


def _shape_by_head(shape: Shape, heads: int | None, field: str) -> tuple[Any, ...]:
    require(len(shape) in (3, 4), f"operands must have rank 3 or 4, not {len(shape)}")
    if len(shape) == 4:
        return shape
    require(heads is not None and heads >= 1, f"needs '{field}' for operands of rank 3")
    assert heads is not None
    batch, length, hidden = shape
    require(not dims.differ(hidden % heads, 0), f"'{field}' does not divide {hidden}")
    return batch, heads, length, hidden // heads


def split_heads(x: Array, heads: int | None) -> Array:
    if x.ndim == 4 or heads is None:
        return widened(x)
    return widened(x).reshape(*x.shape[:2], heads, x.shape[2] // heads).swapaxes(1, 2)


def join_heads(x: Array) -> Array:
    return x.swapaxes(1, 2).reshape(len(x), x.shape[2], x.shape[1] * x.shape[3])


class Attention(NnOp):
    """`softmax(scale * query @ key^T + mask) @ value` for each head.

    A boolean `mask` says which keys count, and a query that sees none gives zeros. Consecutive
    query heads may share a key head. The optional results are the past and new keys joined,
    likewise the values, and the scores at the stage that `qk_matmul_output_mode` selects.
    """

    name = "nn.attention"
    query = Operand(FLOAT)
    key = Operand(FLOAT)
    value = Operand(FLOAT, tied=False)
    mask = OptionalOperand(NUMBER_OR_BOOL, tied=False)
    past_key = OptionalOperand(FLOAT)
    past_value = OptionalOperand(FLOAT, tied=False)
    key_lengths = optional_indices()
    is_causal = Bool(False)
    scale = Float().optional()
    q_num_heads = Int().optional()
    kv_num_heads = Int().optional()
    softcap = Float(0.0)
    softmax_precision = ElementType().optional()
    qk_matmul_output_mode = Int(0)
    left_window_size = Int(-1)
    right_window_size = Int(-1)

    @property
    def half_precision(self) -> HalfPrecision:
        """The scores, where it gives them, hold the values of a mask."""
        return HalfPrecision.OVERFLOWS if len(self.results) > 3 else HalfPrecision.LAYER

    def result_dtypes(self, tied: DType) -> Sequence[DType]:
        return tied, tied, facts(self.value).dtype, tied

    def infer(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        mask: Tensor | None,
        past_key: Tensor | None,
        past_value: Tensor | None,
        key_lengths: Tensor | None,
    ) -> Sequence[Tensor]:
        require((past_key is None) == (past_value is None), "needs both past operands or neither")
        require(0 <= self.qk_matmul_output_mode <= 3, "'qk_matmul_output_mode' must be 0 to 3")
        batch, heads, length, depth = _shape_by_head(query.dims, self.q_num_heads, "q_num_heads")
        keys, values = (
            _shape_by_head(tensor.dims_of_rank(query.rank), self.kv_num_heads, "kv_num_heads")
            for tensor in (key, value)
        )
        agreed(depth, keys[3], "the head sizes of 'query' and 'key'")
        agreed(keys[2], values[2], "the lengths of 'key' and 'value'")
        shared = keys[1] != 0 and not dims.differ(heads % keys[1], 0)
        require(shared, f"{heads} query heads cannot share {keys[1]} key heads")
        total = keys[2] + (0 if past_key is None else past_key.dims_of_rank(4)[2])
        if mask is not None and mask.shape:  # its last axis may be short
            require_broadcasts_to(mask.with_shape(mask.shape[:-1]), (batch, heads, length))
        by_head = (batch, heads, length, values[3])
        return (
            query.with_shape(by_head if query.rank == 4 else (batch, length, heads * values[3])),
            key.with_shape((*keys[:2], total, keys[3])),
            value.with_shape((*values[:2], total, values[3])),
            query.with_shape((batch, heads, length, total)),
        )

    def multiply_adds(self) -> dims.Dim:
        """Counts both products in full, whatever the mask hides."""
        *queries, depth = _shape_by_head(facts(self.query).dims, self.q_num_heads, "q_num_heads")
        values = _shape_by_head(facts(self.value).dims, self.kv_num_heads, "kv_num_heads")
        past = 0 if self.past_key is None else facts(self.past_key).dims[2]
        return dims.product((*queries, past + values[2], depth + values[3]))

    def compute(
        self,
        query: Array,
        key: Array,
        value: Array,
        mask: Array | None,
        past_key: Array | None,
        past_value: Array | None,
        key_lengths: Array | None,
    ) -> tuple[Array, ...]:
        queries = split_heads(query, self.q_num_heads)
        keys, values = (split_heads(x, self.kv_num_heads) for x in (key, value))
        if past_key is not None and past_value is not None:
            keys = np.concatenate([widened(past_key), keys], 2)
            values = np.concatenate([widened(past_value), values], 2)
        sharing = queries.shape[1] // keys.shape[1]
        scale = 1 / math.sqrt(queries.shape[3]) if self.scale is None else self.scale
        shared_keys, shared_values = keys.repeat(sharing, 1), values.repeat(sharing, 1)
        length, total = queries.shape[2], keys.shape[2]
        past = 0 if past_key is None else past_key.shape[2]
        first = past if key_lengths is None else key_lengths.reshape(-1, 1, 1, 1) - length
        parts = []
        # The scores are needed whole only where they are a result.
        for rows in [np.s_[:]] if len(self.results) > 3 else query_blocks(queries, total):
            scores = queries[:, :, rows] @ shared_keys.swapaxes(2, 3) * scale
            capped = self.softcap * np.tanh(scores / self.softcap) if self.softcap > 0 else scores
            visible = self._visible(np.arange(length)[rows, None] + first, total, key_lengths)
            bias = _bias(rows_of(mask, rows), total, capped.dtype)
            biased = capped + np.where(visible, bias, -np.inf)
            weights = softmax_or_zeros(biased)
            parts.append(weights @ shared_values)
        result = np.concatenate(parts, 2)
        stage = (scores, capped, biased, weights)[self.qk_matmul_output_mode]
        return result if query.ndim == 4 else join_heads(result), keys, values, stage

    def steps_to_compute(self, *shapes: Any, **_: Any) -> int:
        """The scores are computed also where they are no result."""
        operands: list[Any] = [value and facts(value) for value in self.inputs]
        scores = self.infer(*operands)[3]
        return extent(scores.static_shape or ()) + super().steps_to_compute(*shapes)

    def _visible(self, positions: Array, keys: int, lengths: Array | None) -> Array:
        """Which keys each query may see, going by their positions."""
        ends = keys if lengths is None else lengths.reshape(-1, 1, 1, 1)
        visible = np.arange(keys) < ends
        if self.is_causal:
            visible = visible & (np.arange(keys) <= positions)
        if self.left_window_size >= 0:
            visible = visible & (positions - np.arange(keys) <= self.left_window_size)
        if self.right_window_size >= 0:
            visible = visible & (np.arange(keys) - positions <= self.right_window_size)
        return visible

    def why_unspecified(self, *operands: Any) -> str | None:
        """ONNX Runtime reads the lowest float in a mask as minus infinity."""
        mask = operands[3]
        if mask is None or not dtype_of(mask).is_float:
            return None
        peaks = np.atleast_1d(widened(mask)).max(-1, initial=-np.inf)
        is_lowest = (peaks == dtype_of(mask).limits.min).any()
        return "a whole row is masked with the lowest float" if is_lowest else None

    def axis_map(self, axis: int, rank: int) -> AxisMap:
        """Follows the queries. Where fields hide keys by position, a caller must make a mask."""
        if axis != rank - 2 or self.key_lengths is not None or len(self.results) > 3:
            return None
        return [axis, None, None, *aligned([self.mask], 2, 4)]

    def sample_map(self, result: SSAValue, axis: int) -> AxisMap:
        has_batch_axis = self.mask is not None and len(facts(self.mask).shape or ()) >= 4
        own = ("query", "key", "value", "past_key", "past_value", "key_lengths")
        return batch_first(*own, shared=["mask"] if has_batch_axis else [])(self, result, axis)


def query_blocks(queries: Array, keys: int) -> list[slice]:
    """Splits the queries, since the scores of a long text would take gigabytes at once."""
    batch, heads, length, _ = queries.shape
    step = max(_SCORES_AT_A_TIME // max(batch * heads * keys, 1), _FEWEST_QUERIES)
    return [np.s_[start : start + step] for start in range(0, max(length, 1), step)]


def rows_of(mask: Array | None, rows: slice) -> Array | None:
    """The part of a mask for some of the queries."""
    return mask if mask is None or mask.ndim < 2 or mask.shape[-2] == 1 else mask[..., rows, :]


def _bias(mask: Array | None, keys: int, dtype: np.dtype[Any]) -> Array:
    if mask is None:
        return np.zeros((), dtype)
    bias = np.where(mask, dtype.type(0), -np.inf) if mask.dtype == bool else mask
    bias = bias.astype(dtype, copy=False)
    if bias.ndim == 0 or bias.shape[-1] == keys:
        return bias
    missing = [(0, 0)] * (bias.ndim - 1) + [(0, keys - bias.shape[-1])]
    return np.pad(bias, missing, constant_values=-np.inf)


def softmax_or_zeros(scores: Array) -> Array:
    weights = softmax(scores, -1)
    weights[scores.max(-1, initial=-np.inf) == -np.inf] = 0
    return weights


class RotaryEmbedding(NnOp):
    """`x` with pairs among the first `rotary_embedding_dim` elements of each head rotated.

    A pair has an element of each half, or two neighbours if `interleaved`. `cos` and `sin` are
    [batch, sequence, pairs], or [positions, pairs] when `positions` picks their rows.
    """

    name = "nn.rotary_embedding"
    half_precision = HalfPrecision.LAYER | HalfPrecision.KEEPS_MAGNITUDE
    x = Operand(FLOAT)
    cos = Operand(FLOAT)
    sin = Operand(FLOAT)
    positions = optional_indices()
    interleaved = Bool(False)
    num_heads = Int().optional()
    rotary_embedding_dim = Int(0)

    def infer(self, x: Tensor, cos: Tensor, sin: Tensor, positions: Tensor | None) -> Tensor:
        depth = _shape_by_head(x.dims, self.num_heads, "num_heads")[3]
        for table in (cos, sin):
            pairs = table.dims_of_rank(3 if positions is None else 2)[-1]
            rotated = self.rotary_embedding_dim or depth
            agreed(pairs, rotated // 2, "the numbers of angles and of pairs")
        return x

    def compute(self, x: Array, cos: Array, sin: Array, positions: Array | None) -> Array:
        heads = split_heads(x, self.num_heads)
        cos, sin = (widened(t if positions is None else t[positions])[:, None] for t in (cos, sin))
        result = rotate_pairs(heads, cos, sin, self.interleaved)
        return result if x.ndim == 4 else join_heads(result)

    def why_unspecified(
        self, x: Array, cos: Array, sin: Array, positions: Array | None
    ) -> str | None:
        return why_outside(positions, len(cos) - 1)

    def axis_map(self, axis: int, rank: int) -> AxisMap:
        if axis not in (0, rank - 2):
            return None
        own = min(axis, 1)
        return [axis, None, None, own] if self.positions else [axis, own, own]


def rotate_pairs(heads: Array, cos: Array, sin: Array, interleaved: bool) -> Array:
    pairs = cos.shape[-1]
    first, second = (
        (np.s_[..., 0 : 2 * pairs : 2], np.s_[..., 1 : 2 * pairs : 2])
        if interleaved
        else (np.s_[..., :pairs], np.s_[..., pairs : 2 * pairs])
    )
    result = heads.copy()
    result[first] = heads[first] * cos - heads[second] * sin
    result[second] = heads[first] * sin + heads[second] * cos
    return result
