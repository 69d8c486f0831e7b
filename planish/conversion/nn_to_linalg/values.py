"""Makes upstream tensors. Each carries its facts, which say more than its type can."""

from collections.abc import Sequence
from functools import partial

from xdsl.dialects import arith, tensor
from xdsl.dialects.linalg.ops import FillOp
from xdsl.ir import Operation, SSAValue

from planish.conversion.lowering.tensors import (
    SOURCE_NAME,
    element_type,
    elements_attribute,
    fold_constant,
    plain_type,
)
from planish.conversion.nn_to_linalg import sizes
from planish.conversion.nn_to_linalg.scalars import Scalar, emit, number
from planish.dialects.dims import Dim, Shape
from planish.dialects.dtypes import DType
from planish.dialects.inference import facts, set_facts
from planish.dialects.tensor import Tensor
from planish.dialects.weights import Weights


def made(op: Operation, dtype: DType, shape: Sequence[Dim]) -> SSAValue:
    """Builds an op with one tensor for a result."""
    value = emit(op)
    set_facts(value, Tensor(dtype, tuple(shape)))
    return value


def made_like(op: Operation, destination: SSAValue) -> SSAValue:
    return made(op, facts(destination).dtype, facts(destination).dims)


def empty(dtype: DType, shape: Shape) -> SSAValue:
    return made(tensor.EmptyOp(sizes.dynamic(shape), plain_type(dtype, shape)), dtype, shape)


def empty_like(x: SSAValue) -> SSAValue:
    """Builds an empty tensor from the sizes of `x` itself, so it can stand wherever `x` can."""
    known = facts(x)
    axes = (axis for axis, size in enumerate(known.dims) if not isinstance(size, int))
    dynamic = [emit(tensor.DimOp(x, sizes.index(axis).value)) for axis in axes]
    return made_like(tensor.EmptyOp(dynamic, plain_type(known.dtype, known.dims)), x)


def full(shape: Shape, fill: Scalar) -> SSAValue:
    destination = empty(fill.dtype, shape)
    return made_like(FillOp([fill.value], [destination]), destination)


def from_elements(elements: Sequence[Scalar], shape: Shape) -> SSAValue:
    dtype = elements[0].dtype
    op = tensor.FromElementsOp(*(e.value for e in elements), result_type=plain_type(dtype, shape))
    return made(op, dtype, shape)


def with_shape(x: SSAValue, shape: Shape) -> SSAValue:
    """Returns `x`, with the type for another description of its shape."""
    dtype = facts(x).dtype
    type = plain_type(dtype, shape)
    return x if x.type == type else made(tensor.CastOp(x, type), dtype, shape)


def extract(x: SSAValue, place: Sequence[Scalar]) -> Scalar:
    dtype = facts(x).dtype
    return Scalar(emit(tensor.ExtractOp(x, [i.value for i in place], element_type(dtype))), dtype)


def known_element(x: SSAValue) -> Scalar | None:
    """Returns the only element of `x`, when it is a constant or follows from the sizes."""
    known = facts(x)
    if known.item is not None:
        return number(known.item, known.dtype)
    if known.contents and len(known.contents) == 1 and sizes.is_known(known.contents[0]):
        return sizes.index(known.contents[0]).to(known.dtype)
    return None


def only_element(x: SSAValue) -> Scalar:
    known = known_element(x)
    return extract(x, [sizes.index(0)] * facts(x).rank) if known is None else known


def constant(weights: Weights, name: str = "") -> SSAValue:
    """Builds a named constant. Booleans must be few: tools disagree on their blobs."""
    value = emit(arith.ConstantOp(elements_attribute(weights, name)))
    set_facts(value, Tensor.of(weights))
    SOURCE_NAME.set(value, name)
    return value


changed_constant = partial(fold_constant, constant)
