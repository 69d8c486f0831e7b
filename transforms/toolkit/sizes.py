"""Computes a symbolic size at run time, from any value in scope that has it."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce
from itertools import chain, islice

from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.traits import IsolatedFromAbove

from planish.dialects import dims, nn
from planish.dialects.dims import Dim, Expr
from planish.dialects.dtypes import I64
from planish.dialects.errors import InvalidOp
from planish.dialects.expr import Atom, from_atom
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.support.traversal import reachable

_NEAREST = 32
_MOST_SEARCHED = 2000

_FUNCTIONS: dict[str, type[NnOp]] = {"min": nn.Minimum, "max": nn.Maximum, "//": nn.Divide}


def shape_value(
    shape: Sequence[Dim], *near: SSAValue, is_readable: Callable[[SSAValue], bool] = bool
) -> SSAValue:
    """Builds a vector that holds `shape`. Raises `InvalidOp` if no value in scope has a size.

    The sizes are looked for in `near`, then in what those come from, then in all earlier values.
    """
    readers = _readers(near, {size for size in shape if isinstance(size, Expr)}, is_readable)
    return nn.Concat(*(_computed(size, readers) for size in shape), axis=0).result


def function_inputs(value: SSAValue) -> Sequence[SSAValue]:
    """Returns the arguments of the function that `value` stands in, or is about to."""
    placed = next((v.owner for v in sources([value]) if v.owner.parent is not None), None)
    function = placed and placed.parent_op()
    while function is not None and not isinstance(function, FuncOp):
        function = function.parent_op()
    return () if function is None else function.args


_Readers = dict[Dim, Callable[[], SSAValue]]


def _readers(
    near: Sequence[SSAValue], wanted: set[Expr], is_readable: Callable[[SSAValue], bool]
) -> _Readers:
    """Returns how to read each size that the values have, as far as they must be searched."""
    readers: _Readers = {}
    nearby = list(islice(sources(near), len(near) + _NEAREST))
    searched = islice(chain(nearby, *map(_earlier, nearby)), _MOST_SEARCHED)
    for count, value in enumerate(searched, 1):
        if not is_readable(value):
            continue
        tensor = facts(value)
        for axis, size in enumerate(tensor.shape or ()):
            readers.setdefault(size, partial(_size_of, value, axis))
        if tensor.contents and tensor.dtype is I64 and tensor.rank == 1:
            for index, size in enumerate(tensor.contents):
                readers.setdefault(size, partial(_element_of, value, index))
        if all(size in readers for size in wanted):
            break
        if count >= len(nearby) and all(dims.symbols(size) <= readers.keys() for size in wanted):
            break
    return readers


def _size_of(value: SSAValue, axis: int) -> SSAValue:
    return _element_of(nn.ShapeOf(value).result, axis)


def _element_of(vector: SSAValue, index: int) -> SSAValue:
    return nn.Gather(vector, [index]).result


def sources(values: Sequence[SSAValue]) -> Iterator[SSAValue]:
    """Yields `values` and what they are computed from, nearest first."""
    return reachable(values, lambda v: v.owner.operands if isinstance(v.owner, Operation) else ())


def _earlier(value: SSAValue) -> Iterator[SSAValue]:
    """Yields the values that are in scope wherever `value` is: block arguments first."""
    owner: Operation | Block | None = value.owner
    ops: list[Operation] = []
    while owner is not None:
        if isinstance(owner, Block):
            yield from owner.args
            holder = owner.parent_op()
            owner = None if holder is None or holder.has_trait(IsolatedFromAbove) else holder
        else:
            ops.append(owner)
            owner = owner.parent
    for op in ops:
        earlier = op.prev_op
        while earlier is not None:
            yield from earlier.results
            earlier = earlier.prev_op


def _computed(size: Dim, readers: _Readers) -> SSAValue:
    """Returns `size` as a vector of one element."""
    if isinstance(size, int):
        return nn.constant([size], I64)
    if size in readers:
        return readers[size]()
    for whole, read in readers.items():
        parts = dims.exact_quotient(whole, size) if isinstance(whole, Expr) else None
        if isinstance(parts, int) and parts > 0:
            return nn.Divide(read(), parts).result
    if size.atom is not None:
        return _applied(size.atom, readers)
    terms = []
    for monomial, coefficient in size.terms.items():
        factors: list[Dim] = [*map(from_atom, monomial)]
        factors += [coefficient] if coefficient != 1 or not factors else []
        terms.append(_joined(nn.Multiply, [_computed(factor, readers) for factor in factors]))
    return _joined(nn.Add, terms)


def _applied(atom: Atom, readers: _Readers) -> SSAValue:
    is_truncated = atom.function == "//" and not all(dims.at_most(0, a) for a in atom.arguments)
    if atom.function not in _FUNCTIONS or is_truncated:
        raise InvalidOp(f"no value has the size {from_atom(atom)}")
    return _joined(_FUNCTIONS[atom.function], [_computed(a, readers) for a in atom.arguments])


def _joined(kind: type[NnOp], values: list[SSAValue]) -> SSAValue:
    return reduce(lambda a, b: kind(a, b).result, values)
