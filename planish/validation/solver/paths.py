"""Follows every way in which code can branch on symbols, by running it once for each."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from planish.dialects.dtypes import BOOL
from planish.validation.solver.terms import (
    CONSTANT,
    VARIABLE,
    ElementTerm,
    TermTable,
    Unmodelled,
    apply,
)

MOST_PATHS = 64

T = TypeVar("T")


@dataclass
class SymbolicPath:
    """One run. It answers the first branches as `answers` says, and any others with True."""

    table: TermTable
    answers: tuple[bool, ...] = ()
    decided: dict[ElementTerm, bool] = field(default_factory=dict)

    @property
    def conditions(self) -> list[ElementTerm]:
        """What holds of the inputs that take this path."""
        pairs = self.decided.items()
        return [
            t if holds else self.table.elementwise(np.logical_not, BOOL, t) for t, holds in pairs
        ]

    def value_of(self, term: ElementTerm) -> Any:
        """Returns the number that `term` is on this path, if booleans alone decide it."""
        self.table.spend(1)
        if term.op is CONSTANT:
            return term.value
        if term.dtype is BOOL:
            return self.decide(term)
        if term.op is np.where:
            return self.value_of(term.args[1 if self.decide(term.args[0]) else 2])
        # A float may hold a sum in any order, or a tie of zeros.
        if term.op is VARIABLE or any(t.dtype.is_float for t in (term, *term.args)):
            raise Unmodelled("it needs the value of an input")
        return apply(term.op, term.dtype, [self.value_of(arg) for arg in term.args])[()]

    def decide(self, term: ElementTerm) -> bool:
        if term not in self.decided:
            if (count := len(self.decided)) >= MOST_PATHS:
                raise Unmodelled("it branches too often")
            self.decided[term] = self.answers[count] if count < len(self.answers) else True
        return self.decided[term]


def explore(table: TermTable, run: Callable[[SymbolicPath], T]) -> Iterator[tuple[SymbolicPath, T]]:
    """Yields each path with what `run` gives on it. Every input takes one of them."""
    pending: list[tuple[bool, ...]] = [()]
    for answers in pending:
        outcome = run(path := SymbolicPath(table, answers))
        given = tuple(path.decided.values())
        pending += ((*given[:index], False) for index in range(len(answers), len(given)))
        if len(pending) > MOST_PATHS:
            raise Unmodelled("it branches too often")
        yield path, outcome
