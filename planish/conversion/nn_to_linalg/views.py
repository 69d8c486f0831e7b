"""Reshapes, transposes, slices and pads, for any lowering to use."""

from collections.abc import Callable, Sequence

from xdsl.dialects import tensor
from xdsl.dialects.builtin import DYNAMIC_INDEX, ArrayAttr, DenseArrayBase, IntegerAttr, i64
from xdsl.dialects.linalg.ops import TransposeOp
from xdsl.ir import Block, Region, SSAValue

from planish.analysis.axes import reshape_groups
from planish.conversion.lowering.tensors import plain_type, static
from planish.conversion.lowering.views import ViewBuilder
from planish.conversion.nn_to_linalg import generics, sizes, values
from planish.conversion.nn_to_linalg.scalars import INDEX, Scalar
from planish.conversion.nn_to_linalg.values import made
from planish.dialects import dims
from planish.dialects.dims import Dim, Shape
from planish.dialects.dtypes import BOOL, Array
from planish.dialects.inference import facts
from planish.dialects.tensor import all_ints


def _reshaped(x: SSAValue, target: Shape) -> SSAValue:
    """Collapses and then expands, each as little as the dimensions show to be enough."""
    source, known = sizes.shape(x), facts(x)
    if source == target:
        return x
    if not source or not target:  # xDSL's verifier refuses to expand rank 0
        return generics.generate(known.dtype, target, lambda _: values.only_element(x))
    merged, split = map(list, zip(*reshape_groups(source, target), strict=True))
    if any(static(target[g.start : g.stop]).count(DYNAMIC_INDEX) > 1 for g in split):
        return _copy_expanded(_collapse(x, merged), split, target)
    return _expand(_collapse(x, merged), split, target)


def _copy_expanded(x: SSAValue, groups: list[range], shape: Shape) -> SSAValue:
    """MLIR 22 crashes on an `expand_shape` that splits an axis into two dynamic ones."""

    def element(place: list[Scalar]) -> Scalar:
        parts = (slice(group.start, group.stop) for group in groups)
        return values.extract(x, [flat_position(place[part], shape[part]) for part in parts])

    return generics.generate(facts(x).dtype, shape, element)


def flat_position(place: Sequence[Scalar], shape: Shape) -> Scalar:
    """Returns the position of `place` in row-major order."""
    flat = place[0] if place else sizes.index(0)
    for at, size in zip(place[1:], shape[1:], strict=True):
        flat = flat * sizes.index(size) + at
    return flat


def _reassociation(groups: list[range]) -> ArrayAttr[ArrayAttr[IntegerAttr]]:
    return ArrayAttr(ArrayAttr(IntegerAttr(axis, i64) for axis in group) for group in groups)


def _merged(shape: Shape, groups: list[range]) -> Shape:
    """Returns the collapsed shape. In MLIR one dynamic size makes a group so, even beside a 0."""
    parts = (shape[group.start : group.stop] for group in groups)
    return tuple(dims.unknown() if all_ints(p) is None else sizes.count(p) for p in parts)


def _collapse(x: SSAValue, groups: list[range]) -> SSAValue:
    dtype, shape = facts(x).dtype, facts(x).dims
    if len(groups) == len(shape):
        return x
    op = tensor.CollapseShapeOp.create(
        operands=[x],
        result_types=[plain_type(dtype, _merged(shape, groups))],
        properties={"reassociation": _reassociation(groups)},
    )
    return made(op, dtype, [sizes.count(shape[g.start : g.stop]) for g in groups])


def _expand(x: SSAValue, groups: list[range], shape: Shape) -> SSAValue:
    dtype = facts(x).dtype
    if len(groups) == len(shape):
        return values.with_shape(x, shape)
    x, type = values.with_shape(x, _merged(shape, groups)), plain_type(dtype, shape)
    op = tensor.ExpandShapeOp(x, sizes.dynamic(shape), _reassociation(groups), static(shape), type)
    return made(op, dtype, shape)


def _transposed(x: SSAValue, order: Sequence[int]) -> SSAValue:
    destination = values.empty(facts(x).dtype, tuple(sizes.shape(x)[axis] for axis in order))
    op = TransposeOp(x, destination, DenseArrayBase.from_list(i64, order))
    return values.made_like(op, destination)


def _folded(x: SSAValue, shape: Shape, function: Callable[[Array], Array]) -> SSAValue | None:
    may_fold = facts(x).dtype is not BOOL and all_ints(shape) is not None
    return values.changed_constant(x, shape, function) if may_fold else None


BUILDER = ViewBuilder(sizes.shape, _folded, _reshaped, _transposed)
reshape, transpose = BUILDER.reshape, BUILDER.transpose
moved, with_rank = BUILDER.moved, BUILDER.with_rank


def extract_slice(x: SSAValue, offsets: Shape, shape: Shape, strides: Shape = ()) -> SSAValue:
    strides, dtype = strides or (1,) * len(shape), facts(x).dtype
    if shape == sizes.shape(x) and set(offsets) <= {0} and set(strides) <= {1}:
        return x
    if 0 in shape or 0 in sizes.shape(x):  # MLIR refuses even the offset 0 into an empty axis
        return values.empty(dtype, shape)
    starts, lengths, steps = map(sizes.mixed, (offsets, shape, strides))
    op = tensor.ExtractSliceOp(x, starts, lengths, steps, plain_type(dtype, shape))
    return made(op, dtype, shape)


def concat(parts: Sequence[SSAValue], axis: int, shape: Shape) -> SSAValue:
    dtype = facts(parts[0]).dtype
    return made(tensor.ConcatOp(parts, axis, plain_type(dtype, shape)), dtype, shape)


def insert_slice(x: SSAValue, into: SSAValue, offsets: Shape) -> SSAValue:
    shape = sizes.shape(x)
    lists = {"offsets": offsets, "sizes": shape, "strides": (1,) * len(shape)}
    op = tensor.InsertSliceOp.build(
        operands=[x, into, *map(sizes.dynamic, lists.values())],
        result_types=[into.type],
        properties={
            f"static_{name}": DenseArrayBase.from_list(i64, static(entries))
            for name, entries in lists.items()
        },
    )
    return values.made_like(op, into)


def pad(x: SSAValue, amounts: Sequence[tuple[Dim, Dim]], fill: Scalar) -> SSAValue:
    """Adds `fill` before and after each axis, or for a negative amount removes elements."""
    shape = sizes.shape(x)
    target = tuple(dims.as_size(n + a + b) for n, (a, b) in zip(shape, amounts, strict=True))
    low, high = (tuple(dims.maximum(pair[end], 0) for pair in amounts) for end in (0, 1))
    if set(low + high) - {0}:
        grown = tuple(n + a + b for n, a, b in zip(shape, low, high, strict=True))
        x = _pad(x, low, high, fill, grown)
    return extract_slice(x, tuple(dims.maximum(-before, 0) for before, _ in amounts), target)


def _pad(x: SSAValue, low: Shape, high: Shape, fill: Scalar, shape: Shape) -> SSAValue:
    parts = zip(shape, static(facts(x).dims), static(low), static(high), strict=True)
    seen = [dims.unknown() if DYNAMIC_INDEX in given else size for size, *given in parts]
    body = Region(Block([tensor.YieldOp(fill.value)], arg_types=[INDEX.mlir] * len(shape)))
    type = plain_type(fill.dtype, seen)
    op = tensor.PadOp(
        x, sizes.dynamic(low), sizes.dynamic(high), body, static(low), static(high), type
    )
    return values.with_shape(made(op, fill.dtype, shape), shape)
