"""Searches the decompositions for the cheapest legalization of each illegal op."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, cast

from xdsl.ir import Operation, SSAValue

from planish.dialects import dims, model, nn
from planish.dialects.inference import facts, walk
from planish.dialects.op import NnOp
from planish.dialects.weights import InMemory, Stored
from planish.transforms.decompositions.base import Decomposition, Workaround
from planish.transforms.decompositions.forms import ComputeInWideFloats
from planish.transforms.rewrite.legality import DYNAMIC_SIZE, MISSING_OP, Illegal, Legality
from planish.transforms.rewrite.rule import EXACT, Declined

_DEEPEST = 12
"""Ends the search where two decompositions undo each other with ever new constants."""

_DETOUR = 8
"""The cost of giving up an op that the target has, since its own kernel is best."""


class Expansion(NamedTuple):
    """A legalization pattern that applies to an op, and what becomes of the ops that it makes."""

    rule: Decomposition
    rounds: bool
    parts: list[Legalization]


class LegalizationCost(NamedTuple):
    """An exact legalization is cheaper than any that rounds."""

    rounds: bool
    ops: float
    """About how many legal ops the legalization ends in."""


@dataclass(eq=False)
class Legalization:
    """What becomes of every op with one signature."""

    label: str
    illegal: Illegal | None
    expansions: list[Expansion] = field(default_factory=list)
    declined: list[tuple[Decomposition, Declined]] = field(default_factory=list)
    best: Decomposition | None = None
    cost: LegalizationCost | None = None
    """The cost of the best expansion, or None if the op cannot be legalized."""

    @property
    def rounds(self) -> bool:
        return self.cost is not None and self.cost.rounds

    def improve(self) -> bool:
        """Every expansion costs more than its parts, so the best ones never form a cycle."""
        before = self.cost
        is_limited = self.illegal is not None and self.illegal.limit is not None
        for rule, rounds, parts in self.expansions:
            costs = [part.cost for part in parts if part.cost is not None]
            if len(costs) == len(parts):
                ops = rule.penalty + 0.01 + sum(each.ops for each in costs)
                ops += _DETOUR if is_limited and not isinstance(rule, Workaround) else 0
                cost = LegalizationCost(rounds or any(each.rounds for each in costs), ops)
                if self.cost is None or cost < self.cost:
                    self.best, self.cost = rule, cost
        return self.cost != before

    def explanation(self) -> str:
        """Says why the op is illegal, and what would let it be legalized."""
        wanted = (
            " and ".join(dict.fromkeys(part._as_wanted for part in parts))
            for parts in self._blocking_parts()
        )
        others = ", or ".join(dict.fromkeys(wanted))
        hints = [f"it could be built with {others}"] if others else []
        declined = (f"{rule.name} declined: {why.reason}" for rule, why in self.declined)
        return "; ".join([str(self.illegal), *hints, *dict.fromkeys(declined)])

    @property
    def needs_fixed_size(self) -> bool:
        """Whether an open size is among the causes that `explanation` gives."""
        blocked = (self, *(part for parts in self._blocking_parts() for part in parts))
        if any(each.illegal and each.illegal.kind is DYNAMIC_SIZE for each in blocked):
            return True
        return any(why.needs_fixed_size for _, why in self.declined)

    def _blocking_parts(self) -> Iterator[list[Legalization]]:
        """Gives, for each expansion into other types of op, the parts that cannot be legalized."""
        for _, _, parts in self.expansions:
            if all(part.label != self.label for part in parts):
                yield [part for part in parts if part.cost is None]

    @property
    def _as_wanted(self) -> str:
        is_missing = self.illegal is not None and self.illegal.kind is MISSING_OP
        return self.label if is_missing else f"{self.label} (but {self.illegal})"


_LEGAL = Legalization("", None, cost=LegalizationCost(False, 1))


class PatternSearch:
    """Tries each decomposition on the op itself, so the search sees every guard.

    Its `rules` then fire only where they start the cheapest legalization.
    """

    def __init__(
        self,
        rules: Sequence[Decomposition],
        check: Legality,
        label: Callable[[NnOp], str],
        *,
        widens_floats: bool,
    ) -> None:
        """With `widens_floats`, as in a runtime's kernel, no step of an op rounds to 16 bits."""
        self.rules, self.check = rules, check
        self._label, self._widens_floats = label, widens_floats
        self._known: dict[Hashable, Legalization] = {}
        self._unsettled: list[Legalization] = []
        for rule in rules:
            rule.search = self

    def of(self, op: NnOp) -> Legalization:
        found = self._explore(op, _DEEPEST)
        improved = True
        while improved:
            improved = False
            for each in reversed(self._unsettled):
                improved |= each.improve()
        self._unsettled.clear()
        return found

    def first_step(self, op: NnOp) -> tuple[Decomposition | None, bool]:
        found = self.of(op)
        return found.best, found.rounds

    def is_illegal(self, op: Operation) -> bool:
        is_written = isinstance(op, NnOp) and not isinstance(op, nn.Constant | nn.Yield)
        return is_written and self.check(cast(NnOp, op)) is not None

    def can_legalize(self, op: NnOp) -> bool:
        return self.of(op).cost is not None

    def _explore(self, op: NnOp, depth: int) -> Legalization:
        if (illegal := self.check(op)) is None:
            return _LEGAL
        if (key := (_signature(op), illegal.limit)) in self._known:
            return self._known[key]
        found = Legalization(self._label(op), illegal)
        if depth:
            self._known[key] = found
            self._unsettled.append(found)
            for rule in self.rules:
                is_apt = not isinstance(rule, Workaround) or illegal.limit in rule.lifts
                if isinstance(op, rule.roots) and is_apt:
                    self._try(rule, op, found, depth)
            if self._widens_floats and not isinstance(op, nn.Opaque):
                wide = [e for e in found.expansions if isinstance(e.rule, ComputeInWideFloats)]
                found.expansions = wide or found.expansions
        return found

    def _try(self, rule: Decomposition, op: NnOp, found: Legalization, depth: int) -> None:
        with rule.trial(op) as made:
            if isinstance(made, Declined):
                found.declined.append((rule, made))
            elif made is not None:
                # A copy of the op's own region is legalized later, op by op.
                inner = (i for new in made if not op.regions for i in walk(new))
                ops = (each for each in (*made, *inner) if isinstance(each, NnOp))
                new = (each for each in ops if not isinstance(each, nn.Constant | nn.Yield))
                parts = [self._explore(part, depth - 1) for part in new]
                has_floats = any(facts(v).dtype.is_float for v in (*op.operands, *op.results))
                rounds = rule.numerics is not EXACT and has_floats
                found.expansions.append(Expansion(rule, rounds, parts))


def _signature(op: NnOp) -> Hashable:
    """Returns all that a decomposition or a target can see of an op."""
    if op.regions:
        return op
    unknowns: dict[dims.Dim, str] = {}

    def plain(sizes: dims.Shape | None) -> Hashable:
        return sizes and tuple(
            unknowns.setdefault(size, f"?{len(unknowns)}") if dims.is_anonymous(size) else size
            for size in sizes
        )

    def described(value: SSAValue) -> Hashable:
        tensor = facts(value)
        is_at_hand = isinstance(tensor.weights, InMemory | Stored)
        data = tensor.weights if is_at_hand else tensor.weights is None
        return tensor.dtype, plain(tensor.shape), plain(tensor.contents), data

    fields = frozenset(item for item in op.attributes.items() if item[0] != model.EXTRAS)
    in_use = tuple(result.first_use is not None for result in op.results[1:])
    return type(op), fields, in_use, *map(described, (*op.operands, *op.results))
