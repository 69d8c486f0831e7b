"""Finds the op at which a model fails on a runtime, and the smallest piece that shows it."""

import math
import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from difflib import SequenceMatcher

from xdsl.ir import Operation

from planish.checking.compare.on_runtime import FailedStep, Fault
from planish.checking.tolerance import GROSS_ERROR, Tolerance
from planish.dialects import names, nn
from planish.execution.subgraph import cone_of, with_shape_ops
from planish.repair.pieces import Piece, ancestors, computing_ops

_DEPTHS = (1, 2, 3, 4, 6, 10, 20)
_DEPTHS_FOR_A_NAME = 2
"""A deeper piece could fail at an earlier op than one that a message only happens to name."""
_MOST_NAMED = 2
_FEW_OPS = 8
_LIKENESS = 0.7


@dataclass(frozen=True)
class Culprit:
    op: Operation
    """The first op with which the model fails. It may take earlier ones to make it so."""
    piece: Piece
    fault: Fault
    """How the piece fails."""


def is_like(found: Fault | None, fault: Fault) -> bool:
    """Whether two faults may have one cause. A cut can bring out faults of its own."""
    if found is None or found.step is not fault.step:
        return False
    if found.mismatch and fault.mismatch:
        return found.mismatch.is_numeric or not fault.mismatch.is_numeric
    a, b = (re.findall("[A-Za-z]+", _unquoted(each.message)) for each in (found, fault))
    return SequenceMatcher(None, a, b, autojunk=False).ratio() >= _LIKENESS


def _unquoted(message: str) -> str:
    return re.sub(r"\"[^\"]*\"|'[^']*'|\S*[\d/]\S*", "", message)


@dataclass(frozen=True)
class Locator:
    fault: Fault
    on_step: Callable[[str], None]
    """It hears of each piece before that is tried."""

    def culprit_in(self, whole: Piece) -> Culprit | None:
        """Returns None if no cut of the model fails as the model does."""
        tolerance = self._tolerance(whole)
        found = self._search(_held_to(whole, tolerance))
        if not (
            found and self.fault.mismatch and tolerance.norm and len(found.piece.ops) > _FEW_OPS
        ):
            return found
        # A residual connection can dilute an error, which then shows only many ops later.
        earlier = self._search(_held_to(found.piece, Tolerance(norm=tolerance.norm / 10)))
        if earlier and (seen := earlier.fault.mismatch) and seen.relative > tolerance.norm:
            return replace(earlier, piece=_held_to(earlier.piece, tolerance))
        return found

    def _tolerance(self, whole: Piece) -> Tolerance:
        """Errors much smaller than the one that was seen are rounding, which an op may amplify."""
        tolerance, seen = whole.bench.tolerance, self.fault.mismatch
        if tolerance.norm is None or seen is None:
            return tolerance
        between = math.sqrt(tolerance.norm * min(seen.relative, 1))
        return Tolerance(norm=min(between, GROSS_ERROR / 2))

    def _search(self, whole: Piece) -> Culprit | None:
        for op in self._named(whole)[:_MOST_NAMED]:
            if found := self._around(whole, op, _DEPTHS[:_DEPTHS_FOR_A_NAME]):
                return self._inside(found)
        ops, failing = whole.ops, dict[int, Culprit]()

        def fails_with(last: int) -> bool:
            if found := self._tried(ops[last], whole.cut(ops[: last + 1])):
                failing[last] = found
            return found is not None

        if (first := failing.get(bisect_left(range(len(ops)), True, key=fails_with))) is None:
            return None
        return self._inside(self._around(whole, first.op, (*_DEPTHS, None)) or first)

    def _named(self, whole: Piece) -> list[Operation]:
        """Returns the ops that the runtime's message names, by the longest name first."""
        message, lengths = self.fault.message, dict[Operation, int]()
        for op in () if self.fault.mismatch else whole.ops:
            for name in (name for name in names.all_names(op) if name in message):
                if re.search(rf"(?<![\w/.]){re.escape(name)}(?![\w/])", message):
                    lengths[op] = max(len(name), lengths.get(op, 0))
        return sorted(lengths, key=lambda op: -lengths[op])

    def _around(
        self, whole: Piece, op: Operation, depths: tuple[int | None, ...]
    ) -> Culprit | None:
        """Tries `op` with ever more of the ops before it. A depth of None takes them all."""
        size = 0
        for depth in depths:
            cone = set(ancestors([op])) if depth is None else cone_of({op}, depth, True)
            if len(cone := with_shape_ops(cone)) > size:
                size, used = len(cone), [r for r in op.results if r.first_use]
                if found := self._tried(op, whole.cut(cone, used or op.results[:1])):
                    return found
        return None

    def _inside(self, outer: Culprit) -> Culprit:
        """Goes on in a branch or a loop's body, if that fails on its own too."""
        for body in _bodies(outer.piece):
            if self._tried(outer.op, body) and (inner := self._search(body)):
                return inner
        return outer

    def _tried(self, op: Operation, piece: Piece) -> Culprit | None:
        self.on_step(f"cutting at {names.describe(op)}")
        last = FailedStep.LOAD if self.fault.step is FailedStep.LOAD else FailedStep.VALUES
        found = piece.bench.fault(piece, last)
        return Culprit(op, piece, found) if found and is_like(found, self.fault) else None


def _held_to(piece: Piece, tolerance: Tolerance) -> Piece:
    return replace(piece, bench=replace(piece.bench, tolerance=tolerance))


def _bodies(piece: Piece) -> Iterator[Piece]:
    for region in piece.ops[-1].regions:
        if ops := computing_ops(region.block):
            given = dict.fromkeys(v for v in nn.terminator(region).values if v.owner in ops)
            yield piece.cut(ops, list(given) or None)
