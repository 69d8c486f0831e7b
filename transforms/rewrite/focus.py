"""Keeps the repeated passes of a large model to the ops near what has changed.

A rule may read further than that, so the scheduler ends with a round over everything.
"""

from collections.abc import Callable, Iterable
from itertools import islice

from xdsl.ir import Operation
from xdsl.pattern_rewriter import PatternRewriterListener

from planish.dialects.xdsl_internals import operands_of, walk

FEWEST_OPS = 200
"""A smaller model is swept whole each time."""
_STEPS_BACK, _STEPS_FORWARD = 1, 4
"""A pattern ends at its root, so a change matters mostly to the ops after it."""
_MOST_USERS = 8
_LARGEST_SHARE = 0.25
"""Once a larger share of the ops has changed, finding their neighbours saves nothing."""


class Focus:
    """Time is counted in sweeps. Each op has the last time at which something near it changed."""

    def __init__(self) -> None:
        self._changed: list[Operation] = []
        self.listener = PatternRewriterListener(
            operation_insertion_handler=[self.note],
            operation_modification_handler=[self.note],
            operation_removal_handler=[lambda op: self.note(*_producers(op))],
        )
        self._ops: list[Operation] | None = None
        self._now = self._all_changed_at = 0
        self._changed_at: dict[Operation, int] = {}
        self._swept_at: dict[str, int] = {}
        self._incomplete: set[str] = set()
        self._thorough: set[str] = set()

    def note(self, *changed: Operation) -> None:
        self._changed += changed
        self._ops = None

    def ops_in(self, root: Operation) -> list[Operation]:
        if self._ops is None:
            self._ops = list(walk(root))
        return self._ops

    def start_sweep(self, name: str) -> Callable[[Operation], bool] | None:
        """Says which ops the pass `name` must visit, or None for all."""
        self._now += 1
        if len(changed := set(self._changed)) > _LARGEST_SHARE * len(self._ops or ()):
            self._all_changed_at = self._now
        else:
            standing = {op for op in changed if op.parent is not None}
            near = _spread(_spread(standing, _producers, _STEPS_BACK), _users, _STEPS_FORWARD)
            self._changed_at.update(dict.fromkeys(near, self._now))
        self._changed.clear()
        last, self._swept_at[name] = self._swept_at.get(name, -1), self._now
        if name in self._thorough or last < self._all_changed_at:
            return None
        self._incomplete.add(name)
        return lambda op: self._changed_at.get(op, 0) > last

    def may_skip_rules(self, name: str) -> bool:
        """Whether this run of a pass may leave out the rules that can only decline."""
        if name in self._thorough:
            return False
        self._incomplete.add(name)
        return True

    def widen(self) -> set[str]:
        """Returns the passes that left something out, and makes their next run thorough."""
        self._thorough, self._incomplete = self._incomplete, set()
        return set(self._thorough)

    def end_run(self, name: str) -> None:
        """A pass is thorough until here, since one run of it may sweep several times."""
        self._thorough.discard(name)


def _producers(op: Operation) -> Iterable[Operation]:
    return [owner for value in operands_of(op) if isinstance(owner := value.owner, Operation)]


def _users(op: Operation) -> Iterable[Operation]:
    """Returns the users of `op`, or none if they are too many to have to do with each other."""
    users = [use.operation for r in op.results for use in islice(r.uses, _MOST_USERS + 1)]
    return users if len(users) <= _MOST_USERS else ()


def _spread(
    start: set[Operation], neighbours: Callable[[Operation], Iterable[Operation]], steps: int
) -> set[Operation]:
    reached, newest = set(start), start
    for _ in range(steps):
        newest = {other for op in newest for other in neighbours(op)} - reached
        reached |= newest
    return reached
