"""Ops on quantised tensors, whose elements stand for `(element - zero_point) * scale`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from planish.dialects.arrays import as_array
from planish.dialects.axis_maps import AxisMap, along_axis, rows_of_first
from planish.dialects.dims import Dim
from planish.dialects.dtypes import (
    F32,
    FLOAT,
    I32,
    INTEGER,
    NUMBER,
    U8,
    Array,
    DType,
    dtype_of,
    widened,
)
from planish.dialects.errors import require
from planish.dialects.fields import Bool, ElementType, Int, Operand, OptionalOperand
from planish.dialects.half_precision import HalfPrecision
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.ops.conversion import convert
from planish.dialects.ops.convolution import Convolution, per_channel
from planish.dialects.ops.products import product_cost, product_shape
from planish.dialects.ops.unspecified import why_not_finite
from planish.dialects.tensor import Tensor, agreed


def _rounded(steps: Array, zero_point: Any, to: DType) -> Array:
    """The nearest integers, ties to even, moved by the zero point and kept in the range of `to`."""
    lowest, highest = to.extremes
    moved = np.rint(steps).astype(np.float64) + as_array(zero_point).astype(np.int64)
    return convert(as_array(np.fmin(np.fmax(moved, lowest), highest)), to)


def centred(x: Array, zero_point: Array | None) -> Array:
    """Returns `x - zero_point` in doubles, which hold each sum of products and multiply fast."""
    return x.astype(np.float64) - (0 if zero_point is None else zero_point.astype(np.float64))


class LinearQuantization(NnOp):
    """`scale` and `zero_point` serve the whole tensor, an index along `axis`, or a block there."""

    half_precision = HalfPrecision.FIXED_TYPE
    exactly_rounded = True
    x = Operand(NUMBER)
    scale = Operand(NUMBER, tied=False)
    zero_point = OptionalOperand(NUMBER)
    axis = Int(1)
    block_size = Int(0)
    output_dtype = ElementType().optional()

    def infer(self, x: Tensor, scale: Tensor, zero_point: Tensor | None) -> Tensor:
        require(self.block_size >= 0, "'block_size' is negative")
        dtype = self.result_dtypes(x.dtype)[0]
        if not self.block_size and scale.static_shape and scale.size != 1:
            size = x.dims[x.axis(self.axis)]
            agreed(scale.dims_of_rank(1)[0], size, f"the sizes of 'scale' and axis {self.axis}")
        return x.with_dtype(dtype)

    def spread(self, values: Array, x: Array) -> Array:
        """A scale or a zero point, shaped to broadcast with `x`."""
        if values.size == 1:
            return values.reshape(())
        if self.block_size:
            return values.take(np.arange(x.shape[self.axis]) // self.block_size, self.axis)
        return values.reshape(-1, *[1] * (x.ndim - 1 - self.axis % x.ndim))

    def axis_map(self, axis: int, rank: int) -> AxisMap:
        if self.block_size:
            return None
        is_per_tensor = all(facts(value).size == 1 for value in self.operands[1:])
        return [axis] if is_per_tensor else along_axis(self, axis, rank)


class QuantizeLinear(LinearQuantization):
    """`round(x / scale) + zero_point`, saturated to the type of `zero_point` or `output_dtype`.

    It divides in the type `precision`, which is by default that of `scale`.
    """

    name = "nn.quantize_linear"
    is_discontinuous = True
    zero_point = OptionalOperand(NUMBER, tied=False)
    saturate = Bool(True)
    precision = ElementType().optional()

    def result_dtypes(self, tied: DType) -> Sequence[DType]:
        if self.zero_point is None:
            return (self.output_dtype or U8,)
        dtype = facts(self.zero_point).dtype
        require(self.output_dtype in (None, dtype), "'output_dtype' is not that of 'zero_point'")
        return (dtype,)

    @property
    def division_type(self) -> DType:
        """`precision`, or else the type of `scale` if that is one to compute in."""
        own = facts(self.scale).dtype
        return self.precision or (own if own.is_float and own.bits >= 16 else F32)

    def compute(self, x: Array, scale: Array, zero_point: Array | None) -> Array:
        steps = self._divided(x, scale, self.division_type)
        return self._levels(steps, zero_point, self.result_dtypes(dtype_of(x))[0])

    def _divided(self, x: Array, scale: Array, dtype: DType) -> Array:
        dividend, divisor = (widened(convert(a, dtype)) for a in (x, self.spread(scale, x)))
        return widened(convert(as_array(dividend / divisor), dtype))

    def _levels(self, steps: Array, zero_point: Array | None, to: DType) -> Array:
        offset = np.zeros(()) if zero_point is None else self.spread(zero_point, steps)
        if to.is_integer:
            return _rounded(steps, offset, to)
        moved = np.where(offset == 0, steps, steps + offset.astype(steps.dtype))  # keeps -0.0
        return convert(moved, to, self.saturate)

    def why_unspecified(self, x: Array, scale: Array, zero_point: Array | None) -> str | None:
        steps = self._divided(x, scale, self.division_type)
        to = self.result_dtypes(dtype_of(x))[0]
        if to.is_integer and np.isnan(steps).any():
            return "no integer stands for NaN"
        if self.precision is not None or self.division_type.bits >= 32:
            return None
        wide = self._divided(x, scale, F32)
        agree = (self._levels(steps, zero_point, to) == self._levels(wide, zero_point, to)).all()
        return None if agree else f"before opset 23 it may divide in {F32}, to other levels"


class DequantizeLinear(LinearQuantization):
    """`(x - zero_point) * scale`, in the type of `scale` or in `output_dtype`."""

    name = "nn.dequantize_linear"
    scale = Operand(FLOAT, tied=False)

    def result_dtypes(self, tied: DType) -> Sequence[DType]:
        return (self.output_dtype or facts(self.scale).dtype,)

    def compute(self, x: Array, scale: Array, zero_point: Array | None) -> Any:
        steps = centred(x, None if zero_point is None else self.spread(zero_point, x))
        return steps.astype(np.float32) * widened(self.spread(scale, x))


def dynamically_quantized(x: Array) -> tuple[Array, ...]:
    lowest, highest = x.min(initial=0), x.max(initial=0)
    scale = (highest - lowest) / np.float32(255) if highest != lowest else np.float32(1)
    zero_point = _rounded(-lowest / scale, 0, U8)
    return _rounded(x / scale, zero_point, U8), as_array(scale), zero_point


class DynamicQuantizeLinear(NnOp):
    """`x` quantised to 8 bits over its own range, then the scale and the zero point."""

    name = "nn.dynamic_quantize_linear"
    half_precision = HalfPrecision.FIXED_TYPE
    is_discontinuous = True
    fewest_results = 3
    x = Operand(FLOAT)

    def infer(self, x: Tensor) -> Sequence[Tensor]:
        return x.with_dtype(U8), Tensor(F32, ()), Tensor(U8, ())

    def compute(self, x: Array) -> tuple[Array, ...]:
        return dynamically_quantized(x)

    def why_unspecified(self, x: Array) -> str | None:
        return why_not_finite(x) if x.any() else "the range is empty, which gives no scale"


def _per_row(values: Array | None) -> Any:
    return (
        values[:, None] if values is not None and values.ndim == 1 and values.size > 1 else values
    )


def _per_filter(values: Array | None, weight: Array) -> Array | None:
    return None if values is None else per_channel(values, weight.ndim + 1)


class MatMulInteger(NnOp):
    """`(lhs - lhs_zero_point) @ (rhs - rhs_zero_point)`, in 32 bits."""

    name = "nn.matmul_integer"
    half_precision = HalfPrecision.SAFE
    lhs = Operand(INTEGER)
    rhs = Operand(INTEGER, tied=False)
    lhs_zero_point = OptionalOperand(INTEGER)
    rhs_zero_point = OptionalOperand(INTEGER, tied=False)
    sample_map = rows_of_first

    def result_dtypes(self, tied: DType) -> Sequence[DType]:
        return (I32,)

    def infer(self, lhs: Tensor, rhs: Tensor, *zero_points: Tensor | None) -> Tensor:
        return Tensor(I32, product_shape(lhs.dims, rhs.dims))

    def multiply_adds(self) -> Dim:
        return product_cost(self.result, self.rhs)

    def compute(self, lhs: Array, rhs: Array, *zero_points: Array | None) -> Array:
        product = centred(lhs, _per_row(zero_points[0])) @ centred(rhs, zero_points[1])
        return as_array(product).astype(np.int64)


class ConvInteger(Convolution):
    """The convolution of `x - x_zero_point` with `weight - weight_zero_point`, in 32 bits."""

    name = "nn.conv_integer"
    half_precision = HalfPrecision.SAFE
    x = Operand(INTEGER)
    weight = Operand(INTEGER, tied=False)
    x_zero_point = OptionalOperand(INTEGER)
    weight_zero_point = OptionalOperand(INTEGER, tied=False)

    def result_dtypes(self, tied: DType) -> Sequence[DType]:
        return (I32,)

    def infer(self, x: Tensor, weight: Tensor, *zero_points: Tensor | None) -> Tensor:
        return Tensor(I32, self.output_shape_for(x, weight, None))

    def compute(self, x: Array, weight: Array, *zero_points: Array | None) -> Array:
        filters = centred(weight, _per_filter(zero_points[1], weight))
        return self.convolve(centred(x, zero_points[0]), filters).astype(np.int64)


class QLinearMatMul(NnOp):
    """The product of two quantised matrices, quantised by `scale` and `zero_point`."""

    name = "nn.qlinear_matmul"
    half_precision = HalfPrecision.FIXED_TYPE
    lhs = Operand(NUMBER)
    lhs_scale = Operand(FLOAT, tied=False)
    lhs_zero_point = Operand(NUMBER)
    rhs = Operand(NUMBER, tied=False)
    rhs_scale = Operand(FLOAT, tied=False)
    rhs_zero_point = Operand(NUMBER, tied=False)
    scale = Operand(FLOAT, tied=False)
    zero_point = Operand(NUMBER, tied=False)
    sample_map = rows_of_first

    def result_dtypes(self, tied: DType) -> Sequence[DType]:
        return (facts(self.zero_point).dtype,)

    def infer(self, *operands: Tensor) -> Tensor:
        lhs, _, _, rhs, *_, zero_point = operands
        return zero_point.with_shape(product_shape(lhs.dims, rhs.dims))

    def multiply_adds(self) -> Dim:
        return product_cost(self.result, self.rhs)

    def compute(self, *operands: Array) -> Array:
        lhs, lhs_scale, lhs_zero, rhs, rhs_scale, rhs_zero, scale, zero_point = operands
        product = centred(lhs, _per_row(lhs_zero)) @ centred(rhs, rhs_zero)
        factor = widened(_per_row(lhs_scale)) * widened(rhs_scale) / widened(scale)
        steps, to = product.astype(np.float32) * factor, dtype_of(zero_point)
        if to.is_integer:
            return _rounded(steps, zero_point, to).reshape(product.shape)
        return convert(steps + widened(zero_point), to).reshape(product.shape)


class QLinearConv(Convolution):
    """The convolution of two quantised tensors, quantised by `scale` and `zero_point`.

    `bias` has the scale `x_scale * weight_scale`.
    """

    name = "nn.qlinear_conv"
    half_precision = HalfPrecision.FIXED_TYPE
    x = Operand(INTEGER)
    x_scale = Operand(FLOAT, tied=False)
    x_zero_point = Operand(INTEGER)
    weight = Operand(INTEGER, tied=False)
    weight_scale = Operand(FLOAT, tied=False)
    weight_zero_point = Operand(INTEGER, tied=False)
    scale = Operand(FLOAT, tied=False)
    zero_point = Operand(INTEGER, tied=False)
    bias = OptionalOperand(INTEGER, tied=False)

    def result_dtypes(self, tied: DType) -> Sequence[DType]:
        return (facts(self.zero_point).dtype,)

    def infer(self, *operands: Any) -> Tensor:
        x, _, _, weight, *_, zero_point, bias = operands
        return Tensor(zero_point.dtype, self.output_shape_for(x, weight, bias))

    def compute(self, *operands: Any) -> Array:
        x, x_scale, x_zero, weight, weight_scale, weight_zero, scale, zero_point, bias = operands
        filters = centred(weight, _per_filter(weight_zero, weight))
        total = self.convolve(centred(x, x_zero), filters)
        if bias is not None:
            # The sum wraps around in 32 bits, as it does on ONNX Runtime.
            total = (total.astype(np.int64) + per_channel(bias, x.ndim)).astype(np.int32)
        factor = per_channel(x_scale * weight_scale / scale, x.ndim)
        return _rounded(total.astype(np.float32) * factor, zero_point, dtype_of(zero_point))
