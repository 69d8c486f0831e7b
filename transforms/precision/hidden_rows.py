"""Keeps the weights of a row that a mask hides whole, once the mask is clamped for float16.

In 32 bits a mask absorbs the scores, so such a row comes out even. A clamped mask absorbs nothing,
so the hidden scores are made equal.
"""

from xdsl.ir import SSAValue

from planish.dialects import nn
from planish.dialects.dtypes import F16
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.transforms.precision.masks import Masked, mask_value
from planish.transforms.toolkit.reshape import padded, reshaped

_FLOOR = -mask_value(F16) / 2


def with_even_rows(op: NnOp, masked: Masked) -> list[SSAValue | None]:
    """New operands for a Softmax or an Attention whose own hold the clamped mask."""
    if not isinstance(op, nn.Attention):
        return [_levelled(op.operands[0], masked)]
    assert op.mask is not None
    query = _without_hidden_queries(op, op.mask)
    return [query, op.key, op.value, _levelled(op.mask, masked), *op.inputs[4:]]


def _levelled(scores: SSAValue, masked: Masked) -> SSAValue:
    """`scores` with one number for all that are hidden once. Those hidden twice stay below it."""
    if not masked.has_scores:
        return scores
    if masked.count == 1 and not masked.is_infinite:
        return nn.Maximum(scores, _FLOOR).result
    return nn.Maximum(scores, nn.Minimum(nn.Add(scores, mask_value(F16) * 0.9), _FLOOR)).result


def _without_hidden_queries(op: nn.Attention, mask: SSAValue) -> SSAValue:
    """A query of zeros gives each key the same score."""
    sees_a_key = nn.Cast(nn.Greater(nn.ReduceMax(mask, [-1]), _FLOOR), to=F16).result
    if facts(op.query).rank == 4:
        return nn.Multiply(op.query, sees_a_key).result
    mask_batch, heads, rows, _ = by_head = padded(facts(sees_a_key).dims, 4)
    if heads == 1:
        return nn.Multiply(op.query, reshaped(sees_a_key, (mask_batch, rows, 1))).result
    batch, length, hidden = shape = facts(op.query).dims
    assert op.q_num_heads is not None
    query = reshaped(op.query, (batch, length, op.q_num_heads, hidden // op.q_num_heads))
    factor = nn.Transpose(reshaped(sees_a_key, by_head), perm=[0, 2, 1, 3])
    return reshaped(nn.Multiply(query, factor), shape)
