"""Says where a fusion's pattern nearly matches. It runs only for a user who asks why."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from xdsl.ir import Operation

from planish.dialects import names
from planish.dialects.op import NnOp
from planish.dialects.patterns import MATCHED, SKIPPED

if TYPE_CHECKING:
    from planish.transforms.rewrite.rule import Rule


class NearMiss(NamedTuple):
    reason: str
    ops: tuple[Operation, ...]


def near_miss(rule: Rule, op: Operation) -> NearMiss | None:
    """Says how the ops at `op` resemble the pattern of a rule that found no match there."""
    # One op, or a pattern that ends in a reshape, is too common to suggest a fusion.
    if rule.pattern is None or rule.fuses is None or not isinstance(op, NnOp) or op.moves_data:
        return None
    matches = rule.pattern.match(op.result, op, {MATCHED: (), SKIPPED: ()})
    found = min(matches, key=lambda captures: len(captures[SKIPPED]), default=None)
    if found is None or len(found[MATCHED]) < 2:
        return None
    if strays := found[SKIPPED]:
        listed = " and ".join(map(names.describe, reversed(strays)))
        reason = f"the pattern is interrupted by {listed}"
    else:
        reason = f"the ops around it do not compute {rule.formula}"
    return NearMiss(reason, (*found[MATCHED], *strays))
