"""Matrix products."""

import numpy as np
from xdsl.ir import SSAValue

from planish.dialects import dims
from planish.dialects.arrays import as_array, dispatched
from planish.dialects.axis_maps import AxisMap, aligned
from planish.dialects.dims import Dim, Shape
from planish.dialects.dtypes import NUMBER, Array, dtype_of, widened
from planish.dialects.errors import require
from planish.dialects.fields import Bool, Float, Operand, OptionalOperand
from planish.dialects.half_precision import HalfPrecision
from planish.dialects.inference import facts
from planish.dialects.interfaces import UNBOUNDED, Interval, Ranges, corners, times
from planish.dialects.op import NnOp
from planish.dialects.tensor import (
    Tensor,
    agreed,
    broadcast_shapes,
    require_broadcasts_to,
    unknown_shape,
)


def product_shape(lhs: Shape, rhs: Shape) -> Shape:
    """The shape of NumPy's `lhs @ rhs`."""
    require(lhs and rhs, "operands must have at least one axis")
    agreed(lhs[-1], rhs[-2:][0], "inner sizes")
    columns = rhs[-1:] if len(rhs) > 1 else ()
    return (*broadcast_shapes(lhs[:-2], rhs[:-2]), *lhs[-2:-1], *columns)


def product_cost(result: SSAValue, rhs: SSAValue, *, trans_b: bool = False) -> Dim:
    """One multiply-add for each element of the result and each step along the inner axis."""
    inner = facts(rhs).dims[-2:][-1 if trans_b else 0]
    return dims.product((*facts(result).dims, inner))


class BatchedProduct(NnOp):
    """`factor * lhs @ rhs`, once the axes of each are permuted."""

    lhs = Operand(NUMBER)
    rhs = Operand(NUMBER)

    @property
    def factor(self) -> float:
        return 1.0

    def permutations(self, lhs_rank: int, rhs_rank: int) -> tuple[list[int], list[int]]:
        return list(range(lhs_rank)), list(range(rhs_rank))

    def multiply_adds(self) -> Dim:
        lhs = facts(self.lhs)
        order, _ = self.permutations(lhs.rank, facts(self.rhs).rank)
        return facts(self.result).size * lhs.dims[order[-1]]

    def axis_map(self, axis: int, rank: int) -> AxisMap:
        left, right = self.permutations(facts(self.lhs).rank, facts(self.rhs).rank)
        if len(left) < 2 or len(right) < 2:
            return [left[axis], None] if len(right) == 1 else None
        if axis >= rank - 2:
            return [left[-2], None] if axis == rank - 2 else [None, right[-1]]
        batches = zip(aligned(self.operands, axis, rank), (left, right), strict=True)
        return [None if index is None else order[index] for index, order in batches]


class MatMul(BatchedProduct):
    """NumPy's `lhs @ rhs`."""

    name = "nn.matmul"
    half_precision = HalfPrecision.LAYER | HalfPrecision.KEEPS_MAGNITUDE

    def infer(self, lhs: Tensor, rhs: Tensor) -> Tensor:
        return lhs.with_shape(product_shape(lhs.dims, rhs.dims))

    def compute(self, lhs: Array, rhs: Array) -> Array:
        if lhs.ndim > 2 and rhs.ndim == 2 and lhs.size:  # NumPy would pack `rhs` for each matrix
            rows = self.compute(lhs.reshape(-1, lhs.shape[-1]), rhs)
            return rows.reshape(*lhs.shape[:-1], rhs.shape[1])
        return as_array(blas_ready(lhs) @ blas_ready(rhs))

    def value_range(self, ranges: Ranges) -> Interval:
        if (lhs := ranges.of(self.lhs)) == UNBOUNDED:  # which spares reading the weights
            return UNBOUNDED
        shape = facts(self.lhs).shape
        count = ranges.longest(shape[-1]) if shape else ranges.open_size
        return corners(times, corners(times, lhs, ranges.of(self.rhs)), (0, count))


@dispatched
def blas_ready(x: Array) -> Array:
    """Weights mapped from a file may be unaligned, which sends NumPy down a far slower path."""
    return np.require(widened(x), requirements="A")


class Gemm(NnOp):
    """`alpha * lhs @ rhs + beta * bias` on matrices, either of which may be transposed first."""

    name = "nn.gemm"
    half_precision = HalfPrecision.LAYER | HalfPrecision.KEEPS_MAGNITUDE
    lhs = Operand(NUMBER)
    rhs = Operand(NUMBER)
    bias = OptionalOperand(NUMBER)
    alpha = Float(1.0)
    beta = Float(1.0)
    trans_a = Bool(False)
    trans_b = Bool(False)

    def infer(self, lhs: Tensor, rhs: Tensor, bias: Tensor | None) -> Tensor:
        a, b = (unknown_shape(2) if t.shape is None else t.shape for t in (lhs, rhs))
        require(len(a) == len(b) == 2, "'lhs' and 'rhs' must have rank 2")
        shape = product_shape(a[::-1] if self.trans_a else a, b[::-1] if self.trans_b else b)
        require_broadcasts_to(bias, shape)
        return lhs.with_shape(shape)

    def multiply_adds(self) -> Dim:
        return product_cost(self.result, self.rhs, trans_b=self.trans_b)

    def compute(self, lhs: Array, rhs: Array, bias: Array | None) -> Array:
        a, b = blas_ready(lhs), blas_ready(rhs)
        product = (a.T if self.trans_a else a) @ (b.T if self.trans_b else b)
        result = product if self.alpha == 1 else self.alpha * product
        if bias is not None and self.beta != 0:
            result = result + (widened(bias) if self.beta == 1 else self.beta * widened(bias))
        return as_array(result)

    def why_unspecified(self, lhs: Array, rhs: Array, bias: Array | None) -> str | None:
        is_scaled = dtype_of(lhs).is_integer and (self.alpha != 1 or self.beta not in (0, 1))
        return "integers are scaled in floats of no given type" if is_scaled else None

    def axis_map(self, axis: int, rank: int) -> AxisMap:
        own = [int(self.trans_a), None] if axis == 0 else [None, int(not self.trans_b)]
        return [*own, *aligned([self.bias], axis, 2)]
