"""The constants of other dialects, which xDSL 0.75 would corrupt on the way in or out."""

import re
from typing import Any, cast

import numpy as np
from xdsl.dialects.builtin import (
    BytesAttr,
    DenseArrayBase,
    DenseIntOrFPElementsAttr,
)

from planish.dialects import literals
from planish.dialects.dtypes import BOOL, BY_MLIR, DType

MOST_ELEMENTS = 1 << 26
"""xDSL holds every element of a splat."""

_FLOATS = {str(dtype.mlir): dtype for dtype in BY_MLIR.values() if dtype.is_float}
_BLOB = re.compile(r'(?<![\w$.])([\w$.]++|"[^"\n]*+")\s*+:\s*+"(0x[0-9A-Fa-f]*+)"')


def _dtype(element: Any) -> DType | None:
    """Returns the dtype, or None where xDSL's bytes differ from NumPy's: it handles those well."""
    dtype = BY_MLIR.get(element)
    return None if dtype is None or dtype.bits == 0 or dtype.is_integer else dtype


def read_dense(elements: str, type: Any) -> DenseIntOrFPElementsAttr | None:
    if (dtype := _dtype(type.element_type)) is None:
        return None
    array = literals.read_elements(elements, dtype, type.get_shape()).array()
    data = -array.astype(np.int8) if dtype is BOOL else array  # xDSL's true is -1
    return DenseIntOrFPElementsAttr(type, BytesAttr(data.tobytes()))


def spell_dense(attribute: DenseIntOrFPElementsAttr) -> str | None:
    if (dtype := _dtype(attribute.get_element_type())) is None:
        return None
    array = np.frombuffer(attribute.data.data, np.uint8 if dtype is BOOL else dtype.numpy)
    array = (array != 0 if dtype is BOOL else array).reshape(attribute.get_shape())
    return literals.spell_array(array, dtype)


def read_float_array(body: str) -> DenseArrayBase | None:
    """Reads `array<f32: 0x7F800000>`, which xDSL prints but cannot read."""
    name, _, elements = body.partition(":")
    if (dtype := _FLOATS.get(name.strip())) is None or not elements:
        return None
    array = literals.read_elements(f"[{elements}]", dtype, (elements.count(",") + 1,)).array()
    return DenseArrayBase(cast(Any, dtype.mlir), BytesAttr(array.tobytes()))


def find_blobs(text: str) -> dict[str, str]:
    """The `dialect_resources` at the end of a file, as hexadecimal text by key."""
    start = text.find("{-#")
    return {m[1].strip('"'): m[2] for m in _BLOB.finditer(text, start)} if start >= 0 else {}
