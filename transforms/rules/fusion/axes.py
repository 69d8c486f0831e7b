"""Adds, drops and repeats unit axes, for shapes that are symbolic."""

from xdsl.ir import Operation, SSAValue

from planish.dialects import nn
from planish.dialects.dims import Dim, Shape
from planish.dialects.dtypes import I64
from planish.dialects.errors import InvalidOp
from planish.dialects.inference import facts
from planish.transforms.rules.fusion.runtime import model_inputs
from planish.transforms.toolkit.reshape import keeps_order, reshaped, without_units


def padded(shape: Shape, rank: int) -> Shape:
    """The shape as broadcasting reads it."""
    return (1,) * (rank - len(shape)) + shape


def reshape_sources(value: SSAValue) -> list[SSAValue]:
    """`value`, then each earlier value that holds the same elements in the same order."""
    found = [value]
    while isinstance(op := found[-1].owner, Operation) and keeps_order(op):
        found.append(op.operands[0])
    return found


def in_shape(value: SSAValue, shape: Shape) -> SSAValue:
    """`value` in a shape of as many elements, reshaped from as early a value as can be."""
    sources = [source for source in reshape_sources(value) if facts(source).shape is not None]
    same = [source for source in sources if facts(source).shape == shape]
    for source in reversed(same or sources):
        if (result := reshaped(source, shape)) is not None:
            return result
    if without_units(facts(value).dims) != without_units(shape):
        raise InvalidOp(f"no constant target reshapes {facts(value)} to {list(shape)}")
    dropped = [axis for axis, size in enumerate(facts(value).dims) if size == 1]
    added = [axis for axis, size in enumerate(shape) if size == 1]
    return nn.Unsqueeze(nn.Squeeze(value, dropped), added).result


def repeated(value: SSAValue, shape: Shape, user: Operation, *holders: SSAValue) -> SSAValue:
    """`value` broadcast with `shape`, whose sizes the model's inputs or `holders` have.

    Reading them from the inputs lets every layer share the result.
    """
    rank = max(len(shape), facts(value).rank)
    own = padded(facts(value).dims, rank)
    wanted = [
        1 if size == old else size for size, old in zip(padded(shape, rank), own, strict=True)
    ]
    if facts(value).rank == rank:
        wanted = wanted[next((i for i, size in enumerate(wanted) if size != 1), rank) :]
    if not wanted:
        return value
    sizes = [_size(size, (*model_inputs(user), *holders)) for size in wanted]
    return nn.Broadcast(value, nn.Concat(*sizes, axis=0), mode="bidirectional").result


def _size(size: Dim, holders: tuple[SSAValue, ...]) -> SSAValue:
    if isinstance(size, int):
        return nn.constant([size], I64)
    for holder in holders:
        if size in (shape := facts(holder).shape or ()):
            return nn.Gather(nn.ShapeOf(holder), [shape.index(size)]).result
    raise InvalidOp(f"no value has the size {size}")
