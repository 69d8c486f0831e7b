"""Canonical integer expressions: polynomials over symbols and a few functions of them."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeAlias

_DIVISION_WORK = 1000
"""How many terms one division may handle."""


@dataclass(frozen=True, eq=False, slots=True)
class Atom:
    """A factor that is no sum or product: a symbol, or `function` applied to `arguments`."""

    text: str
    low: float
    high: float
    function: str = ""
    arguments: tuple[Dim, ...] = ()
    name: str = ""
    serial: int = 0
    """The number of the newest anonymous symbol inside; 0 when all have names."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Atom) and self.text == other.text

    def __hash__(self) -> int:
        return hash(self.text)

    def __lt__(self, other: Atom) -> bool:
        return self.text < other.text


Monomial: TypeAlias = tuple[Atom, ...]
Terms: TypeAlias = dict[Monomial, int]


@dataclass(frozen=True, eq=False, slots=True)
class Expr:
    """An integer that depends on the inputs. `==` means equal for every input.

    `low` and `high` bound it. There is no `<`: use `dims.at_most`, which can say "not known".
    """

    terms: Terms
    text: str
    low: float
    high: float
    serial: int

    @property
    def atom(self) -> Atom | None:
        """The atom, when the expression is nothing more."""
        (monomial, coefficient), *others = self.terms.items()
        return monomial[0] if not others and coefficient == 1 and len(monomial) == 1 else None

    def atoms(self) -> Iterator[Atom]:
        return (atom for monomial in self.terms for atom in monomial)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Expr) and self.text == other.text

    def __hash__(self) -> int:
        return hash(self.text)

    def __repr__(self) -> str:
        return "?" if self.serial else self.text

    def __add__(self, other: Dim) -> Dim:
        return self if other == 0 else total((self, other))

    def __mul__(self, other: Dim) -> Dim:
        if other == 1:
            return self
        product: Terms = {}
        for left, a in self.terms.items():
            for right, b in terms_of(other).items():
                monomial = tuple(sorted(left + right))
                product[monomial] = product.get(monomial, 0) + a * b
        return polynomial(product, 0 if self.low >= 0 and low(other) >= 0 else -math.inf)

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Dim:
        return self * -1

    def __sub__(self, other: Dim) -> Dim:
        return self + -other

    def __rsub__(self, other: Dim) -> Dim:
        return -self + other

    def __floordiv__(self, other: Dim) -> Dim:
        return _floor_divide(self, other)

    def __rfloordiv__(self, other: Dim) -> Dim:
        return _floor_divide(other, self)

    def __mod__(self, other: Dim) -> Dim:
        return self - self // other * other

    def __rmod__(self, other: Dim) -> Dim:
        return other - other // self * self


Dim: TypeAlias = int | Expr


def low(dim: Dim) -> float:
    return dim.low if isinstance(dim, Expr) else dim


def high(dim: Dim) -> float:
    return dim.high if isinstance(dim, Expr) else dim


def serial(dims: Iterable[Dim]) -> int:
    return max((dim.serial for dim in dims if isinstance(dim, Expr)), default=0)


def text(dim: Dim) -> str:
    return dim.text if isinstance(dim, Expr) else str(dim)


def terms_of(dim: Dim) -> Terms:
    return dim.terms if isinstance(dim, Expr) else {(): dim}


def from_atom(atom: Atom) -> Expr:
    return Expr({(atom,): 1}, atom.text, atom.low, atom.high, atom.serial)


def total(dims: Iterable[Dim]) -> Dim:
    """Returns the sum. `sum` would sort and spell all the terms again for each summand."""
    terms: Terms = {}
    lowest: float = 0
    for dim in dims:
        lowest += low(dim)
        for monomial, coefficient in terms_of(dim).items():
            terms[monomial] = terms.get(monomial, 0) + coefficient
    return polynomial(terms, lowest)


def polynomial(terms: Terms, at_least: float = -math.inf) -> Dim:
    """The canonical sum of `terms`. `at_least` is a lower bound that the caller knows."""
    kept = tuple(sorted((term for term in terms.items() if term[1]), key=_leading_first))
    if not kept or not kept[0][0]:
        return terms.get((), 0)
    return _polynomial(kept, at_least)


def _leading_first(term: tuple[Monomial, int]) -> tuple[int, Monomial]:
    return -len(term[0]), term[0]


@lru_cache(maxsize=4096)
def _polynomial(terms: tuple[tuple[Monomial, int], ...], at_least: float) -> Expr:
    lowest = highest = 0.0
    spelled = ""
    for monomial, coefficient in terms:
        bounds: list[float] = [coefficient]
        for atom in monomial:
            bounds = [a * b if a and b else 0 for a in bounds for b in (atom.low, atom.high)]
            bounds = [min(bounds), max(bounds)]
        lowest, highest = lowest + bounds[0], highest + bounds[-1]
        factors = [str(abs(coefficient))] if abs(coefficient) != 1 or not monomial else []
        sign = (" - " if coefficient < 0 else " + ") if spelled else "-" * (coefficient < 0)
        spelled += sign + "*".join(factors + [atom.text for atom in monomial])
    newest = max(atom.serial for monomial, _ in terms for atom in monomial)
    return Expr(dict(terms), spelled, max(lowest, at_least), highest, newest)


def exact_quotient(dividend: Dim, divisor: Dim) -> Dim | None:
    """`dividend / divisor` when polynomial division is shown to leave no remainder.

    A remainder can swell for millions of steps, as in a^64 / (a + b + c + d), so it may give up.
    """
    if isinstance(divisor, int):
        terms = terms_of(dividend).items()
        if any(c and (not divisor or c % divisor) for _, c in terms):
            return None
        return polynomial({monomial: c // divisor for monomial, c in terms if c})
    work = _DIVISION_WORK
    lead, lead_coefficient = next(iter(terms_of(divisor).items()))
    quotient: Dim = 0
    while dividend != 0:
        if (work := work - len(terms_of(dividend)) - len(divisor.terms)) < 0:
            return None
        monomial, coefficient = next(iter(terms_of(dividend).items()))
        rest = list(monomial)
        for atom in lead:
            if atom not in rest:
                return None
            rest.remove(atom)
        if coefficient % lead_coefficient:
            return None
        step = polynomial({tuple(rest): coefficient // lead_coefficient})
        quotient, dividend = quotient + step, dividend - step * divisor
    return quotient


def _floor_divide(dividend: Dim, divisor: Dim) -> Dim:
    if (quotient := exact_quotient(dividend, divisor)) is not None:
        return quotient
    if isinstance(divisor, Expr) or divisor == 0:
        return _quotient_atom(dividend, divisor)
    if divisor < 0:
        return -dividend // -divisor
    terms = terms_of(dividend).items()
    divided = [c for monomial, c in terms if monomial and c % divisor]
    if divided and max(divided) < 0:  # a ceiling, which has one spelling this way
        result = -((divisor - 1 - dividend) // divisor)
        return polynomial(terms_of(result), 0) if low(dividend) >= 0 else result
    whole = polynomial({monomial: c // divisor for monomial, c in terms})
    remainders = {monomial: c % divisor for monomial, c in terms}
    common = math.gcd(divisor, *(c for monomial, c in remainders.items() if monomial))
    rest = polynomial({monomial: c // common for monomial, c in remainders.items()})
    divisor //= common
    if isinstance(rest, int):
        return whole
    offset = rest.terms.get((), 0)
    inner = rest - offset
    if isinstance(inner, Expr) and (atom := inner.atom) and atom.function == "//":
        numerator, denominator = atom.arguments
        if isinstance(denominator, int) and denominator > 0:
            return whole + (numerator + offset * denominator) // (denominator * divisor)
    result = whole + _quotient_atom(rest, divisor)
    return polynomial(terms_of(result), 0) if low(dividend) >= 0 else result


def _quotient_atom(dividend: Dim, divisor: Dim) -> Expr:
    a, b = (text(d) if isinstance(d, int) or d.atom else f"({d.text})" for d in (dividend, divisor))
    # Bounds come from the terms alone: an atom is shared by every place that spells it.
    natural = all(low(polynomial(terms_of(d))) >= 0 for d in (dividend, divisor))
    arguments = (dividend, divisor)
    lowest = 0 if natural else -math.inf
    return from_atom(Atom(f"({a}//{b})", lowest, math.inf, "//", arguments, "", serial(arguments)))
