"""Ops that keep the elements, or only change their type."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from planish.dialects import dims
from planish.dialects.dims import Dim
from planish.dialects.dtypes import ANY, BOOL, NUMBER_OR_BOOL, Array, DType, dtype_of, widened
from planish.dialects.errors import require
from planish.dialects.fields import Bool, Choice, ElementType, Operand
from planish.dialects.half_precision import HalfPrecision
from planish.dialects.inference import facts
from planish.dialects.interfaces import ZERO, Interval, Ranges, corners, equality_range
from planish.dialects.ops.elementwise import Elementwise
from planish.dialects.tensor import Tensor
from planish.dialects.weights import InMemory


class Identity(Elementwise):
    """`x` itself. Its result may be declared with another, compatible type."""

    name = "nn.identity"
    half_precision = HalfPrecision.KEEPS_MAGNITUDE
    moves_data = exactly_rounded = True
    x = Operand(ANY)
    symbolic = lambda x: x

    def compute(self, x: Array) -> Array:
        return x


def convert(x: Array, to: DType, saturate: bool = True, round_mode: str = "up") -> Array:
    """`x` in another element type, as ONNX's Cast gives it."""
    if to.is_float and to.bits <= 8:
        from onnx import numpy_helper  # slow to import, and few models need it

        if to.name == "float8_e8m0fnu":
            return numpy_helper.to_float8e8m0(x, saturate, round_mode)
        if saturate and to.bits == 8:
            return numpy_helper.saturate_cast(widened(x), to.numpy)
    if to.is_integer and to.bits < 8 and not dtype_of(x).is_float:
        return widened(x).astype(np.int64).astype(to.numpy)
    return widened(x).astype(to.numpy)


def _truth(dim: Dim) -> Dim:
    return 0 if dim == 0 else 1 if dims.differ(dim, 0) else dims.unknown_truth()


class Cast(Elementwise):
    """`x` in the element type `to`. `saturate` and `round_mode` apply to 8-bit floats."""

    name = "nn.cast"
    half_precision = HalfPrecision.KEEPS_MAGNITUDE
    exactly_rounded = True
    x = Operand(NUMBER_OR_BOOL)
    to = ElementType()
    saturate = Bool(True)
    round_mode = Choice("up", "down", "nearest", default="up")

    def result_dtypes(self, tied: DType) -> Sequence[DType]:
        require(self.to in NUMBER_OR_BOOL, f"cannot cast to {self.to}")
        return (self.to,)

    def infer(self, x: Tensor) -> Tensor:
        """Exporters write some integers, such as the step of a range, as a cast of a float."""
        result = super().infer(x)
        if x.dtype.is_float and self.to.is_integer and result.can_have_contents:
            number = x.item if isinstance(x.weights, InMemory) else None
            if number is not None and abs(number) < dims.LARGEST_SIZE:
                return Tensor(self.to, result.shape, (int(number),))
        return result

    def infer_contents(self, x: Tensor) -> Any:
        return list(map(_truth, x.entries()) if self.to is BOOL else x.entries())

    def compute(self, x: Array) -> Array:
        return convert(x, self.to, self.saturate, self.round_mode)

    @property
    def runtimes_differ(self) -> bool:
        return self.is_discontinuous and self.to.bits < 8  # some round where others truncate

    @property
    def is_discontinuous(self) -> bool:
        return facts(self.x).dtype.is_float and not self.to.is_float

    def why_unspecified(self, x: Array) -> str | None:
        if not self.is_discontinuous or self.to is BOOL:
            return None
        limit = 2.0 ** (self.to.bits - (self.to.kind == "i"))
        whole = np.trunc(x.astype(np.float64))
        fits = ((whole >= (-limit if self.to.kind == "i" else 0)) & (whole < limit)).all()
        return None if fits else "a value does not fit the integer type"

    def value_range(self, ranges: Ranges) -> Interval:
        x = ranges.of(self.x)
        return corners(operator.not_, equality_range(x, ZERO)) if self.to is BOOL else x
