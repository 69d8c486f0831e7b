"""Turns symbolic dimensions into `index` values.

Lowerings compute with dimensions, as inference does, and `index` builds the arithmetic for those
that they end up needing. Each symbol is read once, from the first tensor that has it, so equal
sizes are one SSA value and no size passes through a shape tensor unless it depends on data.
"""

import itertools
import math
from collections import ChainMap
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial, reduce

import numpy as np
from xdsl.dialects import arith, tensor
from xdsl.dialects.builtin import TensorType
from xdsl.ir import Block, Operation, SSAValue
from xdsl.traits import IsolatedFromAbove

from planish.conversion.lowering.tensors import element_type
from planish.conversion.nn_to_linalg.scalars import INDEX, Scalar, emit, number
from planish.dialects import dims, expr
from planish.dialects.dims import Dim, Expr, Shape
from planish.dialects.inference import facts
from planish.dialects.op import add_detached, building_detached
from planish.dialects.xdsl_internals import Attachment

_SCOPE = Attachment["_Scope"]("sizes")


@dataclass
class _Scope:
    """The sizes that are in sight in one block. Ops are lowered in order, so it only grows."""

    sources: ChainMap[Expr, Callable[[], Scalar]] = field(default_factory=ChainMap)
    """How to read each symbol."""
    aliases: ChainMap[Expr, Expr] = field(default_factory=ChainMap)
    """The symbol for an expression whose own symbols cannot be read."""
    computed: ChainMap[Dim, Scalar] = field(default_factory=ChainMap)
    built: list[Dim] = field(default_factory=list)
    """What the latest lowering computed. It may not have used all of it."""
    numbers: Iterator[int] = field(default_factory=itertools.count)

    def forget_dropped(self) -> None:
        for dim in self.built:
            if self.computed[dim].value.owner.parent is None:
                del self.computed[dim]
        self.built.clear()

    def nested(self) -> "_Scope":
        tables = self.sources.new_child(), self.aliases.new_child(), self.computed.new_child()
        return _Scope(*tables, numbers=self.numbers)


_current: ContextVar[tuple[_Scope, list[Operation]]] = ContextVar("sizes")


def before(op: Operation) -> AbstractContextManager[None]:
    """Returns the context for building the ops that replace `op`, with sizes outside any body."""
    assert op.parent is not None
    scope = _scope_of(op.parent)
    scope.forget_dropped()
    return _using(scope)


def inside() -> AbstractContextManager[None]:
    """Returns the context for building a loop's body, whose sizes may depend on its counter."""
    return _using(_current.get()[0].nested())


@contextmanager
def _using(scope: _Scope) -> Iterator[None]:
    with building_detached() as made:
        token = _current.set((scope, made))
        try:
            yield
        finally:
            _current.reset(token)
    for new in made:
        add_detached(new)


def _scope_of(block: Block) -> _Scope:
    if _SCOPE.get(block) is None:
        holder, scope = block.parent_op(), _Scope()
        if holder and holder.parent and not holder.has_trait(IsolatedFromAbove):
            outer = _scope_of(holder.parent)
            outer.forget_dropped()
            scope = outer.nested()
        for argument in block.args:
            _shape_in(scope, argument, only_symbols=True)
        _SCOPE.set(block, scope)
    return _SCOPE.of(block)


def forget(block: Block) -> None:
    _SCOPE.drop(block)


def fresh_number() -> int:
    """Returns a number that no earlier call gave within this function."""
    return next(_current.get()[0].numbers)


def is_known(dim: Dim) -> bool:
    """Whether `index` can compute it."""
    return _is_known_in(_current.get()[0], dim)


def _is_known_in(scope: _Scope, dim: Dim) -> bool:
    return isinstance(dim, int) or all(symbol in scope.sources for symbol in dims.symbols(dim))


def _readable(scope: _Scope, dim: Dim, read: Callable[[], Scalar]) -> Dim:
    """Returns `dim`, or a symbol for it, that `index` can compute, if need be through `read`."""
    if isinstance(dim, int) or (dim not in scope.aliases and _is_known_in(scope, dim)):
        return dim
    if dim not in scope.aliases:
        scope.aliases[dim] = dim if _is_symbol(dim) else dims.unknown(signed=dim.low < 0)
        scope.sources[scope.aliases[dim]] = read
    return dim if _is_symbol(dim) else scope.aliases[dim]


def _is_symbol(dim: Dim) -> bool:
    return isinstance(dim, Expr) and dim.atom is not None and not dim.atom.function


def shape(value: SSAValue) -> Shape:
    """Returns the dimensions of a tensor, each of which `index` can compute."""
    return _shape_in(_current.get()[0], value)


def _shape_in(scope: _Scope, value: SSAValue, only_symbols: bool = False) -> Shape:
    def read(axis: int) -> Scalar:
        return Scalar(emit(tensor.DimOp(value, index(axis).value)), INDEX)

    sizes = facts(value).shape or () if isinstance(value.type, TensorType) else ()
    return tuple(
        size if only_symbols and not _is_symbol(size) else _readable(scope, size, partial(read, i))
        for i, size in enumerate(sizes)
    )


def entries(value: SSAValue) -> Shape:
    """Returns the elements of a static integer tensor, each of which `index` can compute."""
    known = facts(value)
    if known.weights is not None:
        return tuple(map(int, known.weights.array().flat))

    def read(place: tuple[int, ...]) -> Scalar:
        at = [index(i).value for i in place]
        element = emit(tensor.ExtractOp(value, at, element_type(known.dtype)))
        return Scalar(element, known.dtype).to(INDEX)

    places = list(np.ndindex(known.static_shape or ()))
    contents = known.contents or [dims.unknown(signed=True) for _ in places]
    pairs = zip(contents, places, strict=True)
    return tuple(_readable(_current.get()[0], dim, partial(read, at)) for dim, at in pairs)


def symbol(compute: Callable[[], Scalar], *, signed: bool = False) -> Expr:
    """Returns a dimension for what no expression says. `compute` runs only if it is needed."""
    made = dims.unknown(signed=signed)
    _current.get()[0].sources[made] = compute
    return made


def index(dim: Dim) -> Scalar:
    scope, made = _current.get()
    if dim not in scope.computed:
        with building_detached(made):
            scope.computed[dim] = _compute(scope, dim)
        scope.built.append(dim)
    return scope.computed[dim]


def _compute(scope: _Scope, dim: Dim) -> Scalar:
    if isinstance(dim, int):
        return number(dim, INDEX)
    if dim.atom:
        return _function(dim.atom) if dim.atom.function else scope.sources[dim]()
    terms = []
    for monomial, coefficient in dim.terms.items():
        factors: list[Dim] = [*map(expr.from_atom, monomial)]
        factors += [coefficient] if coefficient != 1 or not monomial else []
        terms.append(reduce(Scalar.__mul__, map(index, factors)))
    return reduce(Scalar.__add__, terms)


def _function(atom: expr.Atom) -> Scalar:
    if atom.function == "//":
        dividend, divisor = atom.arguments
        if not (dims.at_most(0, dividend) and dims.at_most(0, divisor)):
            return index(dividend) // index(divisor)
        # An empty tensor's 0 // 0 must not trap.
        return index(dividend).apply(arith.DivUIOp, index(dims.maximum(divisor, 1)))
    combine = {"min": Scalar.minimum, "max": Scalar.maximum, "broadcast": _broadcast}
    return reduce(combine[atom.function], map(index, atom.arguments))


def _broadcast(a: Scalar, b: Scalar) -> Scalar:
    return a.equals(index(1)).select(b, a)


def mixed(values: Shape) -> list[SSAValue | int]:
    """Returns numbers and `index` values, as MLIR's lists of offsets and sizes hold them."""
    return [dim if isinstance(dim, int) else index(dim).value for dim in values]


def dynamic(values: Shape) -> list[SSAValue]:
    return [index(dim).value for dim in values if not isinstance(dim, int)]


def count(shape: Shape) -> Dim:
    """Counts the elements. Unlike `dims.product`, it never gives up on a long expression."""
    return math.prod(shape)
