"""Element types, and the sets of them that operands accept."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from xdsl.dialects import builtin
from xdsl.dialects.builtin import IntegerType, Signedness
from xdsl.ir import Attribute

from planish.dialects import terms
from planish.dialects.attributes import StringType, UnknownType
from planish.dialects.errors import InvalidOp
from planish.support.errors import PlanishError, nearest

Array: TypeAlias = NDArray[Any]


@dataclass(frozen=True, eq=False, repr=False)
class DType:
    """An element type. Each exists once, so `is` compares them."""

    name: str
    """NumPy's name, or that of ml_dtypes."""
    kind: str
    """NumPy's kind: b, i, u, f or c; and s for strings, ? for unknown."""
    bits: int
    onnx: int
    mlir: Attribute

    @cached_property
    def numpy(self) -> np.dtype[Any]:
        if self.kind == "?":
            raise InvalidOp("the element type is not known")
        if self.kind == "s":
            return np.dtype(object)
        if self.name in np.sctypeDict:
            return np.dtype(self.name)
        import ml_dtypes  # slow to import, and few models need it

        scalar: type[np.generic] = getattr(ml_dtypes, self.name)
        return np.dtype(scalar)

    @property
    def limits(self) -> "np.finfo[Any]":
        """The machine limits of a float type."""
        if self.name in np.sctypeDict and self.numpy.kind == "f":
            return np.finfo(self.numpy)
        import ml_dtypes

        return ml_dtypes.finfo(self.numpy)

    @property
    def extremes(self) -> tuple[float, float]:
        """The lowest and the highest value."""
        if self.is_float:
            return -float("inf"), float("inf")
        lowest = -(1 << self.bits - 1) if self.kind == "i" else 0
        return lowest, 1 if self.kind == "b" else lowest + (1 << self.bits) - 1

    @property
    def is_float(self) -> bool:
        return self.kind == "f"

    @property
    def is_integer(self) -> bool:
        return self.kind in "iu"

    @property
    def plain_name(self) -> str:
        """The name for users, as in `float32` or `string`."""
        return "string" if self.kind == "s" else self.name

    def __repr__(self) -> str:
        return self.plain_name if terms.are_onnx() else str(self.mlir)


def _signed(bits: int, onnx: int) -> DType:
    return DType(f"int{bits}", "i", bits, onnx, IntegerType(bits))


def _unsigned(bits: int, onnx: int) -> DType:
    return DType(f"uint{bits}", "u", bits, onnx, IntegerType(bits, Signedness.UNSIGNED))


UNKNOWN = DType("unknown", "?", 0, 0, UnknownType())
STRING = DType("object", "s", 0, 8, StringType())
BOOL = DType("bool", "b", 8, 9, builtin.i1)
I8, I16, I32, I64 = _signed(8, 3), _signed(16, 5), _signed(32, 6), _signed(64, 7)
U8, U16, U32, U64 = _unsigned(8, 2), _unsigned(16, 4), _unsigned(32, 12), _unsigned(64, 13)
BF16 = DType("bfloat16", "f", 16, 16, builtin.BFloat16Type())
F16 = DType("float16", "f", 16, 10, builtin.f16)
F32 = DType("float32", "f", 32, 1, builtin.f32)
F64 = DType("float64", "f", 64, 11, builtin.f64)

ALL = (
    *(UNKNOWN, STRING, BOOL, I8, I16, I32, I64, U8, U16, U32, U64, BF16, F16, F32, F64),
    *(_signed(4, 22), _unsigned(4, 21), _signed(2, 26), _unsigned(2, 25)),
    DType("complex64", "c", 64, 14, builtin.ComplexType(builtin.f32)),
    DType("complex128", "c", 128, 15, builtin.ComplexType(builtin.f64)),
    DType("float8_e4m3fn", "f", 8, 17, builtin.Float8E4M3FNType()),
    DType("float8_e4m3fnuz", "f", 8, 18, builtin.Float8E4M3FNUZType()),
    DType("float8_e5m2", "f", 8, 19, builtin.Float8E5M2Type()),
    DType("float8_e5m2fnuz", "f", 8, 20, builtin.Float8E5M2FNUZType()),
    DType("float8_e8m0fnu", "f", 8, 24, builtin.Float8E8M0FNUType()),
    DType("float6_e2m3fn", "f", 6, 27, builtin.Float6E2M3FNType()),
    DType("float6_e3m2fn", "f", 6, 28, builtin.Float6E3M2FNType()),
    DType("float4_e2m1fn", "f", 4, 23, builtin.Float4E2M1FNType()),
)

BY_ONNX = {dtype.onnx: dtype for dtype in ALL}
BY_NAME = {dtype.name: dtype for dtype in ALL}
BY_MLIR = {dtype.mlir: dtype for dtype in ALL} | {
    IntegerType(dtype.bits, Signedness.SIGNED): dtype for dtype in ALL if dtype.kind == "i"
}
_BY_NUMPY: dict[np.dtype[Any], DType] = {}


def named(name: str) -> DType:
    """By any name that users know, as in float32, float, f32 or fp32."""
    known = {"float": F32, "double": F64, "half": F16, "string": STRING}
    for dtype in ALL[2:]:
        short = str(dtype.mlir)
        known |= dict.fromkeys((short, re.sub("^f", "fp", short), dtype.name), dtype)
    if (found := known.get(name.strip().lower())) is None:
        raise PlanishError(f"there is no element type '{name}'{nearest(name, known)}")
    return found


def dtype_of(array: Array) -> DType:
    if array.dtype not in _BY_NUMPY:  # `dtype.name` is slow
        _BY_NUMPY[array.dtype] = STRING if array.dtype.kind in "OSU" else BY_NAME[array.dtype.name]
    return _BY_NUMPY[array.dtype]


def widened(array: Array) -> Array:
    """Narrow floats as float32, the precision in which runtimes compute them."""
    dtype = dtype_of(array)
    return array.astype(np.float32) if dtype.is_float and dtype.bits < 32 else array


@dataclass(frozen=True)
class Elements:
    """The element types that an operand accepts."""

    description: str
    kinds: str

    def __contains__(self, dtype: DType) -> bool:
        return dtype.kind in self.kinds or dtype is UNKNOWN


ANY = Elements("any", "biufcs")
NUMBER = Elements("integer or float", "iuf")
NUMBER_OR_BOOL = Elements("boolean, integer or float", "biuf")
SIGNED = Elements("signed integer or float", "if")
FLOAT = Elements("float", "f")
INTEGER = Elements("integer", "iu")
BOOLEAN = Elements("boolean", "b")
