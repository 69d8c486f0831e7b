"""Proves a rewrite for all values at its shapes and constants, or finds an input against it."""

import time
from collections.abc import Container, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np
import z3

from planish.dialects.dtypes import BOOL
from planish.transforms.rewrite.rule import EXACT
from planish.validation.rewrites.replay import Undefined, replay
from planish.validation.rewrites.rewrite import Rewrite
from planish.validation.rewrites.verdicts import Finding, Verdict
from planish.validation.solver.array import SymbolicArray
from planish.validation.solver.execution import SymbolicInterpreter
from planish.validation.solver.ieee import IeeeEncoding
from planish.validation.solver.leaves import SymbolicLeaves
from planish.validation.solver.paths import SymbolicPath, explore
from planish.validation.solver.polynomials import NormalForms
from planish.validation.solver.reals import RealEncoding
from planish.validation.solver.terms import (
    VARIABLE,
    ElementTerm,
    TermTable,
    TooLarge,
    Unmodelled,
    cone,
)

STEPS_PER_SECOND = 4_000_000
"""The limit is counted in z3's own steps, so that a busy machine gives the same verdicts."""
_PATIENCE = 10
"""The clock only stops a proof that takes this many times as long as its steps should."""
_STEPS_PER_QUERY, _STEPS_PER_TERM = 40_000, 1000
"""What asking z3 costs, before it searches."""

_proved: dict[Hashable, int] = {}
"""The steps that each shape of query took, which count again so that no verdict rests on order."""

Assignment = Mapping[ElementTerm, Any]


class OutOfSteps(Exception):
    pass


def prove(rewrite: Rewrite, seconds: float) -> Finding:
    """An exact rewrite is proved bit for bit, and a rounding one over the reals."""
    deadline = time.monotonic() + seconds * _PATIENCE
    try:
        with np.errstate(all="ignore"):
            return Prover(rewrite, int(seconds * STEPS_PER_SECOND), deadline).finding()
    except Unmodelled as error:
        return Finding(Verdict.TESTED, str(error))
    except RecursionError:
        return Finding(Verdict.TESTED, str(TooLarge()))
    except OutOfSteps:
        return Finding(Verdict.UNDECIDED, "the solver reached its time limit")


@dataclass
class Prover:
    rewrite: Rewrite
    steps_left: int
    deadline: float
    table: TermTable = field(default_factory=TermTable)
    _asked: set[Hashable] = field(default_factory=set)

    def finding(self) -> Finding:
        leaves = SymbolicLeaves(self.rewrite, self.table)
        paths = list(explore(self.table, partial(self._run, leaves)))
        if all(old is None for _, (old, _) in paths):
            raise Unmodelled("the ops before it do not run on symbols")
        for path, (old, new) in paths:
            for assignment in self._counterexamples(path, old, new):
                try:
                    difference = replay(self.rewrite, leaves.inputs(assignment))
                except Undefined:
                    if old is None:  # so the ops do fail here, and not only on symbols
                        continue
                    difference = None
                if difference:
                    return Finding(Verdict.WRONG, difference=difference)
                if old is None or new is None:
                    raise Unmodelled("its ops do not run on symbols")
                return Finding(Verdict.UNDECIDED, "the solver's counterexample does not replay")
        return Finding(Verdict.PROVED)

    def _run(self, inputs: SymbolicLeaves, path: SymbolicPath) -> tuple[Any, Any]:
        leaves = inputs.arrays(path)
        interpreter = SymbolicInterpreter(path=path)
        old = interpreter.run_side(self.rewrite.before, leaves)
        return old, None if old is None else interpreter.run_side(self.rewrite.after, leaves)

    def _counterexamples(
        self,
        path: SymbolicPath,
        old: Sequence[SymbolicArray] | None,
        new: Sequence[SymbolicArray] | None,
    ) -> Iterator[Assignment]:
        conditions = path.conditions
        if old is None or new is None or _types(old) != _types(new):
            # Any input that takes this path will do.
            pairs = [(self.table.constant(BOOL, True), self.table.constant(BOOL, False))]
        else:
            sides = ([term for x in side for term in x.terms.flat] for side in (old, new))
            pairs = [
                pair for pair in dict.fromkeys(zip(*sides, strict=True)) if pair[0] is not pair[1]
            ]
        if not pairs:
            return
        # What both sides compute alike may be anything, as a rule. That is far easier to solve.
        olds, news = (set(cone(side)) for side in zip(*pairs, strict=True))
        shared = {term for term in olds & news if term.args}
        forms = None if self.rewrite.numerics is EXACT else NormalForms()
        for pair in pairs:
            if forms and forms.are_equal(*pair):
                continue
            for cut in (shared, ()) if shared else ((),):
                if (assignment := self._solve(*pair, conditions, cut)) is None:
                    break
            else:
                assert assignment is not None
                yield assignment

    def _solve(
        self,
        old: ElementTerm,
        new: ElementTerm,
        conditions: Sequence[ElementTerm],
        cut: Container[ElementTerm],
    ) -> Assignment | None:
        """Returns values on which the terms differ, or None if there are none."""
        roots = [old, new, *conditions]
        terms = cone(roots, cut)
        self.table.spend(len(terms) // 4)
        key = self.rewrite.numerics, _shape_of(terms, roots, cut)
        if key in self._asked:
            return None
        steps = _proved.get(key) or _STEPS_PER_QUERY + _STEPS_PER_TERM * len(terms)
        self._spend(steps)
        if key not in _proved:
            encoding = (IeeeEncoding if self.rewrite.numerics is EXACT else RealEncoding)(cut)
            encoding.add(sorted(terms, key=attrgetter("serial")))
            goal = encoding.differs([new, *conditions], old, new)
            holding = (encoding.formulas[condition] for condition in conditions)
            formula = z3.And(goal, *holding, *encoding.axioms)
            unknowns = [encoding.formulas[t] for t in terms if t.op is VARIABLE or t in cut]
            model, searched = self._search(_by_cases(formula, unknowns))
            if model is not None:
                return {t: encoding.value(model, t) for t in terms if t.op is VARIABLE}
            _proved[key] = steps + searched
        self._asked.add(key)
        return None

    def _search(self, formula: Any) -> tuple[Any, int]:
        """Returns a model or None, and the steps taken. Earlier searches leave no trace."""
        solver = z3.Solver(ctx=z3.Context())
        left = self.deadline - time.monotonic()
        solver.set(rlimit=min(self.steps_left, 2**31), timeout=min(max(int(left * 1000), 1), 2**31))
        # A translated formula would keep its terms' numbers, which steer the search.
        (source := z3.Solver()).add(formula)
        solver.from_string(source.sexpr())
        if (answer := solver.check()) == z3.unknown:
            raise OutOfSteps
        self.steps_left -= (steps := solver.statistics().get_key_value("rlimit count"))
        return solver.model().translate(formula.ctx) if answer == z3.sat else None, steps

    def _spend(self, steps: int) -> None:
        self.steps_left -= steps
        if self.steps_left <= 0 or time.monotonic() > self.deadline:
            raise OutOfSteps


def _by_cases(formula: Any, unknowns: Sequence[Any]) -> Any:
    """Spells out the values of a single byte, which z3 computes far sooner than it searches."""
    if len(unknowns) != 1 or unknowns[0].sort() != z3.BitVecSort(8):
        return formula
    pairs = [(unknowns[0], z3.BitVecVal(value, 8)) for value in range(256)]
    return z3.Or([z3.And(x == value, z3.substitute(formula, (x, value))) for x, value in pairs])


def _types(arrays: Sequence[SymbolicArray]) -> list[Any]:
    return [(x.dtype, x.shape) for x in arrays]


def _shape_of(
    terms: Sequence[ElementTerm], roots: Sequence[ElementTerm], cut: Container[ElementTerm]
) -> Hashable:
    """Is the same for two queries that differ only in which variables they read."""
    places = {term: place for place, term in enumerate(terms)}
    nodes = (
        (t.dtype,) if t in cut else (t.op, t.dtype, t.detail, *map(places.get, t.args))
        for t in terms
    )
    return tuple(map(places.get, roots)), tuple(nodes)
