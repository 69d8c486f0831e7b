"""ONNX Runtime's ops on quantised weights."""

from typing import Any

import numpy as np

from planish.dialects import dims
from planish.dialects.arrays import as_array
from planish.dialects.axis_maps import AxisMap, on_rows, rows_of_first
from planish.dialects.dims import Dim
from planish.dialects.dtypes import FLOAT, I8, INTEGER, NUMBER, U8, Array, dtype_of, widened
from planish.dialects.errors import require
from planish.dialects.fields import Int, Operand, OptionalOperand, indices, optional_indices
from planish.dialects.inference import facts
from planish.dialects.ops.microsoft.activation import biased
from planish.dialects.ops.products import product_cost, product_shape
from planish.dialects.ops.quantization import centred, dynamically_quantized
from planish.dialects.ops.vendor import VendorOp
from planish.dialects.tensor import Tensor, agreed


def unpack_bits(data: Array, bits: int) -> Array:
    """The numbers in each byte, lowest bits first, along the last axis."""
    numbers = data[..., None] >> np.arange(0, 8, bits, dtype=np.uint8)
    numbers &= np.uint8((1 << bits) - 1)
    return as_array(numbers.reshape(*data.shape[:-1], data.shape[-1] * 8 // bits))


def _pieces(size: Dim, each: int) -> Dim:
    return (size + each - 1) // each


class BlockQuantized(VendorOp):
    """Each `block_size` weights share a scale and a zero point. A byte holds `8 / bits` of them,
    lowest bits first. For bytes, the zero point is `2 ^ (bits - 1)` by default.
    """

    bits = Int(4)
    block_size = Int()

    def check_blocks(self) -> None:
        require(self.bits in (2, 4, 8), "'bits' must be 2, 4 or 8")
        is_power = self.block_size >= 16 and self.block_size.bit_count() == 1
        require(is_power, "'block_size' must be a power of 2, and at least 16")


class MatMulNBits(BlockQuantized):
    """`x @ ((weight - zero_points) * scales)^T + bias`.

    `weight` has a row of whole blocks for each of `out_features`, of which the first `in_features`
    weights count. Zero points are packed like the weights, or are floats. `groups` is not taken.
    With an `accuracy_level` above 1, a runtime may first round `x`: at 4, to 8 bits.
    """

    name = "nn.microsoft_matmul_nbits"
    x = Operand(FLOAT)
    weight = Operand(INTEGER, tied=False)
    scales = Operand(FLOAT)
    zero_points = OptionalOperand(NUMBER, tied=False)
    groups = optional_indices()
    bias = OptionalOperand(FLOAT)
    in_features = Int()
    out_features = Int()
    accuracy_level = Int(0)
    axis_map = on_rows

    @property
    def blocks(self) -> int:
        """The number of blocks in each row."""
        return -(-self.in_features // self.block_size)

    @property
    def rounds_to_8_bits(self) -> bool:
        return self.accuracy_level == 4

    def infer(self, x: Tensor, weight: Tensor, scales: Tensor, *optional: Tensor | None) -> Tensor:
        self.check_blocks()
        zero_points, groups, bias = optional
        rows, per_byte = self.out_features, 8 // self.bits
        require(rows >= 1 and self.in_features >= 1, "needs at least one feature")
        is_packed = zero_points is not None and not zero_points.dtype.is_float
        packed = filter(None, (weight, zero_points if is_packed else None))
        require(all(tensor.dtype is U8 for tensor in packed), f"packed operands must be {U8}")
        for name, tensor, size in (
            ("weight", weight, rows * self.blocks * self.block_size // per_byte),
            ("scales", scales, rows * self.blocks),
            ("zero_points", zero_points, rows * _pieces(self.blocks, per_byte if is_packed else 1)),
            ("bias", bias, rows),
        ):
            if tensor is not None and tensor.shape is not None:
                agreed(tensor.size, size, f"the given and the needed size of '{name}'")
        require(groups is None, "'groups' must be left out")
        return scales.with_shape(product_shape(x.dims, (self.in_features, rows)))

    def multiply_adds(self) -> Dim:
        return facts(self.result).size * self.in_features

    def compute(self, x: Array, weight: Array, scales: Array, *optional: Array | None) -> Array:
        zero_points, _, bias = optional
        rows, columns = self.out_features, self.in_features
        block = np.arange(columns) // self.block_size
        steps = unpack_bits(weight.reshape(rows, -1), self.bits)[:, :columns].astype(np.float32)
        if zero_points is None:
            steps -= 1 << self.bits - 1
        else:
            zeros = zero_points.reshape(rows, -1)
            steps -= (unpack_bits(zeros, self.bits) if dtype_of(zeros) is U8 else zeros)[:, block]
        return biased(widened(x) @ (steps * widened(scales).reshape(rows, -1)[:, block]).T, bias)

    @property
    def runtimes_differ(self) -> bool:
        return self.accuracy_level > 1


class GatherBlockQuantized(BlockQuantized):
    """The slices at `index` along `gather_axis` of `(table - zero_points) * scales`.

    The blocks lie along `quantize_axis`. `table` and `zero_points` hold 4-bit integers, whose zero
    point is 0 by default, or bytes. An index that is out of range gives zeros.
    """

    name = "nn.microsoft_gather_block_quantized"
    table = Operand(INTEGER, tied=False)
    index = indices()
    scales = Operand(FLOAT)
    zero_points = OptionalOperand(INTEGER, tied=False)
    block_size = Int(128)
    gather_axis = Int(0)
    quantize_axis = Int(1)

    def infer(
        self, table: Tensor, index: Tensor, scales: Tensor, zero_points: Tensor | None
    ) -> Tensor:
        self.check_blocks()
        gathered, blocked = table.axis(self.gather_axis), table.axis(self.quantize_axis)
        per_element = 8 // self.bits if table.dtype is U8 else 1
        if table.dtype is U8:
            require(gathered == 0 < blocked == table.rank - 1, "bytes must be gathered by row")
        else:
            require(table.dtype.bits == self.bits == 4, "'table' must hold bytes or 4-bit integers")
        require(
            not zero_points or zero_points.dtype is table.dtype, "needs zero points of its type"
        )
        shape = table.with_dim(blocked, table.dims[blocked] * per_element).dims
        blocks = _pieces(shape[blocked], self.block_size)
        for tensor, count in ((scales, blocks), (zero_points, _pieces(blocks, per_element))):
            given = tensor.dims_of_rank(table.rank) if tensor else ()
            for pair in zip(given, table.with_dim(blocked, count).dims, strict=False):
                agreed(*pair, "the numbers of blocks and of their scales or zero points")
        return scales.with_shape((*shape[:gathered], *index.dims, *shape[gathered + 1 :]))

    def compute(
        self, table: Array, index: Array, scales: Array, zero_points: Array | None
    ) -> Array:
        axis, is_packed = self.gather_axis % table.ndim, dtype_of(table) is U8
        blocked, length = self.quantize_axis % table.ndim, table.shape[axis]
        is_inside = (-length <= index) & (index < length)
        rows = np.where(is_inside, index, 0).ravel() % length

        def numbers(data: Array) -> Array:
            return (unpack_bits(data, self.bits) if is_packed else data).astype(np.float32)

        steps = numbers(table.take(rows, axis))
        block = (rows if axis == blocked else np.arange(steps.shape[blocked])) // self.block_size

        def picked(data: Array) -> Array:
            return data if axis == blocked else data.take(rows, axis)

        if zero_points is not None:
            steps -= numbers(picked(zero_points)).take(block, blocked)
        elif is_packed:
            steps -= 1 << self.bits - 1
        result = steps * widened(picked(scales)).take(block, blocked)
        result[(slice(None),) * axis + (~is_inside.ravel(),)] = 0
        return result.reshape(*result.shape[:axis], *index.shape, *result.shape[axis + 1 :])

    def axis_map(self, axis: int, rank: int) -> AxisMap:
        return [None, axis] if self.gather_axis == 0 and axis < facts(self.index).rank else None


class ScaledIntegerProduct(VendorOp):
    """`rhs_scale` and `rhs_zero_point` hold one number, or one for each column."""

    runtimes_differ = True  # x86 without VNNI saturates the sums

    def product(self, lhs: Tensor, rhs: Tensor, *by_column: Tensor | None) -> dims.Shape:
        require(rhs.dtype in (I8, U8) and rhs.rank >= 2, "'rhs' must hold matrices of 8 bits")
        for tensor in filter(None, by_column):
            require(tensor.rank <= 1, f"{tensor} must be a number or a list")
            if dims.differ(tensor.size, 1):
                agreed(tensor.size, rhs.dims[-1], f"the size of {tensor} and the columns of 'rhs'")
        return product_shape(lhs.dims, rhs.dims)

    def multiply_adds(self) -> Dim:
        return product_cost(self.result, self.operands[1])

    def compute(self, *operands: Any, **_: Any) -> Array:
        lhs, rhs, lhs_scale, rhs_scale, lhs_zero, rhs_zero, bias = operands
        product = centred(lhs, lhs_zero) @ centred(rhs, rhs_zero)
        factor = widened(lhs_scale) * widened(rhs_scale)
        return biased(product.astype(np.float32) * factor, bias)


class DynamicQuantizeMatMul(ScaledIntegerProduct):
    """`lhs` in 8 bits over its own range, `@ (rhs - rhs_zero_point) * rhs_scale + bias`."""

    name = "nn.microsoft_dynamic_quantize_matmul"
    is_discontinuous = True
    lhs = Operand(FLOAT)
    rhs = Operand(INTEGER, tied=False)
    rhs_scale = Operand(FLOAT)
    rhs_zero_point = OptionalOperand(INTEGER, tied=False)
    bias = OptionalOperand(FLOAT)

    def infer(self, lhs: Tensor, rhs: Tensor, scale: Tensor, *others: Tensor | None) -> Tensor:
        return scale.with_shape(self.product(lhs, rhs, scale, *others))

    def compute(self, lhs: Array, rhs: Array, rhs_scale: Array, *others: Array | None) -> Array:
        levels, scale, zero_point = dynamically_quantized(lhs)
        return super().compute(levels, rhs, scale, rhs_scale, zero_point, *others)


class MatMulIntegerToFloat(ScaledIntegerProduct):
    """`(lhs - lhs_zero_point) * lhs_scale @ (rhs - rhs_zero_point) * rhs_scale + bias`."""

    name = "nn.microsoft_matmul_integer_to_float"
    lhs = Operand(INTEGER, tied=False)
    rhs = Operand(INTEGER, tied=False)
    lhs_scale = Operand(FLOAT)
    rhs_scale = Operand(FLOAT)
    lhs_zero_point = OptionalOperand(INTEGER, tied=False)
    rhs_zero_point = OptionalOperand(INTEGER, tied=False)
    bias = OptionalOperand(FLOAT)
    sample_map = rows_of_first

    def infer(self, *operands: Any) -> Tensor:
        lhs, rhs, lhs_scale, rhs_scale, lhs_zero, rhs_zero, bias = operands
        for tensor in filter(None, (lhs_scale, lhs_zero)):
            require(tensor.shape in ((), (1,)), "'lhs' must have one scale and one zero point")
        return Tensor(rhs_scale.dtype, self.product(lhs, rhs, rhs_scale, rhs_zero, bias))
