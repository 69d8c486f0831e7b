"""Moves into attention the concatenations that extend a decoder's cache."""

from xdsl.ir import SSAValue
from xdsl.traits import IsTerminator

from planish.dialects import nn
from planish.dialects.inference import facts
from planish.dialects.patterns import Capture, anything
from planish.transforms.rewrite.rule import EXACT, Declined, Outcome, Replace, Rule, other_users

_KEYS = nn.Concat.of(Capture("past_key"), Capture("key")).as_op("keys")
_VALUES = nn.Concat.of(Capture("past_value"), Capture("value")).as_op("values")


class AbsorbCache(Rule):
    """attention(q, concat(past_k, k), concat(past_v, v)) -> attention with a past and a present"""

    numerics = EXACT
    pattern = nn.Attention.of(anything, _KEYS, _VALUES) | nn.Attention.of(
        anything, _KEYS, _VALUES, anything
    )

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
        return Replace(
            dict(zip((op.result, keys.result, values.result), fused.results, strict=True))
        )
