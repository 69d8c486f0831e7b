"""Builds `linalg.generic` from a Python function of scalars."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from xdsl.dialects.builtin import AffineMapAttr
from xdsl.dialects.linalg.ops import GenericOp, IndexOp, YieldOp
from xdsl.ir import Block, Region, SSAValue
from xdsl.ir.affine import AffineConstantExpr, AffineDimExpr, AffineMap

from planish.conversion.lowering.tensors import element_type
from planish.conversion.nn_to_linalg import sizes, values
from planish.conversion.nn_to_linalg.scalars import INDEX, Scalar, emit, filling
from planish.dialects import dims, upstream
from planish.dialects.dims import Dim, Shape
from planish.dialects.dtypes import DType
from planish.dialects.inference import facts
from planish.dialects.op import add_detached
from planish.dialects.tensor import broadcast_shapes

Body: TypeAlias = Callable[..., Scalar]


def generic(
    inputs: Sequence[SSAValue], destination: SSAValue, maps: Sequence[AffineMap], body: Body
) -> SSAValue:
    """Builds the op. `body` and `maps` take each input in turn, and then `destination`."""
    dtypes = [facts(value).dtype for value in (*inputs, destination)]
    block = Block(arg_types=map(element_type, dtypes))
    with filling(block) as arguments:
        add_detached(YieldOp(body(*map(Scalar, arguments, dtypes)).to(dtypes[-1]).value))
    loops = upstream.iterator_types(maps[-1]).data
    attributes = list(map(AffineMapAttr, maps))
    op = GenericOp(inputs, [destination], Region(block), attributes, loops, [destination.type])
    return values.made_like(op, destination)


def position(loop: int) -> Scalar:
    """Returns the counter of one of the loops, inside a generic's body."""
    return Scalar(emit(IndexOp(loop)), INDEX)


def over(loops: int, axes: Sequence[int | None]) -> AffineMap:
    """Returns the map in which each axis follows a loop, or stays at 0 for None."""
    exprs = (AffineConstantExpr(0) if loop is None else AffineDimExpr(loop) for loop in axes)
    return AffineMap(loops, 0, tuple(exprs))


def generate(dtype: DType, shape: Shape, element: Callable[[list[Scalar]], Scalar]) -> SSAValue:
    """Builds the tensor that has `element(place)` at each place."""
    rank = len(shape)
    maps = [AffineMap.identity(rank)]
    destination = values.empty(dtype, shape)
    return generic([], destination, maps, lambda _: element(list(map(position, range(rank)))))


def reindexed(x: SSAValue, shape: Shape, source: Callable[[int, Scalar], Scalar]) -> SSAValue:
    """Builds a tensor of elements of `x`. `source` takes an axis and a place to the one in `x`."""

    def element(place: list[Scalar]) -> Scalar:
        return values.extract(x, [source(axis, at) for axis, at in enumerate(place)])

    return generate(facts(x).dtype, shape, element)


def elementwise(
    dtype: DType, function: Body, *operands: SSAValue, shape: Shape | None = None
) -> SSAValue:
    """Builds `function` of the operands' elements, with NumPy's broadcasting."""
    if shape is None:
        shape = broadcast_shapes(*map(sizes.shape, operands))
    rank = len(shape)
    maps = {x: _broadcast_map(sizes.shape(x), shape) for x in operands if facts(x).item is None}
    mapped = {x: found for x, found in maps.items() if found and not _follows_from_sizes(x)}

    def body(*elements: Scalar) -> Scalar:
        given = dict(zip(mapped, elements, strict=False))
        return function(*(given[x] if x in given else _read(x, shape) for x in operands))

    all_maps = [*mapped.values(), AffineMap.identity(rank)]
    return generic(list(mapped), values.empty(dtype, shape), all_maps, body)


def _follows_from_sizes(x: SSAValue) -> bool:
    contents = facts(x).contents or ()
    return len(contents) == 1 and sizes.is_known(contents[0])


def _may_stretch(size: Dim, to: Dim) -> bool:
    """Whether only the run can tell if an axis is broadcast."""
    return size not in (1, to) and not dims.differ(size, 1)


def _broadcast_map(shape: Shape, target: Shape) -> AffineMap | None:
    """Returns the map that broadcasts `shape`, or None if only the run can tell which axes do."""
    aligned = list(enumerate(shape, len(target) - len(shape)))
    if any(_may_stretch(size, target[loop]) for loop, size in aligned):
        return None
    axes = [None if size == 1 and target[loop] != 1 else loop for loop, size in aligned]
    return over(len(target), axes)


def _read(x: SSAValue, target: Shape) -> Scalar:
    """Reads the element of `x` for the present place, whichever of its axes have size 1."""
    if (known := values.known_element(x)) is not None:
        return known
    shape = sizes.shape(x)
    place = (
        position(loop) if size == target[loop] else position(loop).minimum(sizes.index(size - 1))
        for loop, size in enumerate(shape, len(target) - len(shape))
    )
    return values.extract(x, list(place))


def converted(x: SSAValue, dtype: DType) -> SSAValue:
    return x if facts(x).dtype is dtype else elementwise(dtype, lambda element: element, x)


def broadcast(x: SSAValue, shape: Shape) -> SSAValue:
    if sizes.shape(x) == shape:
        return x
    if (fill := values.known_element(x)) is not None:
        return values.full(shape, fill)
    return elementwise(facts(x).dtype, lambda element: element, x, shape=shape)
