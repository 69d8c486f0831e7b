"""The base of the legalization patterns: rules that spell an op with other ops."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from types import ModuleType
from typing import Any, ClassVar, Protocol

from xdsl.ir import Operation, SSAValue

from planish.dialects import inference, nn
from planish.dialects.errors import InvalidOp
from planish.dialects.inference import facts
from planish.dialects.op import NnOp, add_detached, building_detached
from planish.dialects.tensor import UnknownRank
from planish.support.option_names import option
from planish.transforms.rewrite.legality import Illegal, Legality
from planish.transforms.rewrite.rule import Declined, Outcome, Replace, Rule, replacing_results
from planish.transforms.toolkit.folding import fold, is_foldable, known_contents
from planish.transforms.toolkit.reshape import target_unless_empty

_ALWAYS_FOLDED_BYTES = 1 << 16
_LARGEST_GROWTH_BYTES = 1 << 26
_FAILS_WHEN_EMPTY = "the target cannot compute a shape, so a Reshape may fail on an empty tensor"


class LegalizationGuide(Protocol):
    """What a decomposition asks of the search that chooses among them."""

    check: Legality

    def first_step(self, op: NnOp) -> tuple[Decomposition | None, bool]:
        """Returns the rule that starts the best legalization of `op`, and whether that rounds."""


class Decomposition(Rule):
    """Give `roots` and `decompose`. The package finds each subclass in its modules.

    The new ops need not suit the target: the search follows them further. Those on constants are
    folded at once, so they cost nothing and the target need not have them.
    """

    respects_target = False
    rewrites_pinned = True
    penalty: ClassVar[float] = 0
    """A pattern counts as so many more ops, if it is slower or less accurate than it looks."""
    search: LegalizationGuide | None = None
    """With a search, the rule fires only where it starts the best legalization."""

    def decompose(self, op: Any) -> Outcome:
        raise NotImplementedError

    def match(self, op: NnOp) -> Outcome:
        if self.search is not None:
            if isinstance(op, nn.Constant | nn.Yield):  # a terminator goes with its region's op
                return None
            best, rounds = self.search.first_step(op)
            if best is not self:
                return None
            if rounds and (reason := self.why_not_take(op)):
                return Declined(reason)
        return self._folded(op)

    def check(self, op: NnOp) -> Illegal | None:
        """Says why `op` is illegal in the legalization that the rule is part of."""
        return (self.search or self.target).check(op)

    def why_not_take(self, op: NnOp) -> str | None:
        """Judges a legalization that rounds as a whole, so that no op is left half decomposed."""
        if self.target.kind.computes_ops:
            return None
        reason = self.why_not_round(op.results)
        return reason and f"every way through other ops may round differently, {reason}"

    @contextmanager
    def trial(self, op: NnOp) -> Iterator[Sequence[Operation] | Declined | None]:
        """Gives the ops that the rule would make, which last as long as the block."""
        if self._is_held_back:
            yield Declined(f"it only approximates; allow that with {option('enable', self.name)}")
            return
        with building_detached() as made:
            try:
                outcome = self._folded(op)
                if isinstance(outcome, Replace) and (reason := self.why_pinned([op])):
                    outcome = Declined(reason)
            except (InvalidOp, UnknownRank) as error:
                outcome = Declined.for_error(error)
        try:
            if isinstance(outcome, Replace):
                edit = outcome.as_edit(op, made)
                edit.drop_unused()
                yield edit.new_ops
            else:
                yield outcome
        finally:
            for new in made:
                new.drop_all_references()

    def _folded(self, op: NnOp) -> Replace | Declined | None:
        made: list[Operation] = []
        try:
            with building_detached() as made:
                outcome = self.decompose(op)
            if outcome is None or isinstance(outcome, Declined):
                return outcome
            replace = outcome if isinstance(outcome, Replace) else _replacing(op, outcome)
            values, warning = replace.new_values, replace.warning
            while made:
                stand_ins = self._fold(made[0])
                if not stand_ins and (reshape := self._without_computed_shape(made[0])):
                    stand_ins, warning = [reshape], warning or _FAILS_WHEN_EMPTY
                for result, new in zip(made[0].results, stand_ins, strict=False):
                    result.replace_all_uses_with(new)
                    values = {old: new if v is result else v for old, v in values.items()}
                add_detached(made.pop(0))
            return Replace(values, replace.before, warning)
        finally:
            for rest in made:  # the caller drops them
                add_detached(rest)

    def _without_computed_shape(self, op: Operation) -> SSAValue | None:
        """Rebuilds a reshape with a constant shape and a -1, if the target cannot read sizes."""
        if not isinstance(op, nn.Reshape) or not isinstance(joined := op.shape.owner, nn.Concat):
            return None
        if joined.parent is not None or facts(op.result).shape is None:  # the model's own
            return None
        sizes = nn.ShapeOf(op.x)
        reads = [sizes], [nn.Gather(sizes, [0]), nn.Slice(sizes, [0], [1])], [joined]
        if all(any(map(self._may_create, alternatives)) for alternatives in reads):
            return None
        target = target_unless_empty(facts(op.x).dims, facts(op.result).dims)
        if target is None:
            return None
        inference.set_facts(result := nn.Reshape(op.x, target).result, facts(op.result))
        return result

    def _may_create(self, op: NnOp) -> bool:
        return self.check(op) is None or self.target.check_new(op) is None

    def _fold(self, op: Operation) -> list[SSAValue]:
        if not isinstance(op, NnOp) or not op.operands or isinstance(op, nn.Opaque):
            return []
        inference.infer(op)  # an operand may have become a constant
        if op.is_pinned:
            return []
        is_needed = self.check(op) is not None
        folded = known_contents(op) or (is_foldable(op) and fold(op, size_limit(op, is_needed)))
        return folded if isinstance(folded, list) else []


class Workaround(Decomposition):
    """Respells an op that a target has, but not in this form. Give `lifts` too."""

    lifts: ClassVar[tuple[str, ...]]
    """The workaround is tried only on an op whose `Illegal.limit` is one of these."""


def size_limit(op: NnOp, is_needed: bool) -> Callable[[int], Declined | None]:
    """Returns a guard that lets a large result be folded only where the op cannot stay."""
    held = sum(weights.nbytes for value in op.operands if (weights := facts(value).weights))
    limit = 8 * held + _LARGEST_GROWTH_BYTES if is_needed else _ALWAYS_FOLDED_BYTES
    return lambda size: Declined(f"its result takes {size} bytes") if size > limit else None


def _replacing(op: NnOp, outcome: SSAValue | Operation | Sequence[SSAValue | Operation]) -> Replace:
    """An unused result goes, unless its op is made anyway: some readers need each to be named."""
    values = replacing_results(op, outcome).new_values
    needed = {new.owner for old, new in values.items() if old.first_use or old is op.result}
    return Replace({old: new for old, new in values.items() if new.owner in needed})


def decompositions_in(*families: ModuleType) -> tuple[type[Decomposition], ...]:
    kinds = (kind for file in families for kind in vars(file).values() if isinstance(kind, type))
    # For any other class, `issubclass` would ask each subclass of this abstract one.
    rules: Iterator[Any] = (kind for kind in kinds if Decomposition in kind.__mro__)
    return tuple(rule for rule in rules if rule.roots)
