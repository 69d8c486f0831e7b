"""Builds `scf` loops, and keeps each dynamic tensor that they carry in a buffer of its own.

IREE 3.14 packs tensors that are computed together into one buffer. Where it cannot bound the size
of an earlier one, it takes the offset of a carried one for 0, and the loop reads the wrong data.
It packs nothing across an `scf.if`, so each copy stands under a condition that always holds.
"""

from collections.abc import Callable, Sequence
from functools import reduce

from xdsl.dialects import scf, tensor
from xdsl.dialects.linalg.ops import CopyOp
from xdsl.ir import Block, Region, SSAValue
from xdsl.ir.affine import AffineMap

from planish.conversion.nn_to_linalg import generics, sizes, values
from planish.conversion.nn_to_linalg.scalars import INDEX, Scalar, emit, filling
from planish.dialects.dtypes import BOOL
from planish.dialects.inference import facts
from planish.dialects.op import add_detached

Trip = Callable[[Scalar, Sequence[SSAValue]], tuple[Sequence[SSAValue], Scalar | None]]
"""A loop's body: it takes the counter and the carried values, and gives those and a condition."""


def _always(x: SSAValue) -> Scalar:
    """Tests that a size times one of the other parity is even. Compilers fold or merge none."""
    axis = next(axis for axis, size in enumerate(facts(x).dims) if not isinstance(size, int))
    size = Scalar(emit(tensor.DimOp(x, sizes.index(axis).value)), INDEX)
    return ((size * (size + (2 * sizes.fresh_number() + 1))) & 1).equals(0)


def apart(destination: SSAValue, write: Callable[[], SSAValue]) -> SSAValue:
    """Returns `destination` after `write` has changed it, in a buffer of its own."""
    if facts(destination).static_shape is not None:
        return write()
    condition = _always(destination)
    with filling(taken := Block()):
        add_detached(scf.YieldOp(write()))
    regions = Region(taken), Region(Block([scf.YieldOp(destination)]))
    return values.made_like(scf.IfOp(condition.value, [destination.type], *regions), destination)


def copy(x: SSAValue, destination: SSAValue) -> SSAValue:
    x = values.with_shape(x, facts(destination).dims)
    if facts(destination).static_shape is not None:
        return values.made_like(CopyOp([x], [destination], [destination.type]), destination)
    keeps, maps = _always(destination), [AffineMap.identity(facts(x).rank)] * 2
    # A plain copy would be optimised away.
    return apart(
        destination,
        lambda: generics.generic([x], destination, maps, lambda new, _: keeps.select(new, 0)),
    )


def in_own_buffer(x: SSAValue) -> SSAValue:
    return x if facts(x).static_shape is not None else copy(x, values.empty_like(x))


def counted(initial: Sequence[SSAValue], trip: Trip, trips: Scalar) -> Sequence[SSAValue]:
    initial = list(map(in_own_buffer, initial))
    body = Block(arg_types=[INDEX.mlir, *(value.type for value in initial)])
    with filling(body) as (counter, *carried):
        add_detached(scf.YieldOp(*trip(Scalar(counter, INDEX), carried)[0]))
    zero, one = sizes.index(0).value, sizes.index(1).value
    add_detached(loop := scf.ForOp(zero, trips.value, one, initial, body))
    return loop.results


def conditional(
    initial: Sequence[SSAValue], trip: Trip, starts: Scalar | None, limit: Scalar | None
) -> Sequence[SSAValue]:
    """Builds an `scf.while`. If it only counts, its test keeps IREE from making it an `scf.for`."""
    end, count = None if limit is None else limit.maximum(0), len(initial)
    given = [sizes.index(0).value, *map(in_own_buffer, initial)]
    given += [] if starts is None else [starts.value]
    types = [value.type for value in given]
    before, body = Block(arg_types=types), Block(arg_types=types)
    with filling(before) as (counter, *rest):
        conditions = [Scalar(going, BOOL) for going in rest[count:]]
        conditions += [] if end is None else [Scalar(counter, INDEX).differs(end)]
        add_detached(scf.ConditionOp(reduce(Scalar.__and__, conditions).value, *before.args))
    with filling(body) as (counter, *rest):
        following, goes_on = trip(Scalar(counter, INDEX), rest[:count])
        flags = [] if goes_on is None else [goes_on.value]
        add_detached(scf.YieldOp((Scalar(counter, INDEX) + 1).value, *following, *flags))
    add_detached(loop := scf.WhileOp(given, types, Region(before), Region(body)))
    return loop.results[1 : 1 + count]
