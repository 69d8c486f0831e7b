"""Moves into attention the ops on its operands: scales, the split and repeat of heads, a cache."""

import math
from collections.abc import Iterable

from xdsl.ir import Operation, SSAValue
from xdsl.traits import IsTerminator

from planish.dialects import dims, nn
from planish.dialects.dims import Shape
from planish.dialects.inference import facts
from planish.dialects.patterns import Capture, anything, x
from planish.transforms.rewrite.rule import (
    EXACT,
    ROUNDING,
    Declined,
    Outcome,
    Replace,
    Rule,
    other_users,
)
from planish.transforms.rules.fusion.attention.scores import scaling
from planish.transforms.toolkit.reshape import (
    reordering,
    reshape_sources,
    reshaped,
    reshaped_from_source,
)

HEADS_FIRST = (0, 2, 1, 3)
"""Swaps the sequence and the heads."""

_OPERANDS = (Capture("query"), Capture("key"), Capture("value"))
_ATTENTION = nn.Attention.of(*_OPERANDS) | nn.Attention.of(*_OPERANDS, anything)
"""This matches no attention with a past, whose keys would have to change alike."""


class TransposeWithoutFlattening(Rule):
    """Flattening the batch, swapping the last two axes and restoring the batch -> the swap"""

    numerics = EXACT
    _flat = nn.Reshape.of(x, ...).as_op("flat")
    pattern = nn.Reshape.of(nn.Transpose.of(_flat, perm=(0, 2, 1)), ...)

    def rewrite(self, op: nn.Reshape, x: SSAValue, flat: nn.Reshape) -> Outcome:
        shape, wanted = facts(x).dims, facts(op.result).shape or ()
        if min(len(shape), rank := len(wanted)) < 3 or wanted[-2:] != (shape[-1], shape[-2]):
            return None
        # The flattening may have swallowed another reshape, such as that of repeated heads.
        if dims.product(wanted[:-2]) != dims.product(shape[:-2]):
            return None
        # The target's sizes may differ from the result's only where the tensor is empty.
        if shape[-2:] not in (facts(flat.result).dims[1:], facts(flat.shape).entries()[1:]):
            return None
        if wanted[:-2] != shape[:-2]:
            x = reshaped(x, (*wanted[:-2], *shape[-2:]))
        return nn.Transpose(x, perm=(*range(rank - 2), rank - 1, rank - 2))


class AbsorbAttentionScale(Rule):
    """attention(q * a, k * b, v) -> attention(q, k, v), with its scale times a * b"""

    numerics = ROUNDING
    pattern = _ATTENTION

    def rewrite(self, op: nn.Attention, query: SSAValue, key: SSAValue) -> Outcome:
        (plain_query, a), (plain_key, b) = scaling(query), scaling(key)
        if (plain_query is query and plain_key is key) or len(op.results) > 1:
            return None
        depth = facts(query).dims[-1] // (op.q_num_heads or 1 if facts(query).rank == 3 else 1)
        scale = op.scale or (1 / math.sqrt(depth) if isinstance(depth, int) and depth else None)
        if scale is None:
            return Declined("the head size is not known")
        return op.with_inputs(plain_query, plain_key, *op.inputs[2:], scale=scale * a * b)


class AbsorbHeadRepeats(Rule):
    """attention(q, k and v with each head repeated) -> attention(q, k, v)"""

    numerics = EXACT
    pattern = _ATTENTION

    def rewrite(self, op: nn.Attention, key: SSAValue, value: SSAValue) -> Outcome:
        if facts(key).rank != 4 or len(op.results) > 1:
            return None
        keys, values = _unrepeated(key), _unrepeated(value)
        if keys is None or values is None:
            return None
        if facts(keys).dims[1] != facts(values).dims[1]:
            return Declined("the keys and the values are repeated differently")
        return op.with_inputs(op.query, keys, values, op.mask, kv_num_heads=None, q_num_heads=None)


def _unrepeated(value: SSAValue) -> SSAValue | None:
    """Returns the heads of which `value` holds each several times in a row."""
    batch, heads, length, depth = facts(value).dims
    repeat = reshape_sources(value)[-1].owner
    if not isinstance(repeat, nn.Broadcast | nn.Tile):
        return None
    source, wide = facts(repeat.x).dims, facts(repeat.result).dims
    if len(wide) < 4 or source != (*wide[:-3], 1, length, depth) or wide[-2:] != (length, depth):
        return None
    distinct = dims.product(source[1:-3])
    if source[0] != batch or not isinstance(distinct, int) or distinct * wide[-3] != heads:
        return None
    return reshaped_from_source(repeat.x, (batch, distinct, length, depth))


class AbsorbHeadSplits(Rule):
    """attention between transposes of [batch, sequence, heads, size] -> attention of rank 3"""

    numerics = EXACT
    roots = (nn.Transpose,)

    def match(self, op: nn.Transpose) -> Outcome:
        *between, output = reshape_sources(op.x)
        attention = output.owner
        if not isinstance(attention, nn.Attention) or output is not attention.results[0]:
            return None
        if facts(output).rank != 4 or not _swaps_heads(facts(output).dims, [op]):
            return None
        operands = attention.operands[:3]
        joined = [_joined(operand) for operand in operands]
        if None in joined:
            return None
        if not all(value.has_one_use() for value in (*between, output)):
            return Declined("the result is also used with its heads apart")
        heads = {"q_num_heads": operands[0], "kv_num_heads": operands[1]}
        counts = {field: facts(operand).dims[1] for field, operand in heads.items()}
        fused = attention.with_inputs(*joined, *attention.inputs[3:], **counts)
        result = reshaped_from_source(fused.results[0], facts(op.result).dims)
        later = zip(attention.results[1:], fused.results[1:], strict=True)
        return Replace({op.result: result, **dict(later)}, before=attention)


def _swaps_heads(sizes: Shape, ops: Iterable[Operation]) -> bool:
    return reordering(sizes, ops) == tuple(axis for axis in HEADS_FIRST if sizes[axis] != 1)


def _joined(value: SSAValue) -> SSAValue | None:
    """Returns `value` as [batch, sequence, heads * size], if that is how it started."""
    batch, heads, length, depth = facts(value).dims
    if not isinstance(heads, int) or not isinstance(depth, int):
        return None
    if isinstance(op := value.owner, nn.RotaryEmbedding) and value.has_one_use():
        source = _joined(op.x)
        return op.with_inputs(source, *op.inputs[1:], num_heads=heads).result if source else None
    moves: list[Operation] = []
    while isinstance(op := value.owner, nn.Reshaping | nn.Transpose):
        moves, value = [op, *moves], op.x
        if facts(value).shape is None:
            break
        if _swaps_heads((batch, length, heads, depth), moves):
            return reshaped_from_source(value, (batch, length, heads * depth))
    return None


_KEYS = nn.Concat.of(Capture("past_key"), Capture("key")).as_op("keys")
_VALUES = nn.Concat.of(Capture("past_value"), Capture("value")).as_op("values")


class AbsorbCache(Rule):
    """attention(q, concat(past_k, k), concat(past_v, v)) -> attention with a past and a present"""

    numerics = EXACT
    _operands = (anything, _KEYS, _VALUES)
    pattern = nn.Attention.of(*_operands) | nn.Attention.of(*_operands, anything)

    def rewrite(
        self,
        op: nn.Attention,
        keys: nn.Concat,
        values: nn.Concat,
        past_key: SSAValue,
        past_value: SSAValue,
        key: SSAValue,
        value: SSAValue,
    ) -> Outcome:
        joins = (keys, values)
        if facts(key).rank != 4 or any(facts(j.result).axis(j.axis) != 2 for j in joins):
            return None
        end = op.parent.last_op if op.parent else None
        if end is None or not end.has_trait(IsTerminator) or len(op.results) > 1 or keys is values:
            return None
        if not all(join.result in end.operands for join in joins):
            return None
        if shared := other_users(keys, op, end) or other_users(values, op, end):
            return shared
        if facts(past_key).dims[2] != facts(past_value).dims[2]:
            return Declined("the past keys and values may differ in length")
        if op.is_causal or max(op.left_window_size, op.right_window_size) >= 0:
            return Declined("a past would move the positions of the queries")
        operands = (op.query, key, value, op.mask, past_key, past_value)
        fused = nn.Attention(*operands, results=3, **op.field_values)
        replaced = (op.result, keys.result, values.result)
        return Replace(dict(zip(replaced, fused.results, strict=True)))
