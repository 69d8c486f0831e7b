"""Reads arithmetic as a polynomial, so that its order and association do not matter."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
from xdsl.ir import Operation, SSAValue

from planish.dialects import nn
from planish.dialects.dtypes import F16, DType
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.patterns import widens
from planish.transforms.rewrite.rule import Declined, Outcome, Replace, other_users
from planish.transforms.toolkit.affine import AFFINE_OPS, Affine, absorbs

Monomial: TypeAlias = frozenset[tuple[SSAValue, float]]
"""Values and their exponents."""

CONSTANT: Monomial = frozenset()

_ARITHMETIC = (
    *(nn.Add, nn.Subtract, nn.Multiply, nn.Divide),
    *(nn.Negate, nn.Reciprocal, nn.Sqrt, nn.Power),
)
_DEPTH = 7
"""How many ops deep a formula may be."""
_MOST_VALUES = 24
"""How many values a search visits, and how many terms a product may have."""


@dataclass(frozen=True)
class Polynomial:
    """What cancels stays, as a zero: it may be NaN, or widen the result."""

    terms: dict[Monomial, float]
    ops: tuple[Operation, ...] = ()
    """The ops that it was read from."""

    @staticmethod
    def of(value: SSAValue | float) -> Polynomial:
        if isinstance(value, SSAValue):
            return Polynomial({frozenset({(value, 1.0)}): 1.0})
        return Polynomial({CONSTANT: value})

    def __add__(self, other: Polynomial) -> Polynomial:
        return _total([*self.terms.items(), *other.terms.items()])

    def __sub__(self, other: Polynomial) -> Polynomial:
        return self + other * -1

    def __mul__(self, other: Polynomial | float) -> Polynomial:
        factor = other if isinstance(other, Polynomial) else Polynomial.of(other)
        return _total(
            (_times(left, right), a * b)
            for left, a in self.terms.items()
            for right, b in factor.terms.items()
        )

    def power(self, exponent: float) -> Polynomial | None:
        """Raises a single term. A root is taken only of a first power: sqrt(x * x) is not x."""
        (monomial, coefficient), *others = self.terms.items()
        is_first_power = coefficient > 0 and [n for _, n in monomial] == [1]
        if others or not 1e-30 < abs(coefficient) < 1e30 or not abs(exponent) <= 4:
            return None
        if exponent % 1 and not is_first_power:
            return None
        raised = frozenset((value, n * exponent) for value, n in monomial)
        return Polynomial({raised: coefficient**exponent})

    def coefficient(self, value: SSAValue | None = None) -> float:
        """Returns the coefficient of the first power of `value`, or else the constant term."""
        return self.terms.get(CONSTANT if value is None else frozenset({(value, 1.0)}), 0.0)

    def is_near(self, other: Polynomial, dtype: DType) -> bool:
        return self.terms.keys() == other.terms.keys() and all(
            is_near(coefficient, other.terms[monomial], dtype)
            for monomial, coefficient in self.terms.items()
        )


def is_near(a: float, b: float, dtype: DType) -> bool:
    """Whether `a` is `b`, to within the rounding of the few constants that make a coefficient."""
    tolerance = 1e-3 if dtype is F16 else 5e-7 if dtype.bits <= 32 else 1e-15
    return math.isfinite(a) and math.isclose(a, b, rel_tol=tolerance)


def _total(terms: Iterable[tuple[Monomial, float]]) -> Polynomial:
    total: dict[Monomial, float] = {}
    for monomial, coefficient in terms:
        total[monomial] = total.get(monomial, 0.0) + coefficient
    return Polynomial(total)


def _times(left: Monomial, right: Monomial) -> Monomial:
    exponents = dict(left)
    for value, exponent in right:
        exponents[value] = exponents.get(value, 0.0) + exponent
    return frozenset(exponents.items())


def number(value: SSAValue, user: NnOp) -> float | None:
    """Reads a float constant of one element that leaves the shape of its user alone."""
    weights = facts(value).weights
    is_number = weights is not None and weights.size == 1 and not widens(value, user)
    return float(facts(value).item) if is_number else None


def expand(value: SSAValue, *variables: SSAValue, depth: int = _DEPTH) -> Polynomial:
    """Returns `value` in terms of `variables`. What does not depend on them is taken whole."""
    op = value.owner
    if value in variables or not depth or not isinstance(op, _ARITHMETIC):
        return Polynomial.of(value)
    operands = [
        expand(v, *variables, depth=depth - 1) if (n := number(v, op)) is None else Polynomial.of(n)
        for v in op.operands
    ]
    inner = tuple(dict.fromkeys(read for operand in operands for read in operand.ops))
    depends = inner or any(operand in variables for operand in op.operands)
    result = _apply(op, *operands) if depends and not _absorbs(op, *operands) else None
    if result is None or len(result.terms) > _MOST_VALUES:
        return Polynomial.of(value)
    return Polynomial(result.terms, (*inner, op))


def _absorbs(op: Operation, *operands: Polynomial) -> bool:
    """Whether reading through `op` would merge a number into the shift of a sum, and lose one."""
    if len(operands) != 2 or not isinstance(op, AFFINE_OPS):
        return False
    (value, *_), (inner, outer) = op.results, sorted(operands, key=lambda p: -len(p.terms))
    if len(inner.terms) < 2 or outer.terms.keys() != {CONSTANT}:
        return False
    with np.errstate(all="ignore"):
        data = np.array(outer.coefficient()) ** (-1 if isinstance(op, nn.Divide) else 1)
    is_shift = isinstance(op, nn.Add | nn.Subtract)
    step = Affine(value, shift=data) if is_shift else Affine(value, scale=data)
    return bool(
        absorbs(Affine(value, shift=np.array(inner.coefficient())), step, facts(value).dtype)
    )


def _apply(op: Operation, a: Polynomial, b: Polynomial | None = None) -> Polynomial | None:
    if b is None:
        return a * -1 if isinstance(op, nn.Negate) else a.power(0.5 if type(op) is nn.Sqrt else -1)
    match op:
        case nn.Add():
            return a + b
        case nn.Subtract():
            return a - b
        case nn.Multiply():
            return a * b
        case nn.Divide():
            return None if (inverse := b.power(-1)) is None else a * inverse
    return a.power(b.coefficient()) if b.terms.keys() == {CONSTANT} else None


def below(value: SSAValue) -> list[SSAValue]:
    """Returns `value` and the values that it is arithmetic on, nearest first."""
    found = [value]
    for current in found:
        if isinstance(current.owner, _ARITHMETIC) and len(found) < _MOST_VALUES:
            operands = dict.fromkeys(current.owner.operands)
            found += [v for v in operands if v not in found and facts(v).weights is None]
    return found


def _above(value: SSAValue) -> Iterator[SSAValue]:
    """Yields `value` and the arithmetic on it in its own block, nearest first."""
    found = [value]
    for current in found:
        yield current
        for user in (use.operation for use in current.uses):
            is_new = isinstance(user, _ARITHMETIC) and user.results[0] not in found
            if is_new and user.parent is value.owner.parent and len(found) < _MOST_VALUES:
                found.append(user.results[0])


@dataclass(frozen=True)
class Term:
    """`coefficient * value`, or the coefficient alone."""

    coefficient: float
    value: SSAValue | None = None

    def times(self, other: SSAValue) -> SSAValue:
        if self.value is not None:
            other = nn.Multiply(other, self.value).result
        return other if self.coefficient == 1 else nn.Multiply(other, self.coefficient).result


@dataclass(frozen=True)
class Occurrence:
    """`top` is `factor * formula + addend`, computed by `ops`."""

    top: SSAValue
    factor: Term
    addend: SSAValue | None
    ops: tuple[Operation, ...]

    def rebuilt(self, formula: SSAValue) -> SSAValue:
        scaled = self.factor.times(formula)
        return scaled if self.addend is None else nn.Add(scaled, self.addend).result

    def replace(self, new: SSAValue, *inner: Operation) -> Outcome:
        """Declines unless `inner` and the ops of the formula all go."""
        top = self.top.owner
        assert isinstance(top, Operation)
        return kept_alive([*inner, *self.ops], top) or Replace({self.top: new}, before=top)


def kept_alive(ops: Sequence[Operation], top: Operation) -> Declined | None:
    """Declines if any of `ops` but `top` has a user that is not among them."""
    shared = next(filter(None, (other_users(op, top, *ops) for op in ops if op is not top)), None)
    return shared and replace(shared, ops=(top, *ops, *shared.ops))


def occurrences(formula: Polynomial, start: SSAValue, *others: SSAValue) -> Iterator[Occurrence]:
    """Yields the multiples of `formula`, in the variables `start` and `others`, above `start`."""
    variables, dtype = {start, *others}, facts(start).dtype
    leading = max(formula.terms, key=len)
    for top in _above(start):
        whole = expand(top, *variables)
        part = {m: c for m, c in whole.terms.items() if any(v in variables for v, _ in m)}
        rest = _as_term({m: c for m, c in whole.terms.items() if m not in part})
        multiple = next((monomial for monomial in part if leading <= monomial), None)
        if multiple is None or rest is None:
            continue
        quotient = {multiple - leading: part[multiple] / formula.terms[leading]}
        factor = _as_term(quotient)
        if factor is None or not Polynomial(part).is_near(formula * Polynomial(quotient), dtype):
            continue
        if is_near(factor.coefficient, 1, dtype):
            factor = Term(1, factor.value)
        is_plain_sum = rest == Term(0) or (rest.coefficient == 1 and rest.value is not None)
        if is_plain_sum and factor.value not in variables and 1e-4 < abs(factor.coefficient) < 1e4:
            yield Occurrence(top, factor, rest.value, whole.ops)


def find(formula: Polynomial, start: SSAValue, *others: SSAValue) -> Occurrence | None:
    """Returns the nearest occurrence that leaves no number over; failing that, the nearest."""
    nearest = None
    for found in occurrences(formula, start, *others):
        if found.factor.coefficient == 1:
            return found
        nearest = nearest or found
    return nearest


def _as_term(terms: dict[Monomial, float]) -> Term | None:
    match [(list(monomial), coefficient) for monomial, coefficient in terms.items()]:
        case []:
            return Term(0)
        case [([], coefficient)]:
            return Term(coefficient)
        case [([(value, 1)], coefficient)]:
            return Term(coefficient, value)
    return None
