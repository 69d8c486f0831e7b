"""The types and the constants of upstream MLIR."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    BytesAttr,
    DenseIntOrFPElementsAttr,
    DenseResourceAttr,
    IntegerType,
    TensorType,
)
from xdsl.ir import Attribute, SSAValue

from planish.dialects import blobs
from planish.dialects.dims import Dim
from planish.dialects.dtypes import BOOL, Array, DType
from planish.dialects.inference import facts
from planish.dialects.weights import Weights, derive
from planish.dialects.xdsl_internals import Attachment

LONGEST_LIST = 100
"""A constant with more elements is a blob."""

SOURCE_NAME = Attachment[str]("source_name")
"""The model's name for a lowered constant. It passes to those that are derived from it."""


def element_type(dtype: DType) -> Attribute:
    return IntegerType(dtype.bits) if dtype.kind == "u" else dtype.mlir


def static(shape: Sequence[Dim]) -> list[int]:
    return [size if isinstance(size, int) else DYNAMIC_INDEX for size in shape]


def plain_type(dtype: DType, shape: Sequence[Dim]) -> TensorType[Attribute]:
    """Returns the tensor type without a sign and without names for the dimensions."""
    return TensorType(element_type(dtype), static(shape))


def elements_attribute(weights: Weights, name: str) -> DenseIntOrFPElementsAttr | DenseResourceAttr:
    type: Any = plain_type(weights.dtype, weights.shape)
    if weights.dtype.bits == 4:  # tools disagree on whether their blobs are packed
        levels = weights.array().astype(np.int8) << 4 >> 4
        if weights.size > LONGEST_LIST:
            # It is printed as bytes, whose high bits IREE does not drop.
            levels &= 15
        return DenseIntOrFPElementsAttr(type, BytesAttr(levels.tobytes()))
    if weights.size <= LONGEST_LIST and _survives_as_list(weights):
        data = weights.array()
        if weights.dtype is BOOL:
            return DenseIntOrFPElementsAttr.from_list(type, data.ravel().tolist())
        return DenseIntOrFPElementsAttr(type, BytesAttr(data.tobytes()))
    key = re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_")
    return blobs.refer_to(weights, key if key[:1].isalpha() else f"weights{key}", type)


def fold_constant(
    build: Callable[[Weights, str], SSAValue],
    x: SSAValue,
    shape: Sequence[Dim],
    function: Callable[[Array], Array],
    dtype: DType | None = None,
) -> SSAValue | None:
    """Builds the constant that is `function` of the data of `x`. Returns None if `x` has none."""
    if (weights := facts(x).weights) is None:
        return None
    changed = derive(dtype or weights.dtype, tuple(static(shape)), function, weights)
    return build(changed, SOURCE_NAME.get(x) or "")


def _survives_as_list(weights: Weights) -> bool:
    """xDSL misreads the hexadecimal numbers that it prints for some floats, and loses a -0.0."""
    if not weights.dtype.is_float:
        return True
    data = weights.array().astype(np.float64)
    has_fraction = (data != np.trunc(data)) | (np.abs(data) < 1e6)
    return bool((has_fraction & np.isfinite(data) & ~((data == 0) & np.signbit(data))).all())
