"""Tells rules that never end from rules that have much to do.

Counting rewrites is not enough: each may cost a sweep of the whole graph, or twice the one before.
"""

from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from xdsl.ir import Operation
from xdsl.pattern_rewriter import PatternRewriterListener

from planish.dialects import names, nn
from planish.dialects.inference import facts, walk
from planish.dialects.weights import InMemory
from planish.dialects.xdsl_internals import operands_of
from planish.support.errors import PlanishError

PATIENCE = 20
"""How many sweeps, or rounds of a repeated group, may pass without progress."""

_IDLE_VISITS = 20_000
"""A small graph gets more sweeps than `PATIENCE`, until they have visited so many ops."""

_SPARE_REWRITES = 2000
_REWRITES_PER_ITEM = 50
"""The allowance for each op that the pass starts with, and for the bulk of its first rewrite."""

_FREE_STEPS = 16
_STEP_WORK = 500
_MOST_WORK = 1_000_000
"""One lineage may take 2,000 small steps, or fewer that build much."""


def endless(rules: Iterable[str]) -> PlanishError:
    return PlanishError(f"these rules keep rewriting without end: {', '.join(sorted(set(rules)))}")


def bulk(op: Operation) -> int:
    """Estimates what `op` costs to build and to hold, in operands."""
    size = 1 + len(operands_of(op)) + len(op.results) + len(names.op_name(op)) // 64
    if isinstance(op, nn.Constant) and isinstance(data := facts(op.result).weights, InMemory):
        size += data.size // 64
    return size


class _Lineage(NamedTuple):
    """The rewrites that led to an op from the nearest op that the pass started with."""

    steps: int = 0
    work: int = 0


_ORIGINAL = _Lineage()


class RewriteBudget:
    """Watches one run of some rules to their fixed point, and raises once they cannot reach it."""

    def __init__(self) -> None:
        self._inserted: list[Operation] = []
        self._erased: list[Operation] = []
        self.listener = PatternRewriterListener(
            operation_insertion_handler=[self._inserted.append],
            operation_removal_handler=[self._erased.append],
        )
        self._lineages: dict[Operation, _Lineage] = {}
        self._suspects: deque[str] = deque(maxlen=100)
        self._rewrites, self._most_rewrites = 0, _SPARE_REWRITES
        self._fewest_ops = self._idle_sweeps = self._idle_visits = 0

    def start_sweep(self, ops: int) -> None:
        if not self._rewrites:
            self._most_rewrites += _REWRITES_PER_ITEM * ops
        if ops < self._fewest_ops or not self._rewrites:
            self._fewest_ops, self._idle_sweeps, self._idle_visits = ops, 0, 0
        self._idle_sweeps += 1
        self._idle_visits += ops
        if self._idle_sweeps > PATIENCE and self._idle_visits > _IDLE_VISITS:
            raise endless(self._suspects)

    def charge(self, rule: str, root: Operation) -> None:
        """Counts the rewrite that `rule` has just made, and raises if there are too many."""
        lineages = self._lineages
        before = min(lineages.pop(op, _ORIGINAL) for op in {root, *self._erased})
        made = [op for new in self._inserted for op in (new, *walk(new))]
        if root.parent is not None:
            made.append(root)
        size = sum(map(bulk, made))
        after = _Lineage(before.steps + 1, before.work + _STEP_WORK + size)
        lineages.update(dict.fromkeys(made, after))
        if before is _ORIGINAL:  # progress, since there are only so many of those
            self._idle_sweeps = self._idle_visits = 0
            self._suspects.clear()
            self._most_rewrites += _REWRITES_PER_ITEM * size
        self._suspects.append(rule)
        self._inserted.clear()
        self._erased.clear()
        self._rewrites += 1
        is_too_long = after.steps > _FREE_STEPS and after.work > _MOST_WORK
        if is_too_long or self._rewrites > self._most_rewrites:
            raise endless(self._suspects)
