"""Compares terms over the reals as polynomials, which needs no search and suits long sums.

What is no sum or product is an atom. A rule rounds the constants that it computes, so two
coefficients count as equal if only their last bits differ, unless a step function could show that.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from fractions import Fraction
from functools import reduce
from operator import attrgetter
from typing import Any, TypeAlias

import numpy as np

from planish.validation.solver.encoding import FLOATS, ORDER
from planish.validation.solver.reals import ALWAYS, TOTAL, exactly
from planish.validation.solver.terms import CAST, CONSTANT, VARIABLE, ElementTerm, Unmodelled, cone

ULPS = 4
"""How far a coefficient may move, in the narrowest float of the terms."""
_AFTER_CANCELLING = 1e-3
"""The most, as a share, that a constant term may move because larger ones cancelled in it."""
_MOST_WORK = 150_000
_LARGEST_EXPONENT = 16

Monomial: TypeAlias = tuple[tuple[int, Any], ...]
"""Atoms in order, each with its exponent."""

_STEP = "a step function"
_STEPS = frozenset({np.rint, np.trunc, np.floor, np.ceil, np.sign, np.fmod, np.remainder})


@dataclass(frozen=True)
class RealPolynomial:
    terms: dict[Monomial, Fraction]
    needs: frozenset[Hashable] = frozenset()
    """The conditions under which it is defined, as that a divisor is not 0, and any `_STEP`."""
    bulk: Fraction | int = 0
    """The magnitudes that were added up to the constant term, in which those may have cancelled."""

    def scaled(self, factor: Any) -> "RealPolynomial":
        terms = {m: c * factor for m, c in self.terms.items() if factor}
        return RealPolynomial(terms, self.needs, self.bulk * abs(factor))

    def needing(self, needs: Iterable[Hashable]) -> "RealPolynomial":
        return RealPolynomial(self.terms, self.needs.union(needs), self.bulk)


def _number(value: Any) -> RealPolynomial:
    return RealPolynomial({(): Fraction(1)}, bulk=1).scaled(value)


def _power_of(atom: int, exponent: Any = 1) -> RealPolynomial:
    return RealPolynomial({((atom, exponent),): Fraction(1)})


def _times(a: Monomial, b: Monomial) -> Monomial:
    if not (a and b):
        return a or b
    exponents = dict(a)
    for atom, exponent in b:
        exponents[atom] = exponents.get(atom, 0) + exponent
    return tuple(sorted(pair for pair in exponents.items() if pair[1]))


def _is_infinite(term: ElementTerm) -> bool:
    return term.op is CONSTANT and term.dtype.is_float and bool(np.isinf(term.value))


@dataclass
class NormalForms:
    _forms: dict[ElementTerm, RealPolynomial | None] = field(default_factory=dict)
    _atoms: dict[Hashable, list[tuple[int, Any]]] = field(default_factory=lambda: defaultdict(list))
    _positive: set[int] = field(default_factory=set)
    _count: int = 0
    _work: int = 0
    _tolerance: float = 0
    _has_rounded: bool = False

    def are_equal(self, old: ElementTerm, new: ElementTerm) -> bool:
        """Whether `new` is defined wherever `old` is, and equal. False only means not shown."""
        terms = sorted(cone((old, new), self._forms), key=attrgetter("serial"))
        for dtype in {term.dtype for term in terms}.intersection(FLOATS):
            self._tolerance = max(self._tolerance, ULPS * float(dtype.limits.eps))
        try:
            for term in terms:
                if term not in self._forms:
                    self._forms[term] = None if _is_infinite(term) else self._form(term)
            a, b = self._of(old), self._of(new)
        except Unmodelled:
            return False
        is_equal = b.needs <= a.needs | {_STEP} and self._are_close([a], [b])
        return is_equal and not (self._has_rounded and _STEP in a.needs | b.needs)

    def _of(self, term: ElementTerm) -> RealPolynomial:
        if (form := self._forms[term]) is None:
            raise Unmodelled("it is infinite")
        return form

    def _spend(self, work: int) -> None:
        self._work += work
        if self._work > _MOST_WORK:
            raise Unmodelled("it has too many terms")

    def _are_close(self, these: list[RealPolynomial], those: list[RealPolynomial]) -> bool:
        pairs = list(zip(these, those, strict=True))
        if any(a.terms.keys() != b.terms.keys() for a, b in pairs):
            return False
        moved = [
            (abs(b.terms[m] / c - 1), 1 if m else a.bulk / abs(c))
            for a, b in pairs
            for m, c in a.terms.items()
            if c != b.terms[m]
        ]
        is_close = all(
            share <= max(self._tolerance, min(self._tolerance * cancelled, _AFTER_CANCELLING))
            for share, cancelled in moved
        )
        self._has_rounded |= is_close and bool(moved)
        return is_close

    def _atom(self, name: Hashable, *args: RealPolynomial) -> int:
        known = self._atoms[name, *(frozenset(arg.terms) for arg in args)]
        self._spend(1 + len(known))
        for atom, others in known:
            if self._are_close(others, list(args)):
                return atom
        self._count += 1
        known.append((self._count, list(args)))
        return self._count

    def _applied(self, name: Hashable, *args: RealPolynomial) -> RealPolynomial:
        return _power_of(self._atom(name, *args)).needing(n for arg in args for n in arg.needs)

    def _sum(self, *parts: RealPolynomial) -> RealPolynomial:
        terms: dict[Monomial, Fraction] = {}
        for part in parts:
            self._spend(len(part.terms))
            for monomial, c in part.terms.items():
                terms[monomial] = terms[monomial] + c if monomial in terms else c
        needs = frozenset().union(*(part.needs for part in parts))
        return RealPolynomial(
            {m: c for m, c in terms.items() if c}, needs, sum(part.bulk for part in parts)
        )

    def _product(self, a: RealPolynomial, b: RealPolynomial) -> RealPolynomial:
        self._spend(len(a.terms) * len(b.terms))
        rows = (
            RealPolynomial({_times(m, n): c * d for n, d in b.terms.items()})
            for m, c in a.terms.items()
        )
        return RealPolynomial(self._sum(*rows).terms, a.needs | b.needs, a.bulk * b.bulk)

    def _power(self, base: RealPolynomial, exponent: Fraction) -> RealPolynomial:
        if exponent.denominator > 1 or abs(exponent) > _LARGEST_EXPONENT:
            atom = self._atom("base", base)
            return _power_of(atom, exponent).needing({*base.needs, (atom, "root", exponent < 0)})
        if exponent < 0:
            base = self._reciprocal(base)
        return reduce(self._product, [base] * abs(int(exponent)), _number(1).needing(base.needs))

    def _reciprocal(self, base: RealPolynomial) -> RealPolynomial:
        """Takes out the leading term, so that multiples of a sum share their atom."""
        if not base.terms:
            raise Unmodelled("it divides by 0")
        monomials = [m for m in base.terms if self._positive.issuperset(dict(m))]
        lead = min(base.terms if len(base.terms) == 1 else monomials or [()])
        lead = tuple((atom, -exponent) for atom, exponent in lead)
        rest = self._product(base, RealPolynomial({lead: Fraction(1)}))
        factor = 1 / rest.terms[min(rest.terms)]
        result = RealPolynomial({lead: factor}, base.needs)
        if len(rest.terms) > 1:
            result = self._product(result, _power_of(self._atom("sum", rest.scaled(factor)), -1))
        return result.needing(a for m in result.terms for a, _ in m if a not in self._positive)

    def _exp(self, x: RealPolynomial) -> RealPolynomial:
        """The exponential of a sum is a product, in which a softmax's shift cancels."""
        result = _number(1).needing(x.needs)
        for monomial, c in x.terms.items():
            exponent = int(c) if c.denominator == 1 else 1 if c > 0 else -1
            self._positive.add(atom := self._atom(np.exp, RealPolynomial({monomial: c / exponent})))
            result = self._product(result, _power_of(atom, exponent))
        return result

    def _maximum(self, a: RealPolynomial, b: RealPolynomial) -> RealPolynomial:
        """Takes out a positive factor, so that multiples of a maximum share their atom."""
        a, b = sorted((a, b), key=lambda form: sorted(form.terms))
        factor = abs(b.terms[max(b.terms)]) if b.terms else Fraction(1)
        return self._applied(np.maximum, a.scaled(1 / factor), b.scaled(1 / factor)).scaled(factor)

    def _extreme(self, test: ElementTerm, *arms: ElementTerm) -> RealPolynomial | None:
        """Reads `where(a < b, b, a)` and its like as the maximum or minimum that they are."""
        if test.op not in ORDER or set(test.args) != set(arms) or arms[0].dtype not in FLOATS:
            return None
        sign = 1 if (test.op in (np.greater, np.greater_equal)) == (test.args == arms) else -1
        return self._maximum(*(self._of(arm).scaled(sign) for arm in arms)).scaled(sign)

    def _form(self, term: ElementTerm) -> RealPolynomial:
        op, is_real = term.op, all(t.dtype in FLOATS for t in term.args)
        if op is VARIABLE or (op is CONSTANT and term.dtype not in FLOATS):
            is_truth = op is CONSTANT and term.dtype.kind == "b"
            return _number(int(term.value)) if is_truth else self._applied(term)
        if op is CONSTANT:
            return _number(exactly(term.value))
        if is_real and (op in ALWAYS or (op is np.equal and any(map(_is_infinite, term.args)))):
            needs = (n for t in term.args if not _is_infinite(t) for n in self._of(t).needs)
            return _number(ALWAYS.get(op, False)).needing(needs)
        args = [self._of(arg) for arg in term.args]
        if op is np.where:
            condition, *arms = args
            if not condition.terms.keys() - {()}:
                return arms[not condition.terms].needing(condition.needs)
            if found := self._extreme(*term.args):
                return found
            # An arm need only be defined where it is chosen.
            domains = [arm.needs - {_STEP} for arm in arms]
            bare = (RealPolynomial(arm.terms, arm.needs & {_STEP}, arm.bulk) for arm in arms)
            chosen = self._applied((op, *domains), condition, *bare)
            return chosen.needing(chosen.terms if any(domains) else ())
        if is_real and term.dtype in FLOATS and (found := self._arithmetic(term, args)):
            return found
        is_step = is_real and (term.dtype not in FLOATS or op in _STEPS)
        types = ("real" if t.dtype in FLOATS else t.dtype for t in (term, *term.args))
        found = self._applied((op, *types), *args).needing([_STEP] * is_step)
        is_total = op in TOTAL or op is np.tanh or not (is_real and term.dtype in FLOATS)
        return found if is_total else found.needing(found.terms)

    def _arithmetic(self, term: ElementTerm, args: list[RealPolynomial]) -> RealPolynomial | None:
        half = len(args) // 2
        match term.op, args:
            case _, [x] if term.op is CAST:
                return x
            case np.add | np.sum, _:
                return self._sum(*args)
            case np.multiply | np.prod, _:
                return reduce(self._product, args, _number(1))
            case np.dot, _:
                return self._sum(*map(self._product, args[:half], args[half:]))
            case np.subtract, [x, y]:
                return self._sum(x, y.scaled(-1))
            case np.negative, [x]:
                return x.scaled(-1)
            case np.divide, [x, y]:
                return self._product(x, self._reciprocal(y))
            case np.reciprocal, [x]:
                return self._reciprocal(x)
            case np.sqrt, [x]:
                return self._power(x, Fraction(1, 2))
            case np.power, [x, _] if term.args[1].op is CONSTANT:
                return self._power(x, exactly(term.args[1].value))
            case np.exp, [x]:
                return self._exp(x)
            case np.maximum, [x, y]:
                return self._maximum(x, y)
            case np.minimum, [x, y]:
                return self._maximum(x.scaled(-1), y.scaled(-1)).scaled(-1)
            case np.absolute, [x]:
                return self._maximum(x, x.scaled(-1))
        return None
