"""Matrix products."""

import math

import numpy as np
from xdsl.ir import SSAValue

from planish.conversion.nn_to_tosa.builders import moves
from planish.conversion.nn_to_tosa.builders.arithmetic import apply, cast, multiply, reduce
from planish.conversion.nn_to_tosa.builders.tensors import (
    BYTES,
    FLOATS,
    dtype_of,
    make,
    shape_of,
    zero_point,
)
from planish.conversion.nn_to_tosa.builders.views import TosaLayout, reshape, transpose, with_rank
from planish.conversion.nn_to_tosa.integer.ops import IntegerMatMul
from planish.conversion.nn_to_tosa.lowerings.base import TosaLowering
from planish.conversion.nn_to_tosa.lowerings.convolution import convolve
from planish.dialects import nn
from planish.dialects.dtypes import F32, I32
from planish.dialects.inference import facts

_LARGEST_OUTER_PRODUCT = 1 << 24


def _matrices(lhs: SSAValue, rhs: SSAValue) -> tuple[SSAValue, SSAValue]:
    """A vector becomes one row, or one column."""
    lhs = with_rank(lhs, max(len(shape_of(lhs)), 2))
    return lhs, reshape(rhs, (*shape_of(rhs), 1)) if len(shape_of(rhs)) == 1 else rhs


def _product(
    lhs: SSAValue, rhs: SSAValue, zeros: tuple[int, int] = (0, 0), bias: SSAValue | None = None
) -> SSAValue:
    """Builds a product in 32 bits. Only constant weights have a bias."""
    (*lhs_batch, rows, depth), (*rhs_batch, _, columns) = shape_of(lhs), shape_of(rhs)
    batch = np.broadcast_shapes(lhs_batch, rhs_batch)
    if math.prod(rhs_batch) == 1:
        flat = reshape(lhs, (math.prod(batch) * rows, depth)), reshape(rhs, (depth, columns))
        return reshape(_layer(*flat, zeros, bias), (*batch, rows, columns))
    stacks = (
        reshape(moves.broadcast(x, (*batch, *sizes)), (math.prod(batch), *sizes))
        for x, sizes in ((lhs, (rows, depth)), (rhs, (depth, columns)))
    )
    return reshape(_matmul(*stacks, zeros=zeros), (*batch, rows, columns))


def _matmul(lhs: SSAValue, rhs: SSAValue, *, zeros: tuple[int, int]) -> SSAValue:
    operands = [lhs, rhs, *map(zero_point, map(dtype_of, (lhs, rhs)), zeros)]
    shape = (*shape_of(lhs)[:2], shape_of(rhs)[2])
    return make("matmul", operands, F32 if dtype_of(lhs).is_float else I32, shape)


def _layer(
    x: SSAValue, weights: SSAValue, zeros: tuple[int, int], bias: SSAValue | None
) -> SSAValue:
    """Constant weights take the order in which `x` lies, as after a flattened convolution."""
    (rows, depth), columns = shape_of(x), shape_of(weights)[1]
    layout, is_constant = TosaLayout.of_view(x), facts(weights).weights is not None
    count = len(layout.factors[0])
    if not is_constant or max(layout.places(0)) >= count:
        layout, count = TosaLayout.plain(2), 1
    summed = [index - count for index in layout.order[count:]]
    inner = TosaLayout((layout.factors[1], (0,)), (*summed, len(layout.factors[1])))
    outer = TosaLayout((layout.factors[0], (0,)), (*layout.order[:count], count))
    stored, weights = layout.store(x), reshape(inner.store(weights), (depth, columns))
    if is_constant and dtype_of(x) in BYTES:  # an NPU streams and compresses a filter's weights
        filters = reshape(transpose(weights, (1, 0)), (columns, 1, 1, depth))
        image = reshape(stored, (1, 1, rows, depth))
        y = convolve("conv2d", image, filters, bias, zeros, (1, 1, rows, columns))
    else:
        y = _matmul(reshape(stored, (1, rows, depth)), with_rank(weights, 3), zeros=zeros)
    return outer.restore(reshape(y, (*shape_of(stored)[:count], columns)))


class TosaMatMul(TosaLowering):
    dtypes = FLOATS | {I32}
    roots = (nn.MatMul,)

    @classmethod
    def why_unsupported(cls, op: nn.MatMul) -> str | None:
        work = math.prod(shape_of(op.result)) * shape_of(op.lhs)[-1]
        is_small = dtype_of(op.lhs).is_float or work <= _LARGEST_OUTER_PRODUCT
        return None if is_small else "TOSA has no product of 32-bit integers"

    def lower(self, op: nn.MatMul) -> SSAValue:
        lhs, rhs = _matrices(op.lhs, op.rhs)
        if dtype_of(lhs).is_float:
            product = cast(_product(lhs, rhs), dtype_of(lhs))
        else:
            rank = max(len(shape_of(lhs)), len(shape_of(rhs)))
            lhs = reshape(lhs, (*shape_of(lhs), 1))
            rhs = reshape(rhs, (*shape_of(rhs)[:-2], 1, *shape_of(rhs)[-2:]))
            product = reduce("reduce_sum", multiply(lhs, rhs), [rank - 1])
        return reshape(product, shape_of(op.result))


class TosaIntegerMatMul(TosaLowering):
    dtypes = BYTES
    roots = (nn.MatMulInteger,)

    @classmethod
    def why_unsupported(cls, op: nn.MatMulInteger) -> str | None:
        return None if dtype_of(op.rhs) in BYTES else f"it has {dtype_of(op.rhs)} elements"

    def lower(self, op: nn.MatMulInteger) -> SSAValue:
        """TOSA's zero points are single constants. Any other is taken off the sums."""
        lhs, rhs = _matrices(op.lhs, op.rhs)
        given = op.lhs_zero_point, op.rhs_zero_point
        left, right = (0 if zero is None else facts(zero).item for zero in given)
        bias = op.bias if isinstance(op, IntegerMatMul) else None
        sums, depth = _product(lhs, rhs, (left or 0, right or 0), bias), shape_of(lhs)[-1]
        if left is None and (zero := given[0]):
            zero = reshape(zero, (*shape_of(zero), 1)) if facts(zero).rank == 1 else zero
            columns = _total(rhs, -2, right or 0)
            sums = apply("sub", sums, multiply(offsets := cast(zero, I32), columns))
        if right is None and (zero := given[1]):
            rows = _total(lhs, -1, left or 0)
            rows = apply("sub", rows, multiply(offsets, depth)) if left is None else rows
            sums = apply("sub", sums, multiply(rows, cast(zero, I32)))
        return reshape(sums, shape_of(op.result))


def _total(x: SSAValue, axis: int, zero: int) -> SSAValue:
    total = reduce("reduce_sum", cast(x, I32), [facts(x).axis(axis)])
    return apply("sub", total, zero * shape_of(x)[axis]) if zero else total


RULES = (TosaMatMul, TosaIntegerMatMul)
