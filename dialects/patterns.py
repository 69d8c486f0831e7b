"""Tree patterns over nn ops, as in `Maximum.of(x, Multiply.of(x, scalar("slope")))`.

Among the operands of `Op.of(...)`:

- a `Pattern` matches as its class says, and a name used twice must match the same thing;
- a number matches a constant that holds exactly that number and does not widen the result;
- None matches an omitted operand, and a final `...` matches any further ones.

A keyword matches a field's value. A commutative op matches in either operand order.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from xdsl.ir import Operation, OpResult, SSAValue

from planish.dialects.dtypes import DType
from planish.dialects.inference import facts
from planish.dialects.literals import is_splat
from planish.dialects.op import NnOp
from planish.dialects.tensor import fits_into

Captures: TypeAlias = dict[str, Any]

ALONE = "<alone>"
"""Among the captures: the matched ops that must have no user but the one in the pattern."""

MATCHED = "<matched>"
"""Start with () among the captures, to get every op that the match goes through."""

SKIPPED = "<skipped>"
"""Start with () among the captures, to match past a few stray ops, and to get those."""

_MOST_SKIPPED = 2


class Pattern:
    def match(self, value: SSAValue, user: NnOp, found: Captures) -> Iterator[Captures]:
        """`found`, extended in each way that `value`, an operand of `user`, matches."""
        raise NotImplementedError

    def names(self) -> set[str]:
        """What a match may capture."""
        return set()

    def roots(self) -> tuple[type[NnOp], ...]:
        """The ops that can stand at the top of a match."""
        return ()

    def __or__(self, other: Pattern | float) -> Pattern:
        return _Either(self, _as_pattern(other))

    def named(self, name: str) -> Pattern:
        """Returns this pattern, which also captures the matched value."""
        return _Named(self, name)


def _bind(found: Captures, name: str, thing: Any) -> Iterator[Captures]:
    if name not in found:
        yield {**found, name: thing}
    elif found[name] is thing or found[name] == thing:
        yield found


@dataclass(frozen=True)
class Capture(Pattern):
    """Any value. With `read`, what that makes of the value and its user, unless it is None."""

    name: str
    read: Callable[[SSAValue, NnOp], Any] | None = None

    def match(self, value: SSAValue, user: NnOp, found: Captures) -> Iterator[Captures]:
        if (thing := self.read(value, user) if self.read else value) is not None:
            yield from _bind(found, self.name, thing) if self.name else (found,)

    def names(self) -> set[str]:
        return {self.name} - {""}


anything = Capture("")
x, y, z = Capture("x"), Capture("y"), Capture("z")


def constant(name: str) -> Pattern:
    """A constant, captured as its value."""
    return Capture(name, lambda value, _: value if facts(value).weights is not None else None)


def ints(name: str) -> Pattern:
    """A small integer tensor with known elements, captured as a tuple."""
    return Capture(name, lambda value, _: facts(value).ints)


def scalar(name: str) -> Pattern:
    """A constant of one element that leaves its user's shape and rank, captured as a number."""

    def read(value: SSAValue, user: NnOp) -> Any:
        weights = facts(value).weights
        is_scalar = weights is not None and weights.size == 1 and not widens(value, user)
        return facts(value).item if is_scalar else None

    return Capture(name, read)


def splat(name: str) -> Pattern:
    """Like `scalar`, but also an elementwise op's constant that repeats one element."""

    def read(value: SSAValue, user: NnOp) -> Any:
        weights = facts(value).weights
        if weights is None or not weights.size or not user.elementwise or widens(value, user):
            return None
        return weights.first if is_splat(weights.array()) else None

    return Capture(name, read)


def exactly(number: float) -> Pattern:
    """What a bare number matches. 1e-10 is not 0, but either zero is."""
    return _filled_with(lambda element, _: element == number)


def _filled_with(holds: Callable[[Any, DType], bool]) -> Pattern:
    """A constant that repeats one element, for which `holds` is true."""

    def read(value: SSAValue, user: NnOp) -> bool | None:
        weights = facts(value).weights
        if weights is None or not weights.size or not holds(weights.first, weights.dtype):
            return None
        is_filled = weights.size == 1 or (weights.array() == weights.first).all()
        return True if is_filled and not widens(value, user) else None

    return Capture("", read)


def widens(value: SSAValue, user: NnOp) -> bool:
    """Whether broadcasting with `value` may give `user` a shape that no other operand has."""
    shape = facts(value).shape
    if not user.elementwise or shape == ():
        return False
    others = list(user.operands)
    others.remove(value)
    shapes = (facts(other).shape for other in others)
    return shape is None or not any(s is not None and fits_into(shape, s) for s in shapes)


@dataclass(frozen=True)
class OpPattern(Pattern):
    op: type[NnOp]
    operands: Sequence[Any]
    fields: Mapping[str, Any]
    op_name: str = ""
    is_alone: bool = False

    def __post_init__(self) -> None:
        if unknown := self.fields.keys() - self.op.fields.keys():
            raise TypeError(f"{self.op.__name__} has no field {', '.join(sorted(unknown))}")
        object.__setattr__(self, "operands", tuple(map(_as_pattern, self.operands)))

    def as_op(self, name: str) -> OpPattern:
        """Returns this pattern, which also captures the matched op."""
        return replace(self, op_name=name)

    def alone(self) -> OpPattern:
        """The rule declines, naming the other users, unless this op has only the one."""
        return replace(self, is_alone=True)

    def roots(self) -> tuple[type[NnOp], ...]:
        return (self.op,)

    def names(self) -> set[str]:
        inner = (p.names() for p in self.operands if isinstance(p, Pattern))
        return {self.op_name}.union(*inner) - {""}

    def match(self, value: SSAValue, user: NnOp, found: Captures) -> Iterator[Captures]:
        op: Operation | None = value.op if type(value) is OpResult and not value.index else None
        if not isinstance(op, self.op):
            return
        if self.fields and any(getattr(op, name) != wanted for name, wanted in self.fields.items()):
            return
        if self.is_alone:
            found = {**found, ALONE: (*found.get(ALONE, ()), (op, user))}
        if MATCHED in found:
            found = {**found, MATCHED: (*found[MATCHED], op)}
        inputs = op.inputs
        for bound in _bind(found, self.op_name, op) if self.op_name else (found,):
            yield from _match_each(self.operands, inputs, op, bound)
            if op.commutative and inputs[0] is not inputs[1] and self.operands != (...,):
                yield from _match_each(self.operands, inputs[::-1], op, bound)


def _match_each(
    patterns: Sequence[Any], values: Sequence[SSAValue | None], user: NnOp, found: Captures
) -> Iterator[Captures]:
    if not patterns or patterns[0] is ...:
        if patterns or not any(values):
            yield found
    elif values and (patterns[0] is None) == (values[0] is None):
        for extended in patterns[0].match(values[0], user, found) if values[0] else (found,):
            yield from _match_each(patterns[1:], values[1:], user, extended)
        if SKIPPED in found and values[0] and patterns[0].roots():
            yield from _match_past(patterns, values, user, found)


def _match_past(
    patterns: Sequence[Any], values: Sequence[Any], user: NnOp, found: Captures
) -> Iterator[Captures]:
    """The matches that there would be without the op that gives the first of `values`."""
    stray = values[0].owner
    is_light = isinstance(stray, NnOp) and (stray.elementwise or stray.moves_data)
    if is_light and len(found[SKIPPED]) < _MOST_SKIPPED:
        found = {**found, SKIPPED: (*found[SKIPPED], stray)}
        for operand in stray.operands[:3]:
            yield from _match_each(patterns, (operand, *values[1:]), user, found)


class _Either(Pattern):
    def __init__(self, *choices: Pattern) -> None:
        self.choices: list[Pattern] = [
            c for p in choices for c in (p.choices if isinstance(p, _Either) else [p])
        ]
        self._by_class: dict[type, list[Pattern]] = {}

    def match(self, value: SSAValue, user: NnOp, found: Captures) -> Iterator[Captures]:
        if (kind := type(value.owner)) not in self._by_class:
            possible = (
                c for c in self.choices if not isinstance(c, OpPattern) or issubclass(kind, c.op)
            )
            self._by_class[kind] = list(possible)
        for choice in self._by_class[kind]:
            yield from choice.match(value, user, found)

    def names(self) -> set[str]:
        return {name for choice in self.choices for name in choice.names()}

    def roots(self) -> tuple[type[NnOp], ...]:
        return tuple(root for choice in self.choices for root in choice.roots())


@dataclass(frozen=True)
class _Named(Pattern):
    inner: Pattern
    name: str

    def match(self, value: SSAValue, user: NnOp, found: Captures) -> Iterator[Captures]:
        for extended in self.inner.match(value, user, found):
            yield from _bind(extended, self.name, value)

    def names(self) -> set[str]:
        return {self.name, *self.inner.names()}

    def roots(self) -> tuple[type[NnOp], ...]:
        return self.inner.roots()


def _as_pattern(operand: Any) -> Any:
    return exactly(operand) if isinstance(operand, int | float) else operand
