"""Keeps each dynamic tensor that a loop carries in a buffer of its own.

IREE 3.14 packs tensors that are computed together into one buffer. Where it cannot bound the size
of an earlier one, it takes the offset of a carried one for 0, and the loop reads the wrong data.
It packs nothing across an `scf.if`, so these stand under a condition that always holds.
"""

from collections.abc import Callable

from xdsl.dialects import scf, tensor
from xdsl.dialects.linalg.ops import CopyOp
from xdsl.ir import Block, Region, SSAValue
from xdsl.ir.affine import AffineMap

from planish.conversion.nn_to_linalg import generics, sizes, values
from planish.conversion.nn_to_linalg.scalars import INDEX, Scalar, emit, filling
from planish.dialects.inference import facts
from planish.dialects.op import add_detached


def _always(x: SSAValue) -> Scalar:
    """That a size times one of the other parity is even. Compilers neither fold nor merge these."""
    axis = next(axis for axis, size in enumerate(facts(x).dims) if not isinstance(size, int))
    size = Scalar(emit(tensor.DimOp(x, sizes.index(axis).value)), INDEX)
    return ((size * (size + (2 * sizes.fresh_number() + 1))) & 1).equals(0)


def apart(destination: SSAValue, write: Callable[[], SSAValue]) -> SSAValue:
    """`destination`, after `write` has changed it."""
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
