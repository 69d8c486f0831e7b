"""Symbolic dimensions: making them, comparing them, and their spelling in types."""

import ast
import itertools
import keyword
import math
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from functools import lru_cache, reduce
from typing import NamedTuple, TypeAlias

from planish.dialects import expr
from planish.dialects.errors import InvalidOp
from planish.dialects.expr import Atom, high, low
from planish.dialects.expr import Dim as Dim
from planish.dialects.expr import Expr as Expr
from planish.dialects.expr import exact_quotient as exact_quotient
from planish.dialects.expr import total as total

Shape: TypeAlias = tuple[Dim, ...]

LARGEST_SIZE = 2**31 - 1
"""No dynamic dimension is longer, so a slice that ends here runs to the end."""

LONGEST_EXPRESSION = 240
"""Inference forgets an expression with a longer spelling, which bounds its own cost."""

_LARGEST_NUMBER = 2**63 - 1
_LARGEST_COEFFICIENT = 2**256
"""Bounds are floats, which a product of such numbers must not overflow."""

_MOST_CASES = 200
"""How many cases of `min` and `max` one comparison may try."""

_MOST_ARGUMENTS = 16
"""The limit of one `min`, `max` or `broadcast`, which is spelled anew for each added argument."""

_serials = itertools.count(1)


class Demand(NamedTuple):
    """An op runs only where two sizes are equal or, if it `broadcasts` them, where one is 1."""

    a: Dim
    b: Dim
    broadcasts: bool = False


_demands: ContextVar[list[Demand] | None] = ContextVar("demands", default=None)


@contextmanager
def demands() -> Iterator[list[Demand]]:
    """Collects what the inference in the block takes for granted about sizes."""
    token = _demands.set(collected := list[Demand]())
    try:
        yield collected
    finally:
        _demands.reset(token)


def demand(a: Dim, b: Dim, *, broadcasts: bool = False) -> None:
    if (collected := _demands.get()) is not None and a != b:
        collected.append(Demand(a, b, broadcasts))


def named(name: str) -> Expr:
    """The size called `name`: one name means one size."""
    bare = name.isascii() and name.isidentifier() and not keyword.iskeyword(name)
    return expr.from_atom(Atom(name if bare else repr(name), 0, math.inf, name=name))


def unknown(*, signed: bool = False) -> Expr:
    """A new anonymous size, or with `signed` any integer. It equals only itself."""
    number = next_serial()
    return expr.from_atom(
        Atom(f"?{number:012}", -math.inf if signed else 0, math.inf, serial=number)
    )


def unknown_truth() -> Expr:
    """A new anonymous boolean, as 0 or 1."""
    number = next_serial()
    return expr.from_atom(Atom(f"?{number:012}", 0, 1, serial=number))


def is_data(dim: Dim) -> bool:
    """Whether `dim` depends on a run-time integer, or on booleans alone, and so is no size.

    Arithmetic on sizes is taken not to overflow. On data it wraps around.
    """
    if isinstance(dim, int) or not dim.serial:
        return False
    found = symbols(dim)
    return any(symbol.low < 0 for symbol in found) or all(symbol.high == 1 for symbol in found)


def computes_on_data(dim: Dim) -> bool:
    """Whether `dim` does arithmetic on data, beyond taking its minimum or maximum."""
    atom = dim.atom if isinstance(dim, Expr) else None
    if atom is not None and atom.function in ("", "min", "max"):
        return any(map(computes_on_data, atom.arguments))
    return is_data(dim)


def next_serial() -> int:
    """A number above the serial of every anonymous symbol so far."""
    return next(_serials)


def is_anonymous(dim: Dim) -> bool:
    return isinstance(dim, Expr) and dim.serial > 0


def label(dim: Expr) -> str:
    """What a model would call `dim`: its own name, or the expression."""
    return dim.atom.name if dim.atom and dim.atom.name else dim.text


def as_size(dim: Dim) -> Dim:
    """`dim` as the length of an axis, which shows that it is not negative."""
    if isinstance(dim, int):
        if dim < 0:
            raise InvalidOp(f"a dimension would be negative ({dim})")
        return dim if dim <= _LARGEST_NUMBER else unknown()
    if len(dim.text) > LONGEST_EXPRESSION and not (dim.atom and dim.atom.name):
        return unknown()
    if max(map(abs, dim.terms.values())) > _LARGEST_NUMBER:
        return unknown()
    return dim if dim.low >= 0 else replace(dim, low=0)


def product(dims: Iterable[Dim]) -> Dim:
    factors = tuple(dims)
    if Expr not in map(type, factors):
        return math.prod(factors)
    result: Dim = 1
    for dim in factors:
        if _is_unwieldy(result, dim):
            return 0 if 0 in factors else unknown(signed=any(low(d) < 0 for d in factors))
        result = result * dim
    return result


def _is_unwieldy(a: Dim, b: Dim) -> bool:
    """Whether their product is not worth multiplying out."""
    left, right = expr.terms_of(a).values(), expr.terms_of(b).values()
    largest = max(map(abs, left)) * max(map(abs, right))
    return len(left) * len(right) > 2 * LONGEST_EXPRESSION or largest > _LARGEST_COEFFICIENT


def at_most(a: Dim, b: Dim) -> bool:
    """Whether `a <= b` for every input. False means only that this is not shown."""
    return high(a) <= low(b) or _never_negative(b - a, 3, iter(range(_MOST_CASES)))


def _never_negative(dim: Dim, depth: int, tries: Iterator[int]) -> bool:
    if low(dim) >= 0 or isinstance(dim, int) or depth == 0:
        return low(dim) >= 0
    for monomial, coefficient in dim.terms.items():
        if len(monomial) == 1 and (atom := monomial[0]).function in ("min", "max"):
            rest = dim - coefficient * expr.from_atom(atom)
            cases = (
                next(tries, None) is not None
                and _never_negative(rest + coefficient * a, depth - 1, tries)
                for a in atom.arguments
            )
            is_largest_case = (atom.function == "max") == (coefficient > 0)
            if any(cases) if is_largest_case else all(cases):
                return True
    return False


def differ(a: Dim, b: Dim) -> bool:
    """Whether `a != b` for every input."""
    if isinstance(a, int) and isinstance(b, int):
        return a != b
    return a != b and (at_most(a + 1, b) or at_most(b + 1, a))


def minimum(a: Dim, b: Dim) -> Dim:
    return a if at_most(a, b) else b if at_most(b, a) else _function("min", (a, b), min, min)


def maximum(a: Dim, b: Dim) -> Dim:
    return b if at_most(a, b) else a if at_most(b, a) else _function("max", (a, b), max, max)


def joined(sizes: Iterable[Dim]) -> Dim:
    """Sums the sizes so that the parts of a cut axis cancel: max(n - 2, 0) + min(n, 2) is n."""
    whole = total(sizes)
    atoms = set(whole.atoms()) if isinstance(whole, Expr) else set()
    clamps = [a for a in atoms if a.function in ("min", "max") and len(a.arguments) == 2]
    if not 2 <= len(clamps) <= _MOST_ARGUMENTS:
        return whole
    respelled = substitute(whole, {expr.from_atom(atom): _as_ramp(atom) for atom in clamps})
    return min(whole, respelled, key=lambda dim: len(expr.text(dim)))


def _as_ramp(clamp: Atom) -> Dim:
    """A `min` or a `max` in terms of max(0, a - b), which both share."""
    a, b = clamp.arguments
    if next(iter(expr.terms_of(a - b).values())) < 0:
        a, b = b, a
    return a - maximum(0, a - b) if clamp.function == "min" else b + maximum(0, a - b)


def broadcast(a: Dim, b: Dim) -> Dim:
    """The size that `a` and `b` broadcast to, wherever they do."""
    if a == b or b == 1:
        return a
    if a == 1:
        return b
    if isinstance(a, int) and isinstance(b, int):
        raise InvalidOp(f"sizes {a} and {b} do not broadcast")
    demand(a, b, broadcasts=True)
    for fixed in (a, b):
        if isinstance(fixed, int):
            return fixed
    for size, other in ((a, b), (b, a)):
        if _follows(other, size):
            return size
    sizes = {*_arguments(a, "broadcast"), *_arguments(b, "broadcast")}
    sizes -= {size for size in sizes if _is_clamp_of(size, sizes)}
    if len(sizes) == 1:
        return sizes.pop()
    return _function("broadcast", sizes, lambda _: 0, max)


def _follows(other: Dim, size: Dim) -> bool:
    """Whether `other` is 1 or `size` wherever `size` is not 0. A 0 wins every broadcast."""
    if not isinstance(other, Expr) or all(atom.function != "min" for atom in other.atoms()):
        return False
    is_filled = minimum(size, 1)
    return isinstance(is_filled, Expr) and substitute(other, {is_filled: 1}) in (1, size)


def _is_clamp_of(size: Dim, others: set[Dim]) -> bool:
    """min(n, 512) broadcasts with n only where it is n: it cannot be 1 unless n is."""
    limits = _arguments(size, "min")
    return len(limits) > 1 and any(
        free in others and all(limit == free or low(limit) > 1 for limit in limits)
        for free in limits
    )


def _arguments(dim: Dim, function: str) -> tuple[Dim, ...]:
    atom = dim.atom if isinstance(dim, Expr) else None
    return atom.arguments if atom and atom.function == function else (dim,)


_Bound: TypeAlias = Callable[[Iterable[float]], float]


def _function(name: str, arguments: Iterable[Dim], lowest: _Bound, highest: _Bound) -> Expr:
    flat = tuple(sorted({a for dim in arguments for a in _arguments(dim, name)}, key=expr.text))
    if len(flat) > _MOST_ARGUMENTS:
        return unknown(signed=lowest(map(low, flat)) < 0)
    # Without the bounds that hold only where an argument came from: an atom is shared.
    plain = tuple(expr.polynomial(expr.terms_of(dim)) for dim in flat)
    bounds = lowest(map(low, plain)), highest(map(high, plain))
    spelled = f"{name}({', '.join(map(expr.text, flat))})"
    return expr.from_atom(Atom(spelled, *bounds, name, plain, serial=expr.serial(flat)))


_FUNCTIONS: dict[str, Callable[[Dim, Dim], Dim]] = {
    "min": minimum,
    "max": maximum,
    "broadcast": broadcast,
    "//": operator.floordiv,
}


def symbols(dim: Dim) -> set[Expr]:
    """The named and anonymous symbols that `dim` is made of."""
    found: set[Expr] = set()
    for atom in dim.atoms() if isinstance(dim, Expr) else ():
        found.update(*map(symbols, atom.arguments), () if atom.function else [expr.from_atom(atom)])
    return found


def substitute(dim: Dim, values: Mapping[Expr, Dim]) -> Dim:
    """`dim` with some of its symbols, or functions of them, replaced."""

    def value(atom: Atom) -> Dim:
        factor = expr.from_atom(atom)
        if factor in values or not atom.function:
            return values.get(factor, factor)
        return reduce(_FUNCTIONS[atom.function], (substitute(a, values) for a in atom.arguments))

    terms = expr.terms_of(dim).items()
    return total(product((*map(value, monomial), c)) for monomial, c in terms)


def never_empty(sizes: Iterable[Dim]) -> set[Expr]:
    """The symbols that cannot be 0, since one of `sizes`, such as 2*n - 1, would be negative."""
    plain = [s for s in sizes if isinstance(s, Expr) and not any(a.function for a in s.atoms())]
    return {
        symbol
        for size in plain
        if size.terms.get((), 0) < 0
        for symbol in symbols(size)
        if symbol.low >= 0 and at_most(substitute(size, {symbol: 0}), -1)
    }


def bounded_by(dim: Dim, sizes: Iterable[Dim]) -> Dim:
    """`dim`, known not to be negative if a tensor with these `sizes` can exist only then."""
    if isinstance(dim, int) or dim.low >= 0:
        return dim
    sizes = tuple(sizes)
    shifted = substitute(dim, {symbol: symbol + 1 for symbol in never_empty(sizes)})
    return as_size(dim) if dim in sizes or at_most(0, shifted) else dim


_OPERATORS: dict[type[ast.operator], Callable[[Dim, Dim], Dim]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: lambda a, b: product((a, b)),
    ast.FloorDiv: operator.floordiv,
}


@lru_cache(maxsize=4096)
def parse(text: str) -> Dim:
    """The dimension that `text` spells. Text that is no expression is a name."""
    try:
        if len(text) <= LONGEST_EXPRESSION or text[0] in "'\"":
            syntax = ast.parse(text.strip(), mode="eval").body
            if len(text) <= LONGEST_EXPRESSION or isinstance(syntax, ast.Constant):
                return _from_syntax(syntax)
    except (SyntaxError, ValueError, ArithmeticError, RecursionError, MemoryError):
        pass
    return named(text)


def _from_syntax(node: ast.expr) -> Dim:
    match node:
        case ast.Name(name) | ast.Constant(str(name)):
            return named(name)
        case ast.Constant(int(number)) if not isinstance(number, bool):
            return number
        case ast.UnaryOp(ast.USub(), operand):
            return -_from_syntax(operand)
        case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](_from_syntax(left), _from_syntax(right))
        case ast.Call(ast.Name(name), [_, *_] as arguments, []) if name in _FUNCTIONS:
            return reduce(_FUNCTIONS[name], map(_from_syntax, arguments))
    raise ValueError("not a dimension")
