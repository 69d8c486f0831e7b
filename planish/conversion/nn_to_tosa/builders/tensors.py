"""Makes single TOSA ops. Each result carries its facts.

TOSA has no unsigned types. An unsigned tensor is held as the signed one with half its range taken
off, which keeps the order of the elements and their distance from a zero point.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from xdsl.dialects.builtin import (
    BoolAttr,
    DenseArrayBase,
    DenseIntOrFPElementsAttr,
    IndexType,
    IntegerAttr,
    TensorType,
    i64,
)
from xdsl.ir import Attribute, SSAValue

from planish.conversion.lowering.tensors import (
    LONGEST_LIST,
    SOURCE_NAME,
    elements_attribute,
    fold_constant,
    plain_type,
)
from planish.dialects import tosa
from planish.dialects.dtypes import BOOL, F16, F32, I8, I16, I32, I64, U8, U16, Array, DType
from planish.dialects.inference import facts, set_facts
from planish.dialects.op import add_detached
from planish.dialects.tensor import Tensor
from planish.dialects.weights import InMemory, Weights, derive

Sizes: TypeAlias = tuple[int, ...]

FLOATS, BYTES = frozenset({F16, F32}), frozenset({I8, U8})
INTEGERS = BYTES | {I16, U16, I32}
EVERY_TYPE = FLOATS | INTEGERS | {BOOL}
MOST_AXES = 6
"""The highest rank at the level "8k", which hardware implements."""


def narrowed(dtype: DType) -> DType:
    return I32 if dtype is I64 else dtype


def signed(dtype: DType) -> DType:
    return {U8: I8, U16: I16}.get(dtype, dtype)


def offset(dtype: DType) -> int:
    """Returns what is taken off each element."""
    return 1 << dtype.bits - 1 if dtype.kind == "u" else 0


def shape_of(x: SSAValue) -> Sizes:
    shape = facts(x).static_shape
    assert shape is not None
    return shape


def dtype_of(x: SSAValue) -> DType:
    return narrowed(facts(x).dtype)


def make(
    name: str, operands: Sequence[SSAValue], dtype: DType, shape: Sequence[int], **properties: Any
) -> SSAValue:
    op = tosa.OPS[name].create(
        operands=operands,
        result_types=[plain_type(dtype, shape)],
        properties={key: _attribute(value) for key, value in properties.items()},
    )
    add_detached(op)
    set_facts(op.results[0], Tensor(dtype, tuple(shape)))
    return op.results[0]


def _attribute(value: Any) -> Attribute:
    if isinstance(value, Attribute):
        return value
    if isinstance(value, bool):
        return BoolAttr.from_bool(value)
    if isinstance(value, int):
        return IntegerAttr(value, 32)
    return DenseArrayBase.from_list(i64, value)


def shape_operand(sizes: Sequence[int]) -> SSAValue:
    values = DenseIntOrFPElementsAttr.from_list(TensorType(IndexType(), [len(sizes)]), list(sizes))
    op = tosa.OPS["const_shape"].create(
        result_types=[tosa.ShapeType(len(sizes))], properties={"values": values}
    )
    add_detached(op)
    return op.results[0]


def constant(data: Any, dtype: DType) -> SSAValue:
    with np.errstate(over="ignore"):
        return held_weights(InMemory(np.asarray(data).astype(dtype.numpy)))


def zero_point(dtype: DType, level: int = 0) -> SSAValue:
    return constant([level], dtype)


def held_weights(weights: Weights, name: str = "") -> SSAValue:
    """Builds the constant as TOSA holds it. `name` is the model's name for it."""
    dtype, shape = narrowed(weights.dtype), weights.shape
    if dtype is BOOL and weights.size > LONGEST_LIST:  # tools disagree on their blobs
        as_bytes = held_weights(derive(I8, shape, np.asarray, weights), name)
        value = make("cast", [as_bytes], BOOL, shape)
    else:
        is_same = signed(dtype) is weights.dtype
        held = weights if is_same else derive(signed(dtype), shape, _held, weights)
        value = make("const", [], dtype, shape, values=elements_attribute(held, name))
    set_facts(value, Tensor(dtype, shape, Tensor.of(weights).contents, weights))
    SOURCE_NAME.set(value, name)
    return value


def _held(data: Array) -> Array:
    if data.dtype.kind == "u":
        return data.astype(np.int32) - (1 << 8 * data.itemsize - 1)
    return data.clip(*I32.extremes)


changed_constant = partial(fold_constant, held_weights)
