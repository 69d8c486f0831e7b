"""Quantised ops, as the arithmetic that defines them."""

import numpy as np
from xdsl.dialects.builtin import ModuleOp

from planish.dialects import model, nn
from planish.dialects.dtypes import BF16, F16, F32, F64, I32, U8, DType
from planish.transforms.decompositions.base import Decomposition
from planish.transforms.rewrite.rule import EXACT, Declined, Outcome
from planish.transforms.toolkit.build import Value, along, cast, static_size, tensor
from planish.transforms.toolkit.reshape import reshaped

_FIRST_WITH_PRECISION = 23


def division_type(op: nn.QuantizeLinear) -> DType:
    """Returns the type that `op` divides in. Older opsets name none, so runtimes take 32 bits."""
    module = op.get_toplevel_object()
    opsets = model.opsets(module) if isinstance(module, ModuleOp) else {}
    opset = opsets.get(model.STANDARD_DOMAIN)
    is_old = opset is not None and opset < _FIRST_WITH_PRECISION
    return F32 if is_old and op.division_type.bits < 32 and not op.precision else op.division_type


def _spread(op: nn.LinearQuantization, values: Value, dtype: DType = F32) -> Value:
    """Returns a scale or a zero point in `dtype`, shaped to broadcast with `x`."""
    values = cast(values, dtype)
    if tensor(values).size == 1:
        return reshaped(values, ())
    if op.block_size:
        blocks = np.arange(static_size(op.x, op.axis)) // op.block_size
        return nn.Gather(values, blocks, axis=op.axis)
    return along(values, tensor(op.x).axis(op.axis), tensor(op.x).rank)


def _saturated(x: Value, to: DType) -> Value:
    """Saturates `x` to an integer type. NaN, which no integer stands for, gives the lowest."""
    lowest, highest = to.extremes
    above = nn.Where(nn.Less(lowest, x), x, lowest)
    return nn.Cast(nn.Clip(above, None, highest), to=to)


class DequantizeToArithmetic(Decomposition):
    """dequantize(x) -> (x - zero_point) * scale"""

    numerics = EXACT
    roots = (nn.DequantizeLinear,)

    def decompose(self, op: nn.DequantizeLinear) -> Outcome:
        zero = (0,) if op.zero_point is None else tensor(op.zero_point).ints
        if tensor(op.x).dtype.bits > 16 and (zero is None or any(zero)):
            return Declined("a float does not hold the difference")
        x = cast(op.x, F32)
        steps = x if op.zero_point is None else nn.Subtract(x, _spread(op, op.zero_point))
        wide = F64 if tensor(op.scale).dtype is F64 else F32
        return cast(nn.Multiply(cast(steps, wide), _spread(op, op.scale, wide)), tensor(op).dtype)


class QuantizeToArithmetic(Decomposition):
    """quantize(x) -> cast(clip(round(x / scale) + zero_point))"""

    numerics = EXACT
    roots = (nn.QuantizeLinear,)

    def decompose(self, op: nn.QuantizeLinear) -> Outcome:
        to = tensor(op).dtype
        if not to.is_integer or (dtype := division_type(op)) not in (F16, BF16, F32):
            return None
        quotient = nn.Divide(cast(op.x, dtype), _spread(op, op.scale, dtype))
        steps = nn.Round(cast(quotient, F32))
        moved = steps if op.zero_point is None else nn.Add(steps, _spread(op, op.zero_point))
        return _saturated(moved, to)


class DynamicQuantizeToRange(Decomposition):
    """dynamic_quantize(x) -> quantize(x) over the range from min(x, 0) to max(x, 0)"""

    numerics = EXACT
    roots = (nn.DynamicQuantizeLinear,)

    def decompose(self, op: nn.DynamicQuantizeLinear) -> Outcome:
        lowest = nn.Minimum(nn.ReduceMin(op.x, keepdims=False), 0)
        width = nn.Subtract(nn.Maximum(nn.ReduceMax(op.x, keepdims=False), 0), lowest)
        scale = nn.Where(nn.Equal(width, 0), 1, nn.Divide(width, 255))
        zero_point = _saturated(nn.Round(nn.Divide(nn.Negate(lowest), scale)), U8)
        return [nn.QuantizeLinear(op.x, scale, zero_point), scale, zero_point]


class MatmulIntegerToMatmul(Decomposition):
    """matmul_integer(a, b) -> (a - zero_point) @ (b - zero_point), in 32 bits"""

    numerics = EXACT
    roots = (nn.MatMulInteger,)

    def decompose(self, op: nn.MatMulInteger) -> Outcome:
        lhs, rhs = cast(op.lhs, I32), cast(op.rhs, I32)
        if (zero := op.lhs_zero_point) is not None:
            is_per_row = tensor(zero).rank == 1 and tensor(zero).size != 1
            lhs = nn.Subtract(lhs, cast(along(zero, 0, 2) if is_per_row else zero, I32))
        if op.rhs_zero_point is not None:
            rhs = nn.Subtract(rhs, cast(op.rhs_zero_point, I32))
        return nn.MatMul(lhs, rhs)


def _requantized(sums: Value, factor: Value, zero_point: Value) -> Value:
    steps = nn.Round(nn.Multiply(cast(sums, F32), factor))
    moved = nn.Add(steps, _one_or_each(cast(zero_point, F32), 0, 1))
    return _saturated(moved, tensor(zero_point).dtype)


def _one_or_each(values: Value, axis: int, rank: int) -> Value:
    """Shapes a scale or a zero point as a scalar, or as a list along `axis`."""
    if tensor(values).size == 1:
        return reshaped(values, ())
    return along(values, axis, rank) if tensor(values).rank == 1 else values


class QlinearMatmulToInteger(Decomposition):
    """qlinear_matmul(a, b) -> matmul_integer(a, b), scaled and rounded"""

    numerics = EXACT
    roots = (nn.QLinearMatMul,)

    def decompose(self, op: nn.QLinearMatMul) -> Outcome:
        if not all(tensor(x).dtype.is_integer for x in (op.lhs, op.rhs, op)):
            return None
        sums = nn.MatMulInteger(op.lhs, op.rhs, op.lhs_zero_point, op.rhs_zero_point)
        rows = _one_or_each(cast(op.lhs_scale, F32), 0, 2)
        columns, scale = (_one_or_each(cast(x, F32), 0, 1) for x in (op.rhs_scale, op.scale))
        return _requantized(sums, nn.Divide(nn.Multiply(rows, columns), scale), op.zero_point)


class QlinearConvToInteger(Decomposition):
    """qlinear_conv(x, w) -> conv_integer(x, w) + bias, scaled and rounded"""

    numerics = EXACT
    roots = (nn.QLinearConv,)

    def decompose(self, op: nn.QLinearConv) -> Outcome:
        rank, given = tensor(op.x).rank, (op.x, op.weight, op.x_zero_point, op.weight_zero_point)
        sums: Value = nn.ConvInteger(*given, **op.field_values)
        sums = sums if op.bias is None else nn.Add(sums, along(op.bias, 1, rank))
        factor = nn.Divide(nn.Multiply(op.x_scale, op.weight_scale), op.scale)
        return _requantized(sums, _one_or_each(factor, 1, rank), op.zero_point)
