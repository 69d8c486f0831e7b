"""The ops of the `shape`, `tensor` and `arith` dialects that StableHLO has no equal of."""

from collections.abc import Sequence
from functools import reduce

from xdsl.ir import Operation, SSAValue

from planish.conversion.stablehlo_to_nn.attributes import NoForm
from planish.conversion.stablehlo_to_nn.base import converts, declared, kind
from planish.conversion.stablehlo_to_nn.sizes import in_shape
from planish.dialects import nn
from planish.dialects.dims import Dim, at_most
from planish.dialects.dtypes import BOOL, BY_NAME, I64
from planish.dialects.inference import facts
from planish.transforms.toolkit.build import Value, cast


@converts("shape.shape_of")
def convert_shape_of(op: Operation, x: SSAValue) -> Value:
    return nn.ShapeOf(x)


@converts("tensor.dim")
def convert_dim(op: Operation, x: SSAValue, axis: SSAValue) -> Value:
    return nn.Gather(nn.ShapeOf(x), axis)


@converts("shape.num_elements")
def convert_num_elements(op: Operation, shape: SSAValue) -> Value:
    return nn.ReduceProd(shape, keepdims=False)


@converts("tensor.extract")
def convert_extract(op: Operation, x: SSAValue, *indices: SSAValue) -> Value:
    return reduce(lambda rest, index: nn.Gather(rest, index).result, indices, x)


@converts("tensor.from_elements")
def convert_from_elements(op: Operation, *elements: SSAValue) -> Value:
    joined = nn.Concat(*(nn.Unsqueeze(each, [0]) for each in elements), axis=0)
    return in_shape(joined, declared(op).dims)


@converts("shape.broadcast")
def convert_broadcast_shapes(op: Operation, *shapes: SSAValue) -> Value:
    if any(facts(shape).static_shape is None for shape in shapes):
        raise NoForm("the rank of a shape is not known")
    return reduce(_broadcast, shapes)


def _broadcast(a: SSAValue, b: SSAValue) -> SSAValue:
    """Takes each size from the shape that is known to decide it, so that its symbol is kept."""
    rank = max(len(facts(shape).entries()) for shape in (a, b))
    a, b = (_with_leading_ones(shape, rank) for shape in (a, b))
    pairs = list(zip(facts(a).entries(), facts(b).entries(), strict=True))
    if all(_decides(own, other) for own, other in pairs):
        return a
    if all(_decides(other, own) for own, other in pairs):
        return b
    sizes = (_broadcast_size(a, b, axis, *pair) for axis, pair in enumerate(pairs))
    return nn.Concat(*sizes, axis=0).result


def _decides(size: Dim, other: Dim) -> bool:
    return other in (1, size) or (isinstance(size, int) and size != 1)


def _broadcast_size(a: SSAValue, b: SSAValue, axis: int, own: Dim, other: Dim) -> Value:
    if _decides(own, other) or _decides(other, own):
        return nn.Gather(a if _decides(own, other) else b, [axis])
    first, second = nn.Gather(a, [axis]), nn.Gather(b, [axis])
    return nn.Where(nn.Equal(first, 1), second, first)


def _with_leading_ones(shape: SSAValue, rank: int) -> SSAValue:
    lacking, wide = rank - len(facts(shape).entries()), SSAValue.get(cast(shape, I64))
    return nn.Concat(nn.constant([1] * lacking, I64), wide, axis=0).result if lacking else wide


@converts("arith.floordivsi", "arith.ceildivsi")
def convert_rounded_quotient(op: Operation, a: SSAValue, b: SSAValue) -> Value:
    def floored(x: Value) -> Value:
        return nn.Divide(nn.Subtract(x, nn.FloorMod(x, b)), b)

    return floored(a) if kind(op) == "floordivsi" else nn.Negate(floored(nn.Negate(a)))


@converts("arith.divui", "arith.remui")
def convert_unsigned_division(op: Operation, a: SSAValue, b: SSAValue) -> Value:
    divide = nn.Divide if kind(op) == "divui" else nn.FloorMod
    return cast(divide(*_without_signs(a, b)), declared(op).dtype)


@converts("arith.extui", "arith.index_castui", "arith.uitofp")
def convert_unsigned_cast(op: Operation, x: SSAValue) -> Value:
    return cast(_without_signs(x)[0], declared(op).dtype)


def _without_signs(*values: SSAValue) -> Sequence[Value]:
    """Sizes keep their type, so that their symbols are followed."""
    dtype, contents = facts(values[0]).dtype, [facts(each).contents for each in values]
    if dtype is BOOL or all(c is not None and all(at_most(0, n) for n in c) for c in contents):
        return values
    return [cast(each, BY_NAME[f"uint{dtype.bits}"]) for each in values]
