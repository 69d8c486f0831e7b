"""Drops the masks that hide nothing, or only what `is_causal` does. Fast kernels take no mask."""

from collections.abc import Iterator
from itertools import islice

from xdsl.ir import Operation, SSAValue

from planish.analysis.axes import spans
from planish.analysis.diagonals import DiagonalRanges, Diagonals
from planish.analysis.masks import hides_nothing, is_causal
from planish.dialects import nn
from planish.dialects.dims import Dim
from planish.dialects.inference import facts
from planish.dialects.interfaces import ONE, ZERO
from planish.support.traversal import reachable
from planish.transforms.rewrite.rule import ROUNDING, Declined, Outcome, Replace, Rule
from planish.transforms.toolkit.reshape import padded, repeated

_NEAREST = 16
"""How many values before a softmax are searched for a mask."""
_ON_SCORES = (nn.Add, nn.Subtract, nn.Multiply, nn.Divide, nn.Where, nn.Maximum, nn.Cast)


class DropIdleMask(Rule):
    """softmax(scores + zeros), softmax(where(all true, scores, c)) -> softmax(scores)"""

    numerics = ROUNDING
    roots = (nn.Softmax,)

    def match(self, op: nn.Softmax) -> Outcome:
        ranges = DiagonalRanges[Diagonals]()
        for value in islice(reachable([op.x], _earlier_scores), _NEAREST):
            if isinstance(masking := value.owner, nn.Add | nn.Subtract | nn.Where):
                for kept in _unchanged_operands(masking, ranges):
                    # The mask may have given the scores more rows.
                    same = repeated(kept, facts(value).dims, kept, *masking.operands)
                    return Replace({value: same}, before=masking)
        return None


def _earlier_scores(value: SSAValue) -> Iterator[SSAValue]:
    if isinstance(op := value.owner, (*_ON_SCORES, nn.Reshaping)):
        yield from (x for x in op.operands if facts(x).dtype.is_float)


def _unchanged_operands(op: Operation, ranges: DiagonalRanges[Diagonals]) -> Iterator[SSAValue]:
    if isinstance(op, nn.Where):
        if (truth := ranges.anywhere(op.condition)) in (ONE, ZERO):
            yield op.if_true if truth == ONE else op.if_false
        return
    lhs, rhs = op.operands
    if ranges.anywhere(rhs) == ZERO:
        yield lhs
    elif isinstance(op, nn.Add) and ranges.anywhere(lhs) == ZERO:
        yield rhs


class DropAttentionMask(Rule):
    """attention(q, k, v, mask that hides nothing) -> attention(q, k, v)"""

    numerics = ROUNDING
    roots = (nn.Attention,)

    def match(self, op: nn.Attention) -> Outcome:
        if op.mask is None or not hides_nothing(op.mask):
            return None
        if facts(op.mask).dims[-1:] not in ((), (_past(op) + facts(op.key).dims[-2],)):
            return Declined("the mask may be short, which hides the last keys")
        return _without_mask(op, is_causal=op.is_causal)


class MaskToIsCausal(Rule):
    """attention(q, k, v, mask that hides just the later keys) -> the same with is_causal"""

    numerics = ROUNDING
    roots = (nn.Attention,)

    def match(self, op: nn.Attention) -> Outcome:
        if op.mask is None or not is_causal(op.mask, past := _past(op)):
            return None
        queries, keys = facts(op.query).dims[-2], facts(op.key).dims[-2]
        rows, columns = padded(facts(op.mask).dims, 2)[-2:]
        if not (spans(rows, queries) and spans(columns, past + keys)):
            return Declined("the mask may be repeated along the queries, or short")
        # Runtimes differ on where fewer queries stand among the keys.
        if queries != keys or op.key_lengths is not None:
            return Declined("the queries may not be the positions of the new keys")
        if len(op.results) > 3:
            return Declined("the scores are a result, with the numbers of the mask")
        return _without_mask(op, is_causal=True)


def _past(op: nn.Attention) -> Dim:
    return 0 if op.past_key is None else facts(op.past_key).dims[2]


def _without_mask(op: nn.Attention, *, is_causal: bool) -> nn.Attention:
    return op.with_inputs(*op.inputs[:3], None, *op.inputs[4:], is_causal=is_causal)
