"""The integer ops that TOSA has and ONNX lacks. They exist only while a model is lowered."""

from typing import Any

import numpy as np

from planish.dialects import nn
from planish.dialects.dtypes import FLOAT, I32, INTEGER, Array, dtype_of
from planish.dialects.fields import ElementType, Int, Operand, OptionalOperand
from planish.dialects.op import NnOp
from planish.dialects.tensor import Tensor

LARGEST_SUM = 2**31 - 1
"""TOSA's result is undefined once an accumulator overflows."""


class Rescale(NnOp):
    """Computes `(x - input_zero) * factors + output_zero`, with ties rounded up, saturated."""

    name = "nn.tosa.rescale"
    elementwise = True
    x = Operand(INTEGER)
    factors = Operand(FLOAT, tied=False)
    to = ElementType()
    input_zero = Int(0)
    output_zero = Int(0)

    def infer(self, x: Tensor, factors: Tensor) -> Tensor:
        return x.with_dtype(self.to)

    def compute(self, x: Array, factors: Array) -> Any:
        steps = np.floor((x.astype(np.float64) - self.input_zero) * factors + 0.5)
        return np.clip(steps + self.output_zero, *self.to.extremes)


class Table(NnOp):
    """Looks up one of 256 `entries` for each byte, counted from the lowest."""

    name = "nn.tosa.table"
    elementwise = True
    x = Operand(INTEGER)
    entries = Operand(INTEGER, tied=False)

    def infer(self, x: Tensor, entries: Tensor) -> Tensor:
        return x.with_dtype(entries.dtype)

    def compute(self, x: Array, entries: Array) -> Any:
        return entries[x.astype(int) - int(dtype_of(x).extremes[0])]


class IntegerMatMul(nn.MatMulInteger):
    """A product of bytes. It may have a bias for each column where `rhs` is one constant matrix."""

    name = "nn.tosa.matmul"
    bias = OptionalOperand(INTEGER, tied=False)

    def compute(self, lhs: Array, rhs: Array, *others: Array | None) -> Array:
        sums = super().compute(lhs, rhs, *others)
        return sums if others[2] is None else sums + others[2]


class _OnLevels(NnOp):
    """Makes a convolution of floats one of bytes, with sums and a bias in 32 bits."""

    x = Operand(INTEGER)
    weight = Operand(INTEGER, tied=False)
    bias = OptionalOperand(INTEGER, tied=False)
    x_zero_point = Operand(INTEGER)
    weight_zero_point = Operand(INTEGER, tied=False)

    def infer(self, *operands: Any, **_: Any) -> Tensor:
        sums: Any = super().infer(*operands[:3])
        return Tensor(I32, sums.shape)

    def compute(self, *operands: Any, **_: Any) -> Any:
        floats: list[Any] = [a if a is None else a.astype(np.float64) for a in operands]
        x, weight, bias, *zeros = floats
        return super().compute(x - zeros[0], weight - zeros[1], bias)


class IntegerConv(_OnLevels, nn.Conv):
    name = "nn.tosa.conv"


class IntegerConvTranspose(_OnLevels, nn.ConvTranspose):
    name = "nn.tosa.conv_transpose"


INTEGER_LAYERS = (IntegerConv, IntegerConvTranspose, IntegerMatMul)


class IntegerResize(nn.Resize):
    """A bilinear resize of signed bytes, times `gain`, which makes the result whole."""

    name = "nn.tosa.resize"
    gain = Int(1)

    def infer(self, x: Tensor, *others: Any, **_: Any) -> Tensor:
        return super().infer(x, *others).with_dtype(I32)

    def compute(self, x: Array, *others: Any, **_: Any) -> Any:
        return np.rint(super().compute(x, *others) * self.gain)
