"""The folder and the pattern that xDSL's `canonicalize` runs on nn ops, made of exact rules."""

from collections.abc import Iterable

from xdsl.ir import Attribute, Operation
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern

from planish.analysis.constants import is_constant, weights
from planish.dialects.literals import WeightsAttr, has_data
from planish.transforms.rewrite.rule import Rule
from planish.transforms.rewrite.run import Run
from planish.transforms.rules.algebra import identities
from planish.transforms.rules.cleanup.folding import FoldConstants, FoldExactOp, FoldKnownContents
from planish.transforms.rules.shapes import no_ops

RULES = (
    no_ops.RemoveIdentity,
    no_ops.RemoveIdleDropout,
    no_ops.RemoveSameShape,
    no_ops.RemoveWholeSlice,
    no_ops.RemoveEmptyPad,
    no_ops.RemoveWholeGather,
    no_ops.RemoveDecidedWhere,
    no_ops.RemoveSameCast,
    identities.RemoveNeutralConstant,
    identities.RemoveZeroExactly,
    identities.CancelNegations,
    identities.RemoveRepeatedOp,
    FoldKnownContents,
    FoldExactOp,  # for a result whose type is less sharp than its constant's, which xDSL leaves
)
"""Each rule is exact, and gives an existing value or a constant: `canonicalize` has no target."""


def _rules_for(op: Operation, kinds: Iterable[type[Rule]]) -> list[Rule]:
    """Returns none where an operand's data is in a weights file that was not read."""
    if not all(has_data(weights(value)) for value in op.operands if is_constant(value)):
        return []
    return FoldConstants().made((kind for kind in kinds if isinstance(op, kind.roots)), Run())


def fold(op: Operation) -> list[Attribute] | None:
    """Returns the value of each result, where `nn-fold-constants` computes it exactly."""
    for rule in _rules_for(op, [FoldExactOp]):
        if rule.why_pinned([op]) is None and isinstance(constants := rule.match(op), list):
            return [WeightsAttr.of(weights(value)) for value in constants]
    return None


class ApplyExactRules(RewritePattern):
    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter, /) -> None:
        for rule in _rules_for(op, RULES):
            rule.match_and_rewrite(op, rewriter)
            if rewriter.has_done_action:
                return
