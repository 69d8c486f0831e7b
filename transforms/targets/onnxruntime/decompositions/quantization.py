"""Ops on quantised weights. The weights stay as narrow as they were."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from xdsl.ir import SSAValue

from planish.analysis.constants import is_constant
from planish.dialects import nn
from planish.dialects.dtypes import BY_NAME, F32, I32, U8, Array, DType
from planish.dialects.op import NnOp
from planish.dialects.ops.microsoft.quantization import unpack_bits
from planish.support.option_names import option
from planish.transforms.decompositions.base import Decomposition
from planish.transforms.rewrite.rule import EXACT, ROUNDING, Declined, Outcome
from planish.transforms.targets.onnxruntime.decompositions.layers import with_bias
from planish.transforms.toolkit.build import Value, cast, sliced, static_size, tensor
from planish.transforms.toolkit.constants import derived
from planish.transforms.toolkit.reshape import reshaped


def _first(x: Value, axis: int, count: int) -> Value:
    return x if static_size(x, axis) == count else sliced(x, axis, 0, count)


def _with_last_axes(x: Value, replaced: int, *sizes: int) -> Value:
    return reshaped(x, (*tensor(x).dims[:-replaced], *sizes))


def _unpacked(packed: Value, bits: int) -> Value:
    """Unpacks the last axis to a byte a number. Unlike a mask, two shifts need no opset 18."""
    if bits == 8:
        return packed
    count, shifts = static_size(packed, -1), np.arange(8 - bits, -1, -bits)
    at_top = nn.BitShift(nn.Unsqueeze(packed, [-1]), shifts, direction="LEFT")
    numbers = nn.BitShift(at_top, 8 - bits, direction="RIGHT")
    return _with_last_axes(numbers, 2, count * len(shifts))


class Unpacking(Decomposition):
    def unfolded(self, op: NnOp, *following: NnOp) -> NnOp:
        """Keeps `op` and its users from becoming larger constants, if the target has such ops."""
        if not any(map(self.check, (op, *following))):
            op.pin()
        return op

    def widened(self, numbers: Value, to: DType) -> Value:
        return numbers if tensor(numbers).dtype is to else self.unfolded(nn.Cast(numbers, to=to))

    def by_column(
        self, op: nn.MatMulNBits, packed: SSAValue, count: int, dtype: DType | None
    ) -> Value:
        """The first `count` numbers of each row, as a column: in `dtype`, or else in bytes."""
        rows, bits = op.out_features, op.bits
        if dtype is None:
            table = nn.Reshape(packed, [rows, -1])
            shifts = [nn.BitShift(table, 1, direction="LEFT")] if bits < 8 else []
            self.unfolded(table, nn.Cast(table, to=tensor(op).dtype), *shifts)
            return nn.Transpose(_first(_unpacked(table, bits), 1, count), perm=(1, 0))

        def columns(data: Array) -> Array:
            numbers = unpack_bits(data.reshape(rows, -1), bits)[:, :count].T
            if dtype.kind != "i":
                return numbers
            return (numbers - np.uint8(1 << bits - 1)).view(np.int8)

        return derived(columns, packed, shape=(count, rows), dtype=dtype)

    def own_type(self, op: nn.MatMulNBits, reader: Callable[[Value], NnOp]) -> DType | None:
        """The type to store the weights in anew, if that saves unpacking them and costs no bytes.

        Without zero points it is signed, so that it needs none. `reader` builds its user.
        """
        is_alone = all(use.operation is op for use in op.weight.uses)
        zeros = op.zero_points
        if not (is_alone and is_constant(op.weight) and (zeros is None or is_constant(zeros))):
            return None
        dtype = BY_NAME[f"{'int' if zeros is None else 'uint'}{op.bits}"]
        return None if self.check(reader(nn.constant([[0]], dtype))) else dtype


def _per_block(op: nn.MatMulNBits, floats: SSAValue) -> Value:
    return nn.Transpose(reshaped(floats, (op.out_features, op.blocks)), perm=(1, 0))


class MatmulNbitsToDequantize(Unpacking):
    """matmul_nbits(x, w) -> x @ dequantize(w), which the runtime fuses again at accuracy level 4

    That level rounds `x` to 8 bits. For a node at another level, this rule must be enabled by name.
    """

    numerics = ROUNDING
    roots = (nn.MatMulNBits,)

    def decompose(self, op: nn.MatMulNBits) -> Outcome:
        if not op.rounds_to_8_bits and self.name not in self.options.enable:
            hint = f"allow that with {option('enable', self.name)}"
            return Declined(f"once fused again it would round more; {hint}")
        if op.zero_points is not None and tensor(op.zero_points).dtype.is_float:
            return Declined("its zero points are floats")
        one, scales = nn.constant(1, tensor(op).dtype), _per_block(op, op.scales)
        dtype = self.own_type(op, lambda levels: nn.DequantizeLinear(levels, one))
        zeros: Value | None = None
        if op.zero_points is not None:
            zeros = self.by_column(op, op.zero_points, op.blocks, dtype)
        elif dtype is None:
            zeros = nn.Broadcast(nn.constant(1 << op.bits - 1, U8), tensor(scales).static_shape)
        levels = self.by_column(op, op.weight, op.in_features, dtype)
        weight = nn.DequantizeLinear(levels, scales, zeros, axis=0, block_size=op.block_size)
        if illegal := self.check(weight):
            return Declined(illegal.message)
        return with_bias(nn.MatMul(op.x, self.unfolded(weight)), op.bias)


class MatmulNbitsToArithmetic(Unpacking):
    """matmul_nbits(x, w) -> x @ ((cast(w) - zero_points) * scales), block by block"""

    numerics = ROUNDING
    roots = (nn.MatMulNBits,)
    penalty = 10  # a runtime widens these weights when it loads them

    def decompose(self, op: nn.MatMulNBits) -> Outcome:
        to = tensor(op).dtype
        dtype = self.own_type(op, partial(nn.Cast, to=to))
        rows, columns = op.blocks * op.block_size, op.out_features
        levels = self.by_column(op, op.weight, rows, dtype)
        steps = self.widened(reshaped(levels, (op.blocks, op.block_size, columns)), to)
        if op.zero_points is not None:
            if tensor(op.zero_points).dtype.is_float:
                zeros = _per_block(op, op.zero_points)
            else:
                zeros = self.by_column(op, op.zero_points, op.blocks, dtype)
            steps = nn.Subtract(steps, self.widened(reshaped(zeros, (op.blocks, 1, columns)), to))
        elif dtype is None:
            steps = nn.Subtract(steps, 1 << op.bits - 1)
        scales = reshaped(_per_block(op, op.scales), (op.blocks, 1, columns))
        weight = _first(reshaped(nn.Multiply(steps, scales), (rows, columns)), 0, op.in_features)
        return with_bias(nn.MatMul(op.x, weight), op.bias)


def _packed(numbers: SSAValue) -> SSAValue:
    """Packs 4-bit constants in bytes, as Gather takes no narrower type. Signed ones gain 8."""
    *leading, count = tensor(numbers).static_shape or ()
    offset = 8 if tensor(numbers).dtype.kind == "i" else 0

    def pairs(data: Array) -> Array:
        levels = (data.astype(np.int8) + offset).view(np.uint8)
        levels = np.pad(levels, [*[(0, 0)] * len(leading), (0, count % 2)])
        return np.asarray(levels[..., ::2] | levels[..., 1::2] << 4)

    return derived(pairs, numbers, shape=(*leading, (count + 1) // 2), dtype=U8)


class CastFromPackedBytes(Unpacking):
    """cast(weights) -> cast(unpack(bytes)), for 4-bit integers, which then stay as narrow"""

    numerics = EXACT
    roots = (nn.Cast,)

    def decompose(self, op: nn.Cast) -> Outcome:
        dtype, shape = tensor(op.x).dtype, tensor(op.x).static_shape
        if not dtype.is_integer or dtype.bits != 4 or not is_constant(op.x) or not shape:
            return None
        packed = _packed(derived(np.ravel, op.x, shape=(math.prod(shape),)))
        column = nn.Unsqueeze(packed, [1])
        # An opset with 4-bit types has masks too, and some runtimes saturate a left shift.
        shifted = nn.BitShift(column, [0, 4], direction="RIGHT")
        self.unfolded(column, shifted, pairs := nn.BitwiseAnd(shifted, 15))
        flat = _first(nn.Reshape(pairs, [-1]), 0, math.prod(shape))
        numbers: Value = nn.Reshape(flat, list(shape))
        if dtype.kind == "i":
            numbers = nn.Subtract(cast(numbers, op.to if op.to is F32 else I32), 8)
        return cast(numbers, op.to)


class CastByDequantizing(Decomposition):
    """cast(x) -> cast(dequantize(x, 1)), for 4-bit integers"""

    numerics = EXACT
    roots = (nn.Cast,)
    penalty = 20  # a runtime computes it on each run, also for a constant

    def decompose(self, op: nn.Cast) -> Outcome:
        if not tensor(op.x).dtype.is_integer or tensor(op.x).dtype.bits != 4:
            return None
        floats = nn.DequantizeLinear(op.x, nn.constant(1, F32))
        # A negative float has no unsigned integer, but a negative integer wraps around.
        return cast(cast(floats, I32) if op.to.kind == "u" else floats, op.to)


class GatherBlockQuantizedToGather(Unpacking):
    """gather_block_quantized(table, i) -> (unpack(table[i]) - zero_points[i]) * scales[i]"""

    numerics = ROUNDING
    roots = (nn.GatherBlockQuantized,)

    def decompose(self, op: nn.GatherBlockQuantized) -> Outcome:
        table = tensor(op.table)
        axis, blocked = table.axis(op.gather_axis), table.axis(op.quantize_axis)
        length = static_size(op.table, axis)
        index = nn.Clip(op.index, -length, length - 1)
        numbers = filter(None, (op.table, op.zero_points))
        if axis < blocked == table.rank - 1 and (
            table.dtype is U8 or all(map(is_constant, numbers))
        ):
            found = self._gathered_first(op, index, axis)
        else:
            whole = nn.DequantizeLinear(
                op.table, op.scales, op.zero_points, axis=blocked, block_size=op.block_size
            )
            found = nn.Gather(self.unfolded(whole), index, axis=axis)
        is_inside = nn.Equal(index, op.index)
        shape = (*tensor(is_inside).dims, *[1] * (table.rank - 1 - axis))
        return nn.Where(reshaped(is_inside, shape), found, 0)

    def _gathered_first(self, op: nn.GatherBlockQuantized, index: Value, axis: int) -> Value:
        dtype, to = tensor(op.table).dtype, tensor(op).dtype
        width, blocks = static_size(op, -1), static_size(op.scales, -1)

        def rows(numbers: SSAValue, count: int) -> Value:
            packed = nn.Gather(numbers if dtype is U8 else _packed(numbers), index, axis=axis)
            return nn.Cast(_first(_unpacked(packed, op.bits), -1, count), to=to)

        def spread(per_block: Value) -> Value:
            if width % op.block_size:
                return nn.Gather(per_block, np.arange(width) // op.block_size, axis=-1)
            return nn.Unsqueeze(per_block, [-1])

        steps, is_even = rows(op.table, width), not width % op.block_size
        steps = _with_last_axes(steps, 1, blocks, op.block_size) if is_even else steps
        if op.zero_points is not None:
            steps = nn.Subtract(steps, spread(rows(op.zero_points, blocks)))
        elif dtype is U8 or dtype.kind == "i":
            steps = nn.Subtract(steps, 1 << op.bits - 1)
        result = nn.Multiply(steps, spread(nn.Gather(op.scales, index, axis=axis)))
        return _with_last_axes(result, 2, width) if is_even else result


class ScaledProductToMatmulInteger(Decomposition):
    """dynamic_quantize_matmul, matmul_integer_to_float -> cast(matmul_integer(a, b)) * scales"""

    numerics = ROUNDING
    roots = (nn.DynamicQuantizeMatMul, nn.MatMulIntegerToFloat)

    def decompose(self, op: nn.DynamicQuantizeMatMul | nn.MatMulIntegerToFloat) -> Outcome:
        zero_point: SSAValue | None
        lhs: SSAValue
        scale: SSAValue
        if isinstance(op, nn.DynamicQuantizeMatMul):
            lhs, scale, zero_point = nn.DynamicQuantizeLinear(op.lhs).results
        else:
            lhs, scale, zero_point = op.lhs, op.lhs_scale, op.lhs_zero_point
        product = nn.MatMulInteger(lhs, op.rhs, zero_point, op.rhs_zero_point)
        factor = nn.Multiply(cast(scale, F32), cast(op.rhs_scale, F32))
        result = nn.Multiply(cast(product, F32), factor)  # the sums overflow 16-bit floats
        return with_bias(cast(result, tensor(op).dtype), op.bias)
