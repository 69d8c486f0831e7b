"""Hash-consed terms: what one element of a tensor is, as a formula of the inputs' elements."""

from __future__ import annotations

from collections.abc import Container, Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from planish.dialects.dtypes import Array, DType

VARIABLE, CONSTANT, CAST = "variable", "constant", "cast"
FIXED_TIE = "fixed tie"
"""Marks a maximum that gives one certain zero, which is not known here."""

MOST_WORK = 400_000
"""How many terms and operands one proof may make."""

_COMMUTATIVE = frozenset(
    {np.add, np.multiply, np.maximum, np.minimum, np.equal, np.not_equal}
    | {np.logical_and, np.logical_or, np.logical_xor}
)


class Unmodelled(BaseException):
    """The rewrite does something that terms cannot express. An op's `except` may not hide that."""


class TooLarge(Unmodelled):
    def __init__(self) -> None:
        super().__init__("too large for the solver")


@dataclass(eq=False, slots=True, repr=False)
class ElementTerm:
    """Each exists once in its table, so two that are built alike are the same object."""

    op: Any
    """The NumPy function that gives it, or `VARIABLE`, `CONSTANT` or `CAST`."""
    dtype: DType
    args: tuple[ElementTerm, ...]
    detail: Any
    """A constant's bytes, a variable's bounds, or what the order of a sum may depend on."""
    serial: int
    """It is higher than that of any operand."""

    @property
    def value(self) -> Any:
        """The number that a constant is."""
        return np.frombuffer(self.detail, self.dtype.numpy)[0]


def apply(op: Any, dtype: DType, values: Iterable[Any]) -> Array:
    """Computes an elementwise term with NumPy."""
    arrays = map(np.asarray, values)
    with np.errstate(all="ignore"):
        return np.asarray(next(arrays) if op is CAST else op(*arrays)).astype(dtype.numpy)


@dataclass
class TermTable:
    _terms: dict[Hashable, ElementTerm] = field(default_factory=dict)
    _work: int = 0
    ties_are_open: bool = True
    """Whether the op that is running may give either zero for a maximum or a minimum."""

    def spend(self, work: int) -> None:
        """Is called before the work is done, so that a large tensor is refused at once."""
        self._work += work
        if self._work > MOST_WORK:
            raise TooLarge

    def variable(self, dtype: DType, bounds: Hashable) -> ElementTerm:
        term = ElementTerm(VARIABLE, dtype, (), bounds, len(self._terms))
        self._terms[term] = term
        return term

    def constant(self, dtype: DType, value: Any) -> ElementTerm:
        return self.intern(CONSTANT, dtype, (), np.asarray(value, dtype.numpy).tobytes())

    def intern(
        self, op: Any, dtype: DType, args: tuple[ElementTerm, ...], detail: Any = None
    ) -> ElementTerm:
        if (term := self._terms.get(key := (op, dtype, args, detail))) is None:
            term = self._terms[key] = ElementTerm(op, dtype, args, detail, len(self._terms))
        return term

    def elementwise(self, op: Any, dtype: DType, *args: ElementTerm) -> ElementTerm:
        """Returns the term for `op(*args)`, folded where that keeps every bit."""
        first, last = args[0], args[-1]
        if op is np.where:
            if first.op is CONSTANT or args[1] is last:
                return args[1] if first.op is CONSTANT and first.value else last
        elif op is CAST and first.op is CAST and _is_widening(first):
            if first.args[0].dtype is dtype:
                return first.args[0]
        elif first.op is CONSTANT and all(arg.op is CONSTANT for arg in args):
            return self.constant(dtype, apply(op, dtype, (arg.value for arg in args)))
        elif op is np.power and last.op is CONSTANT and last.value == 1:
            return first
        elif op in _COMMUTATIVE:
            if op in (np.maximum, np.minimum):
                for bound, other in (args, args[::-1]):
                    if bound.op is CONSTANT and bound.value == dtype.extremes[op is np.minimum]:
                        return other
                if dtype.is_float and not self.ties_are_open:
                    return self.intern(op, dtype, args, FIXED_TIE)
            args = args if first.serial <= last.serial else (last, first)
        return self.intern(op, dtype, args)


def _is_widening(cast: ElementTerm) -> bool:
    narrow, wide = cast.args[0].dtype, cast.dtype
    return narrow.kind == wide.kind == "f" and 16 <= narrow.bits < wide.bits


def cone(roots: Iterable[ElementTerm], cut: Container[ElementTerm] = ()) -> list[ElementTerm]:
    """Returns the roots and what they are made of, breadth first, but nothing behind `cut`."""
    found = list(dict.fromkeys(roots))
    seen = set(found)
    for term in found:
        for arg in () if term in cut else term.args:
            if arg not in seen:
                seen.add(arg)
                found.append(arg)
    return found
