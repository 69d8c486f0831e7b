"""Floats as real numbers, for rounding rules. There is no NaN, no infinity and no overflow."""

import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import partial, reduce
from itertools import combinations, count
from typing import Any, ClassVar

import numpy as np
import z3

from planish.dialects.dtypes import BOOL, DType
from planish.dialects.ops.unary import erf
from planish.validation.solver.encoding import RING, SIGNED, Encoding, Formula, Table
from planish.validation.solver.terms import CONSTANT, VARIABLE, ElementTerm, Unmodelled

_MOST_EXPONENTIALS = 8
_LARGEST_EXPONENT = 16

ALWAYS = {np.isnan: False, np.isinf: False, np.isfinite: True}
TOTAL = frozenset({erf, np.sin, np.cos, np.arctan, np.sinh, np.cosh, np.rint, np.trunc})
"""The functions that are defined everywhere, of those that the solver knows nothing else of."""


def exactly(number: Any) -> Fraction:
    if not np.isfinite(number := float(number)):
        raise Unmodelled("it computes with an infinity or NaN, which the reals lack")
    return Fraction(number)


def _floor(a: Formula) -> Formula:
    return z3.ToReal(z3.ToInt(a))


def _ceil(a: Formula) -> Formula:
    return -_floor(-a)


def _always(holds: bool, _: Formula) -> Formula:
    return z3.BoolVal(holds)


def _dot(*args: Formula) -> Formula:
    half = len(args) // 2
    return z3.Sum([a * b for a, b in zip(args[:half], args[half:], strict=True)])


@dataclass
class RealEncoding(Encoding):
    """Each term also has the condition under which it is defined, as that a divisor is not 0."""

    defined: dict[ElementTerm, Formula] = field(default_factory=dict)
    _names: Iterator[int] = field(default_factory=count)
    _needs: list[Formula] = field(default_factory=list)
    _exponentials: list[tuple[Formula, Formula]] = field(default_factory=list)

    floats: ClassVar[Table] = {
        **RING,
        **SIGNED,
        np.fmax: SIGNED[np.maximum],
        np.fmin: SIGNED[np.minimum],
        np.floor: _floor,
        np.ceil: _ceil,
        **{test: partial(_always, holds) for test, holds in ALWAYS.items()},
        np.sum: lambda *args: z3.Sum(z3.RealVal(0), *args),
        np.prod: lambda *args: z3.Product(z3.RealVal(1), *args),
        np.dot: _dot,
    }

    def float_sort(self, dtype: DType) -> Any:
        return z3.RealSort()

    def float_constant(self, term: ElementTerm) -> Formula:
        return z3.RealVal(exactly(term.value))

    def float_value(self, model: Any, term: ElementTerm) -> Any:
        found = model.eval(self.formulas[term], True)
        number = (found.approx() if z3.is_algebraic_value(found) else found).as_fraction()
        largest = float(term.dtype.limits.max)
        return term.dtype.numpy.type(float(min(max(number, -largest), largest)))

    def float_bounds(self, x: Formula, dtype: DType, low: float, high: float) -> Formula:
        ends = (operator.ge, low), (operator.le, high)
        return z3.And([side(x, z3.RealVal(exactly(end))) for side, end in ends if np.isfinite(end)])

    def float_cast(self, term: ElementTerm, x: Formula) -> Formula | None:
        source, to = term.args[0].dtype, term.dtype
        if not source.is_float:
            return z3.ToReal(z3.BV2Int(x, source.kind == "i"))
        return x if to.is_float else x != 0 if to is BOOL else None

    def variable(self, term: ElementTerm) -> Formula:
        if term.op is not VARIABLE:  # it may hide a division by 0
            self.defined[term] = z3.Bool(f"d{next(self._names)}")
        return super().variable(term)

    def operation(self, term: ElementTerm, args: list[Formula]) -> Formula:
        self._needs = [self.defined.get(arg, True) for arg in term.args]
        if term.op is np.where:
            self._needs[1:] = [z3.If(args[0], *self._needs[1:])]
        formula = super().operation(term, args)
        self.defined[term] = z3.And(self._needs)
        return formula

    def float_operation(self, term: ElementTerm, args: list[Formula]) -> Formula | None:
        if term.op in self.floats:
            return self.floats[term.op](*args)
        a = args[0]
        match term.op:
            case np.divide | np.reciprocal:
                self._needs.append(args[-1] != 0)
                return (a if term.op is np.divide else 1) / args[-1]
            case np.sqrt:
                return self._root(a)
            case np.power if term.args[1].op is CONSTANT:
                return self._power(term, args, exactly(term.args[1].value))
            case np.exp | np.expm1:
                return self._exp(a) - int(term.op is np.expm1)
            case np.tanh:
                return 1 - 2 / (self._exp(2 * a) + 1)
            case np.log | np.log1p:
                return self._log(a + int(term.op is np.log1p))
            case np.logaddexp:
                return self._log(self._exp(a) + self._exp(args[1]))
        return self._partial(term, args)

    def _partial(self, term: ElementTerm, args: list[Formula]) -> Formula:
        """An unknown function is also defined on an unknown part of the reals."""
        if term.op not in TOTAL:
            domain = ElementTerm((term.op, "is defined"), BOOL, term.args, term.detail, term.serial)
            self._needs.append(self.uninterpreted(domain, args))
        return self.uninterpreted(term, args)

    def _fresh(self) -> Formula:
        return z3.Real(f"r{next(self._names)}")

    def _root(self, a: Formula) -> Formula:
        root = self._fresh()
        self._needs.append(a >= 0)
        self.axioms += root >= 0, z3.Implies(a >= 0, root * root == a)
        return root

    def _power(self, term: ElementTerm, args: list[Formula], exponent: Fraction) -> Formula:
        if exponent.denominator > 4 or abs(exponent) > _LARGEST_EXPONENT:
            return self._partial(term, args)
        base = args[0]
        for _ in range(exponent.denominator // 2):
            base = self._root(base)
        power = reduce(operator.mul, [base] * abs(exponent.numerator), z3.RealVal(1))
        self._needs += [base != 0] if exponent < 0 else []
        return 1 / power if exponent < 0 else power

    def _exp(self, a: Formula) -> Formula:
        """Returns a positive unknown, which `differs` ties to the others."""
        if len(self._exponentials) >= _MOST_EXPONENTIALS:
            raise Unmodelled("it has too many exponentials for the solver")
        self._exponentials.append((a, power := self._fresh()))
        self.axioms.append(power > 0)
        return power

    def _log(self, a: Formula) -> Formula:
        logarithm = self._fresh()
        self._needs.append(a > 0)
        self.axioms.append(z3.Implies(a > 0, self._exp(logarithm) == a))
        return logarithm

    def differs(self, terms: Sequence[ElementTerm], old: ElementTerm, new: ElementTerm) -> Formula:
        """Wherever the old term is defined, the new one must be, and equal."""
        known = [(z3.RealVal(0), z3.RealVal(1)), *self._exponentials]
        for (a, x), (b, y) in combinations(known, 2):
            self.axioms += (a < b) == (x < y), (a == b) == (x == y)
        for index, (c, z) in enumerate(known):
            for (a, x), (b, y) in combinations(known[1:index] + known[index + 1 :], 2):
                self.axioms.append(z3.Implies(a + b == c, x * y == z))
        holds = z3.And(self.defined.get(new, True), self.formulas[old] == self.formulas[new])
        return z3.And(self.defined.get(old, True), z3.Not(holds))
