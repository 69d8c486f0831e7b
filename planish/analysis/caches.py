"""Tells a decoder's key-value cache from the outputs that a user reads, by the graph alone."""

from collections.abc import Callable, Iterator, Sequence

from xdsl.ir import Operation, SSAValue

from planish.analysis.origins import source_of
from planish.dialects import nn
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.support.traversal import reachable

_FUSED_ATTENTION = (nn.Attention, nn.PaddedAttention, nn.GroupQueryAttention)
_REARRANGING = nn.Reshaping | nn.Transpose | nn.Cast | nn.Identity
_HEADS_RANK = 4
"""A cache is [batch, heads, length, head size]."""


def is_cache(output: SSAValue) -> bool:
    """Whether `output` holds the keys or values of an attention layer, by head."""
    op = output.owner
    if isinstance(op, nn.If):
        index = op.results.index(output)
        if any(is_cache(nn.terminator(region).values[index]) for region in op.regions):
            return True
    source = source_of(output, through=_REARRANGING)
    if isinstance(op := source.owner, _FUSED_ATTENTION) and source is not op.result:
        return op.results.index(source) <= 2  # a later one holds scores
    if len(facts(output).shape or ()) != _HEADS_RANK:
        return False
    return any(_attends_to(user, x) for x, user in _uses_through(source, _keeps_keys))


def _uses_through(
    value: SSAValue, passes_on: Callable[[NnOp], bool]
) -> Iterator[tuple[SSAValue, Operation]]:
    """Each value with an op that uses it: `value`, and what the ops that pass it on make of it."""

    def onward(current: SSAValue) -> Iterator[SSAValue]:
        users = (use.operation for use in current.uses if isinstance(use.operation, NnOp))
        return (result for user in filter(passes_on, users) for result in user.results)

    return ((each, use.operation) for each in reachable([value], onward) for use in each.uses)


def _keeps_keys(op: NnOp) -> bool:
    is_scaling = isinstance(op, nn.Multiply | nn.Divide) and any(
        facts(x).static_shape in ((), (1,)) for x in op.operands
    )
    return is_scaling or op.moves_data or isinstance(op, nn.Cast)


def _keeps_scores(op: NnOp) -> bool:
    return op.elementwise or isinstance(op, _REARRANGING)


def _attends_to(op: Operation, x: SSAValue) -> bool:
    """Whether `op` takes `x` as the keys or the values of attention."""
    if isinstance(op, nn.Attention):
        return x in (op.key, op.value, op.past_key, op.past_value)
    if not isinstance(op, nn.MatMul) or x is not op.rhs:
        return False
    if any(isinstance(user, nn.Softmax) for _, user in _uses_through(op.result, _keeps_scores)):
        return True
    return comes_from_softmax(op.lhs)


def comes_from_softmax(value: SSAValue) -> bool:
    def sources(each: SSAValue) -> Sequence[SSAValue]:
        return op.operands if isinstance(op := each.owner, NnOp) and _keeps_scores(op) else ()

    return any(isinstance(each.owner, nn.Softmax) for each in reachable([value], sources))
