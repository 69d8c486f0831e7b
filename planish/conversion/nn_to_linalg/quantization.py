"""Lowers quantised ops so that their operands stay narrow.

Products take signed bytes, as linalg's named ops do, and the zero points are taken off the sums.
"""

from dataclasses import replace

import numpy as np
from xdsl.ir import SSAValue

from planish.conversion.nn_to_linalg import generics, physical, sizes, values, views
from planish.conversion.nn_to_linalg.base import LinalgLowering
from planish.conversion.nn_to_linalg.convolution import convolve
from planish.conversion.nn_to_linalg.products import product
from planish.conversion.nn_to_linalg.reduction import reduced
from planish.conversion.nn_to_linalg.scalars import Scalar, number
from planish.dialects import nn
from planish.dialects.dtypes import F32, I8, I16, I32, I64
from planish.dialects.inference import facts
from planish.dialects.weights import InMemory


def _signed(x: SSAValue, zero_point: SSAValue | None) -> tuple[SSAValue, SSAValue | None]:
    """Returns the same differences in signed bytes. The zero point is None where it is 0."""
    if facts(x).dtype is not I8:
        zero_point = zero_point or values.constant(InMemory(np.zeros((), np.uint8)))
        x, zero_point = _moved_down(x), _moved_down(zero_point)
    if zero_point is None or ((known := facts(zero_point).weights) and not known.array().any()):
        return x, None
    return x, views.reshape(zero_point, ()) if facts(zero_point).size == 1 else zero_point


def _moved_down(x: SSAValue) -> SSAValue:
    shape = facts(x).dims
    folded = values.changed_constant(x, shape, lambda a: np.asarray(a ^ 128).view(np.int8), I8)
    return folded or physical.elementwise(I8, lambda element: (element ^ 128).to(I8), x)


def _sums(x: SSAValue, axes: list[int]) -> SSAValue:
    return reduced(x, axes, number(0, I32), lambda element, total: total + element.to(I32))


def _less_product(total: SSAValue, zero_point: SSAValue, sums: SSAValue) -> SSAValue:
    def element(whole: Scalar, zero: Scalar, part: Scalar) -> Scalar:
        return whole - zero.to(I32) * part

    return physical.elementwise(I32, element, total, zero_point, sums)


class _OfBytes(LinalgLowering):
    @classmethod
    def why_unsupported(cls, op: nn.MatMulInteger | nn.ConvInteger) -> str | None:
        are_bytes = all(facts(value).dtype.bits == 8 for value in op.operands)
        return None if are_bytes else "its operands are not bytes"


class LowerMatMulInteger(_OfBytes):
    """(a - p) @ (b - q) = a @ b - p * column sums of b - q * row sums of (a - p)"""

    name = "lower-matmul-integer"
    roots = (nn.MatMulInteger,)

    def lower(self, op: nn.MatMulInteger) -> SSAValue:
        (lhs, p), (rhs, q) = _signed(op.lhs, op.lhs_zero_point), _signed(op.rhs, op.rhs_zero_point)
        left, right, total = sizes.shape(lhs), sizes.shape(rhs), product(lhs, rhs)
        are_matrices = min(len(left), len(right)) > 1
        if p is not None:
            p = views.reshape(p, (*sizes.shape(p), 1)) if are_matrices and facts(p).rank == 1 else p
            columns = _sums(rhs, [max(len(right) - 2, 0)])
            if are_matrices:
                columns = views.reshape(columns, (*right[:-2], 1, right[-1]))
            total = _less_product(total, p, columns)
        if q is not None:
            rows = _sums(lhs, [len(left) - 1])
            rows = views.reshape(rows, (*left[:-1], 1)) if are_matrices else rows
            if p is not None:
                depth = values.from_elements([sizes.index(left[-1]).to(I32)], ())
                rows = _less_product(rows, p, depth)
            total = _less_product(total, q, rows)
        return total


class LowerConvInteger(_OfBytes):
    """The padding is the input's zero point. Weights that have one of their own take 16 bits."""

    roots = (nn.ConvInteger,)

    def lower(self, op: nn.ConvInteger) -> SSAValue:
        x, zero = _signed(op.x, op.x_zero_point)
        weight, weight_zero = _signed(op.weight, op.weight_zero_point)
        filters, _, *kernel = sizes.shape(weight)
        if weight_zero is not None:
            each = views.reshape(weight_zero, (*sizes.shape(weight_zero), 1, *(1 for _ in kernel)))
            weight = generics.elementwise(
                I16, lambda a, b: a.to(I16) - b.to(I16), weight, each, shape=sizes.shape(weight)
            )
        axes = op.window_axes(sizes.shape(x)[2:], tuple(kernel))
        counts = tuple(op.output_sizes(axes))
        if zero is None:
            return convolve(x, weight, op.group, axes, counts)
        amounts = [(0, 0), (0, 0), *((axis.before, axis.after) for axis in axes)]
        x = physical.pad(x, amounts, values.only_element(zero))
        total = convolve(x, weight, op.group, [replace(a, before=0, after=0) for a in axes], counts)
        sums = _sums(weight, list(range(1, 2 + len(kernel))))
        return _less_product(total, zero, views.reshape(sums, (filters, *(1 for _ in kernel))))


class LowerDequantize(LinalgLowering):
    """Lowers to one `linalg.generic`, which back ends fuse. Blocks get an axis of their own."""

    roots = (nn.DequantizeLinear,)

    def lower(self, op: nn.DequantizeLinear) -> SSAValue:
        shape, block = sizes.shape(op.x), op.block_size
        x, parameters = op.x, list(op.operands[1:])
        if facts(op.scale).size == 1:
            parameters = [views.reshape(each, ()) for each in parameters]
        elif not block:
            ones = (1,) * (len(shape) - 1 - facts(x).axis(op.axis))
            parameters = [views.reshape(each, (*sizes.shape(each), *ones)) for each in parameters]
        elif isinstance(size := shape[axis := facts(x).axis(op.axis)], int) and size % block == 0:
            outer, inner = (*shape[:axis], size // block), shape[axis + 1 :]
            x = views.reshape(x, (*outer, block, *inner))
            parameters = [views.reshape(each, (*outer, 1, *inner)) for each in parameters]
        else:
            parameters = [_spread(each, x, axis, block) for each in parameters]
        exact = I64 if facts(x).dtype.is_integer and facts(x).dtype.bits > 16 else F32

        def element(level: Scalar, scale: Scalar, zero: Scalar | None = None) -> Scalar:
            steps = level if zero is None else level.to(exact) - zero.to(exact)
            return steps.to(F32) * scale.to(F32)

        dtype = facts(op.result).dtype
        return views.reshape(physical.elementwise(dtype, element, x, *parameters), shape)


def _spread(per_block: SSAValue, x: SSAValue, axis: int, block: int) -> SSAValue:
    shape = sizes.shape(x)
    return generics.reindexed(per_block, shape, lambda i, at: at / block if i == axis else at)


RULES = (LowerMatMulInteger, LowerConvInteger, LowerDequantize)
