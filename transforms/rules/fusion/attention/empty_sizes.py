"""Makes the sizes around attention known, by giving up the inputs on which it would fail anyway.

A reshape to [-1, n, 16] has no known sizes: where n is 0, that 0 copies some other size.
"""

from collections.abc import Iterator
from itertools import islice

from xdsl.ir import Operation, SSAValue

from planish.dialects import dims, nn
from planish.dialects.dims import Expr
from planish.dialects.inference import facts
from planish.dialects.ops.elementwise import Elementwise
from planish.support.traversal import reachable
from planish.transforms.rewrite.rule import ROUNDING, Declined, Outcome, Rule
from planish.transforms.rules.fusion.attention.scores import read_weights
from planish.transforms.toolkit.sizes import sources

_NEAREST = 48
"""How many values are searched for attention, in each direction."""


class AllowZeroAtAttention(Rule):
    """reshape whose sizes are 0 only where attention is empty -> the same with allowzero"""

    # It serves only the fusion, so it is off wherever that is.
    numerics = ROUNDING
    roots = (nn.Reshape,)
    keeps_empty = False

    def match(self, op: nn.Reshape) -> Outcome:
        target = facts(op.shape).contents or ()
        sizes = [size for size in target if isinstance(size, Expr) and not dims.at_most(1, size)]
        if op.allowzero or not sizes or 0 in target or facts(op.x).shape is None:
            return None
        if not all(map(self._is_assumed_nonzero, sizes)):
            return None
        literal = op.with_inputs(*op.inputs, allowzero=True)
        if _unknown_sizes(literal.result) >= _unknown_sizes(op.result):
            return None
        if not all(dims.exact_quotient(facts(op.x).size, size) is not None for size in sizes):
            return Declined("a size may be 0 where the operand is not empty")
        if _feeds_attention(op) or all(_empties_earlier_attention(op.x, size) for size in sizes):
            return literal
        return None

    def _is_assumed_nonzero(self, size: Expr) -> bool:
        return any(each.assumes_nonzero(size, self.target) for each in self.target.constraints)


def _unknown_sizes(value: SSAValue) -> int:
    return sum(map(dims.is_anonymous, facts(value).dims))


def _is_attention(op: object) -> bool:
    return isinstance(op, nn.Attention) or (
        isinstance(op, nn.BatchedProduct) and bool(read_weights(op.lhs))
    )


def _feeds_attention(reshape: nn.Reshape) -> bool:
    """Whether attention has empty operands or scores wherever the result of `reshape` is empty."""
    for value in _emptied_with(reshape.result):
        for user in _users(value):
            if _is_attention(user) and value in user.operands[:3]:
                return True
            if isinstance(user, nn.BatchedProduct) and _gives_scores(user):
                return True
    return False


def _gives_scores(product: nn.BatchedProduct) -> bool:
    later = _emptied_with(product.result)
    outputs = (
        user for value in later for user in _users(value) if isinstance(user, nn.BatchedProduct)
    )
    found = (read_weights(output.lhs) for output in outputs)
    return any(weights and weights.scores.product is product for weights in found)


def _emptied_with(start: SSAValue) -> Iterator[SSAValue]:
    """Yields `start`, and the nearest later values that are empty wherever it is."""
    return islice(reachable([start], _emptied_next), _NEAREST)


def _emptied_next(value: SSAValue) -> Iterator[SSAValue]:
    for user in _users(value):
        moves = isinstance(user, nn.Reshaping | nn.Transpose | nn.Softmax | nn.Cast)
        if isinstance(user, Elementwise) or (moves and user.operands[0] is value):
            yield from user.results


def _users(value: SSAValue) -> Iterator[Operation]:
    """Yields the users in the same block only, since a branch may not run."""
    block = value.owner.parent
    return (use.operation for use in value.uses if use.operation.parent is block)


def _empties_earlier_attention(value: SSAValue, size: Expr) -> bool:
    earlier = (v for v in islice(sources([value]), _NEAREST) if _is_attention(v.owner))
    results = (facts(v.owner.results[0]) for v in earlier if isinstance(v.owner, Operation))
    known = (result.size for result in results if result.shape is not None)
    return any(dims.exact_quotient(whole, size) is not None for whole in known)
