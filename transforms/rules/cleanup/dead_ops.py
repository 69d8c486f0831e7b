"""Dead-op removal."""

from xdsl.ir import Operation

from planish.dialects.op import NnOp
from planish.transforms.rewrite.dce import is_dead
from planish.transforms.rewrite.options import SELECTING
from planish.transforms.rewrite.passes import Pass
from planish.transforms.rewrite.rule import EXACT, Outcome, Replace, Rule


class RemoveDeadOp(Rule):
    """An op whose results nothing uses goes, and so does whatever only it kept alive."""

    numerics = EXACT
    rewrites_pinned = True
    roots = (NnOp,)

    def match(self, op: NnOp) -> Outcome:
        return Replace({}) if is_dead(op) else None


class RemoveDeadOps(Pass):
    """Removes the nn ops whose results nothing uses."""

    name = "nn-remove-dead-ops"
    reads = SELECTING
    rules = (RemoveDeadOp,)

    def considers(self, op: Operation) -> bool:
        return is_dead(op)
