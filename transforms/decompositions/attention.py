"""Attention and rotary embedding."""

import math

import numpy as np

from planish.analysis.constants import array, is_constant
from planish.analysis.masks import least, lowest
from planish.dialects import nn
from planish.dialects.dims import Dim
from planish.dialects.dtypes import BOOL, F32, I64
from planish.dialects.errors import InvalidOp
from planish.transforms.decompositions.base import Decomposition
from planish.transforms.rewrite.rule import ROUNDING, Outcome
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
    times,
)
from planish.transforms.toolkit.reshape import reshaped


def _with_heads(x: Value, heads: int) -> Value:
    batch, sequence, hidden = tensor(x).dims
    return reshaped(x, (batch, sequence, heads, hidden // heads))


def split_heads(x: Value, heads: int | None) -> Value:
    if tensor(x).rank == 4 or heads is None:
        return x
    return nn.Transpose(_with_heads(x, heads), perm=(0, 2, 1, 3))


def without_heads(x: Value) -> Value:
    batch, sequence, heads, depth = tensor(x).dims
    return reshaped(x, (batch, sequence, heads * depth))


def _for_each_query_head(x: Value, queries: Value) -> Value:
    if tensor(x).dims[1] in (1, tensor(queries).dims[1]):
        return x
    own, heads = static_size(x, 1), static_size(queries, 1)
    return nn.Gather(x, np.arange(heads) // (heads // own), axis=1)


class AttentionToProducts(Decomposition):
    """attention(q, k, v) -> softmax(q * scale @ k^T + mask) @ v"""

    numerics = ROUNDING
    roots = (nn.Attention,)

    def decompose(self, op: nn.Attention) -> Outcome:
        queries = split_heads(op.query, op.q_num_heads)
        keys, values = (split_heads(x, op.kv_num_heads) for x in (op.key, op.value))
        if op.past_key is not None and op.past_value is not None:
            keys = nn.Concat(op.past_key, keys, axis=2)
            values = nn.Concat(op.past_value, values, axis=2)
        columns = nn.Transpose(_for_each_query_head(keys, queries), perm=(0, 1, 3, 2))
        scores = nn.MatMul(_scaled(queries, op.scale), columns)
        capped: Value = scores
        if op.softcap > 0:
            capped = nn.Multiply(nn.Tanh(nn.Divide(scores, op.softcap)), op.softcap)
        biased = _masked(op, capped)
        weights = cast(_weights(op, biased), tensor(values).dtype)
        result: Value = nn.MatMul(weights, _for_each_query_head(values, queries))
        if tensor(op.query).rank == 3:
            result = without_heads(nn.Transpose(result, perm=(0, 2, 1, 3)))
        stage = (scores, capped, biased, weights)[op.qk_matmul_output_mode]
        dtype = tensor(op).dtype
        return [cast(result, dtype), keys, values, cast(stage, dtype)]


def _scaled(queries: Value, scale: float | None) -> Value:
    """Scales the queries before their product with the keys, which could overflow 16 bits."""
    if scale is not None:
        return times(queries, scale)
    if isinstance(depth := tensor(queries).dims[3], int):
        return times(queries, 1 / math.sqrt(depth))
    return nn.Divide(queries, cast(nn.Sqrt(cast(length(queries, 3), F32)), tensor(queries).dtype))


def _masked(op: nn.Attention, scores: Value) -> Value:
    """Returns `scores`, with -inf for the keys that a query does not see."""
    hidden, none = number(-np.inf, scores), number(0, scores)
    biases: list[Value] = [nn.Where(test, hidden, none) for test in _out_of_sight(op, scores)]
    if op.mask is not None:
        is_boolean = tensor(op.mask).dtype is BOOL
        bias = nn.Where(op.mask, none, hidden) if is_boolean else cast(op.mask, tensor(op).dtype)
        if tensor(bias).rank and tensor(bias).dims[-1] != tensor(scores).dims[-1]:
            short = reshaped(nn.Subtract(length(scores, 3), length(bias, -1)), (1,))
            others = nn.constant([0] * (2 * tensor(bias).rank - 1), I64)
            bias = nn.Pad(bias, nn.Concat(others, short, axis=0), hidden)
        biases.append(bias)
    for bias in biases:
        scores = nn.Add(scores, bias)
    return scores


def _out_of_sight(op: nn.Attention, scores: Value) -> list[Value]:
    """Tests on the positions of a query and a key."""
    key, query = positions(scores, 3), along(positions(scores, 2), 0, 2)
    tests: list[Value] = []
    if op.key_lengths is not None:
        ends = along(cast(op.key_lengths, I64), 0, 4)
        query = nn.Add(query, nn.Subtract(ends, length(scores, 2)))
        tests.append(nn.GreaterEqual(key, ends))
    elif op.past_key is not None:
        query = nn.Add(query, length(op.past_key, 2))
    if op.is_causal:
        tests.append(nn.Less(query, key))
    elif op.right_window_size >= 0:
        tests.append(nn.Less(nn.Add(query, op.right_window_size), key))
    if op.left_window_size >= 0:
        tests.append(nn.Less(key, nn.Add(query, -op.left_window_size)))
    return tests


def _weights(op: nn.Attention, scores: Value) -> Value:
    """Builds the softmax of `scores`, with zeros in place of NaN for a query that sees no key."""
    weights = nn.Softmax(cast(scores, op.softmax_precision or tensor(scores).dtype))
    if not may_hide_all(op, tensor(scores).dims[-1]):
        return weights
    return nn.Where(nn.Less(nn.ReduceMax(scores, [-1]), lowest(tensor(scores).dtype)), 0, weights)


def may_hide_all(op: nn.Attention, keys: Dim) -> bool:
    """Whether some query may see none of the `keys` keys."""
    if op.key_lengths is not None or op.left_window_size >= 0:
        return True
    if op.mask is None:
        return False
    if tensor(op.mask).rank and tensor(op.mask).dims[-1] != keys:
        return True
    if tensor(op.mask).dtype is BOOL:
        return not (is_constant(op.mask) and np.atleast_1d(array(op.mask))[..., 0].all())
    return least(op.mask) == -np.inf


class RotaryToProducts(Decomposition):
    """rotary_embedding(x) -> (a * cos - b * sin, a * sin + b * cos) for each pair (a, b)"""

    numerics = ROUNDING
    roots = (nn.RotaryEmbedding,)

    def decompose(self, op: nn.RotaryEmbedding) -> Outcome:
        is_split = tensor(op.x).rank == 4
        x = op.x if is_split else _with_heads(op.x, op.num_heads or 1)
        head_axis = 1 if is_split else 2
        cos, sin = (
            nn.Unsqueeze(t if op.positions is None else nn.Gather(t, op.positions), [head_axis])
            for t in (op.cos, op.sin)
        )
        depth = static_size(x, 3)
        if (end := op.rotary_embedding_dim or depth) % 2:
            raise InvalidOp("an odd number of elements cannot be paired")
        if op.interleaved:
            a, b = sliced(x, 3, 0, end, 2), sliced(x, 3, 1, end, 2)
        else:
            a, b = sliced(x, 3, 0, end // 2), sliced(x, 3, end // 2, end)
        first = nn.Subtract(nn.Multiply(a, cos), nn.Multiply(b, sin))
        second = nn.Add(nn.Multiply(a, sin), nn.Multiply(b, cos))
        unrotated = [sliced(x, 3, end)] if end < depth else []
        result: Value = nn.Concat(first, second, *unrotated, axis=3)
        if op.interleaved:
            order = np.arange(end).reshape(2, -1).T.ravel()
            result = nn.Gather(result, np.append(order, np.arange(end, depth)), axis=3)
        return result if is_split else without_heads(result)
