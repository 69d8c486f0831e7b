"""Searches the decompositions for the best way from an op into those that a target accepts."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import cast

from xdsl.ir import Operation, SSAValue

from planish.dialects import dims, model, nn
from planish.dialects.inference import facts, walk
from planish.dialects.op import NnOp
from planish.dialects.weights import InMemory, Stored
from planish.transforms.decompositions.base import Decomposition, Workaround
from planish.transforms.decompositions.forms import ComputeInWideFloats
from planish.transforms.rewrite.rule import EXACT, Declined
from planish.transforms.rewrite.target import Refusal, Target

_DEEPEST = 12
"""Ends the search where two decompositions undo each other with ever new constants."""

_DETOUR = 8
"""Counted against a way that gives up an op which the target has: its own kernel is best."""


@dataclass(eq=False)
class Route:
    """What becomes of every op with one signature."""

    label: str
    why_unsupported: str | None
    is_limited: bool = False
    """Whether the target has the op, but not in this form."""
    ways: list[tuple[Decomposition, bool, list[Route]]] = field(default_factory=list)
    """Each decomposition, whether it rounds, and the routes of the ops that it makes."""
    declined: list[str] = field(default_factory=list)
    best: Decomposition | None = None
    cost: tuple[bool, float] | None = None
    """Whether the best way rounds, and about how many ops it ends in. None if there is no way."""

    def improve(self) -> bool:
        """Every way costs more than its parts, so the best ones never form a cycle."""
        before = self.cost
        for rule, rounds, parts in self.ways:
            costs = [part.cost for part in parts if part.cost is not None]
            if len(costs) == len(parts):
                size = rule.penalty + 0.01 + sum(size for _, size in costs)
                size += _DETOUR if self.is_limited and not isinstance(rule, Workaround) else 0
                cost = (rounds or any(inner for inner, _ in costs), size)
                if self.cost is None or cost < self.cost:
                    self.best, self.cost = rule, cost
        return self.cost != before

    def explanation(self) -> str:
        """For an op with no way: what the target lacks, and what would open one."""
        wanted = (
            " and ".join(dict.fromkeys(part.wanted for part in parts if part.cost is None))
            for _, _, parts in self.ways
            if all(part.label != self.label for part in parts)
        )
        others = ", or ".join(dict.fromkeys(wanted))
        hints = [f"it could be built with {others}"] if others else []
        return "; ".join([str(self.why_unsupported), *hints, *dict.fromkeys(self.declined)])

    @property
    def wanted(self) -> str:
        is_absent = str(self.why_unsupported).endswith(f" no {self.label}")
        return self.label if is_absent else f"{self.label} (but {self.why_unsupported})"


class Routes:
    """Tries each decomposition on the op itself, so the search sees every guard."""

    def __init__(self, rules: Sequence[Decomposition], target: Target) -> None:
        self.rules, self.target = rules, target
        self._known: dict[Hashable, Route] = {}
        self._unsettled: list[Route] = []

    def of(self, op: NnOp) -> Route:
        route = self._explore(op, _DEEPEST)
        while any([each.improve() for each in reversed(self._unsettled)]):  # noqa: C419
            pass
        self._unsettled.clear()
        return route

    def is_refused(self, op: Operation) -> bool:
        is_written = isinstance(op, NnOp) and not isinstance(op, nn.Constant | nn.Yield)
        return is_written and self.target.why_unsupported(cast(NnOp, op)) is not None

    def is_dead_end(self, op: NnOp) -> bool:
        return self.of(op).cost is None

    def _explore(self, op: NnOp, depth: int) -> Route:
        if (reason := self.target.why_unsupported(op)) is None:
            return _ACCEPTED
        limit = reason.limit if isinstance(reason, Refusal) else None
        if (key := (_signature(op), limit)) in self._known:
            return self._known[key]
        route = Route(self.target.label(op), reason, limit is not None)
        if depth:
            self._known[key] = route
            self._unsettled.append(route)
            for rule in self.rules:
                is_apt = not isinstance(rule, Workaround) or limit in rule.lifts
                if isinstance(op, rule.roots) and is_apt:
                    self._try(rule, op, route, depth)
            if self.target.computes_ops and not isinstance(op, nn.Opaque):
                # As in a runtime's kernel, the steps of a 16-bit op are not rounded to 16 bits.
                wide = [way for way in route.ways if isinstance(way[0], ComputeInWideFloats)]
                route.ways = wide or route.ways
        return route

    def _try(self, rule: Decomposition, op: NnOp, route: Route, depth: int) -> None:
        with rule.trial(op) as made:
            if isinstance(made, Declined):
                route.declined.append(f"{rule.name} declined: {made.reason}")
            elif made is not None:
                # A copy of the op's own region is fitted later, op by op.
                inner = (i for new in made if not op.regions for i in walk(new))
                ops = (each for each in (*made, *inner) if isinstance(each, NnOp))
                new = (each for each in ops if not isinstance(each, nn.Constant | nn.Yield))
                parts = [self._explore(part, depth - 1) for part in new]
                has_floats = any(facts(v).dtype.is_float for v in (*op.operands, *op.results))
                route.ways.append((rule, rule.numerics is not EXACT and has_floats, parts))


_ACCEPTED = Route("", None, cost=(False, 1))


def _signature(op: NnOp) -> Hashable:
    """All that a decomposition or a target can see of an op."""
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
