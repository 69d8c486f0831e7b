"""Lowers matrix products to `linalg.matmul` and `linalg.batch_matmul`."""

from functools import reduce

from xdsl.ir import SSAValue

from planish.conversion.nn_to_linalg import generics, panels, physical, sizes, values, views
from planish.conversion.nn_to_linalg.base import LinalgLowering
from planish.conversion.nn_to_linalg.scalars import Scalar, number, summed_in, wide
from planish.dialects import dims, nn
from planish.dialects.dims import Dim, Shape
from planish.dialects.inference import facts
from planish.dialects.ops.products import product_shape
from planish.dialects.tensor import agreed, broadcast_shapes
from planish.dialects.upstream import BatchMatmulOp, MatmulOp


def matmul(lhs: SSAValue, rhs: SSAValue) -> SSAValue:
    """Builds the product of two matrices, or of two stacks of them."""
    shape = (*sizes.shape(lhs)[:-1], sizes.shape(rhs)[-1])
    zeros = values.full(shape, number(0, summed_in(facts(lhs).dtype)))
    kind = MatmulOp if len(shape) == 2 else BatchMatmulOp
    return values.made_like(kind([lhs, rhs], [zeros], [zeros.type]), zeros)


class LowerMatMul(LinalgLowering):
    """With one matrix on the right, the batch joins the rows, and nothing is broadcast."""

    name = "lower-matmul"
    roots = (nn.MatMul,)

    def lower(self, op: nn.MatMul) -> SSAValue:
        dtype = facts(op.result).dtype
        lhs, rhs = (physical.converted(x, wide(dtype)) for x in op.operands)
        return generics.converted(product(lhs, rhs), dtype)


def product(lhs: SSAValue, rhs: SSAValue) -> SSAValue:
    """Builds the product that NumPy's `matmul` computes."""
    left, right = sizes.shape(lhs), sizes.shape(rhs)
    depth = agreed(left[-1], right[-2:][0], "inner sizes")
    if len(left) > 1 and panels.pay_for(rhs):
        return panels.multiply(values.with_shape(lhs, (*left[:-1], depth)), rhs)
    columns = right[-1] if len(right) > 1 else 1
    if sizes.count(right[:-2]) == 1:
        lhs = views.reshape(lhs, (*_rows(left[:-1]), depth))
        rhs = views.reshape(rhs, (depth, columns))
    else:
        batch, rows = broadcast_shapes(left[:-2], right[:-2]), left[-2] if left[:-1] else 1
        lhs = _stacked(lhs, batch, (rows, depth))
        rhs = _stacked(rhs, batch, (depth, columns))
    return views.reshape(matmul(lhs, rhs), product_shape(left, right))


def _rows(shape: Shape) -> Shape:
    """Merges the axes into one, or into two to keep dynamic sizes apart: parting them is costly."""
    dynamic = [axis for axis, size in enumerate(shape) if not isinstance(size, int)]
    if len(dynamic) < 2:
        return (sizes.count(shape),)
    return sizes.count(shape[: dynamic[-1]]), sizes.count(shape[dynamic[-1] :])


def _stacked(x: SSAValue, batch: Shape, matrix: Shape) -> SSAValue:
    shape = sizes.shape(x)
    if sizes.count(shape[:-2]) != sizes.count(batch):
        x = generics.broadcast(x, (*batch, *(1, *shape)[-2:]))
    return views.reshape(x, (sizes.count(batch), *matrix))


class LowerEinsum(LinalgLowering):
    """Lowers to one `linalg.generic`, with a loop for each label."""

    roots = (nn.Einsum,)

    def lower(self, op: nn.Einsum) -> SSAValue:
        terms, result = op.terms()
        *labels, kept = map(_labels, (*terms, result), (*op.values, op.result))
        lengths: dict[str, Dim] = dict.fromkeys(kept, 1)
        for x, own in zip(op.values, labels, strict=True):
            for label, size in zip(own, sizes.shape(x), strict=True):
                lengths[label] = dims.broadcast(lengths.get(label, 1), size)
        shapes = [tuple(lengths[label] for label in own) for own in (*labels, kept)]
        loops = list(lengths)
        maps = [generics.over(len(loops), list(map(loops.index, own))) for own in (*labels, kept)]
        dtype = facts(op.result).dtype

        def body(*elements: Scalar) -> Scalar:
            return elements[-1] + reduce(Scalar.__mul__, map(Scalar.widened, elements[:-1]))

        inputs = list(map(generics.broadcast, op.values, shapes))
        zeros = values.full(shapes[-1], number(0, wide(dtype)))
        return generics.converted(generics.generic(inputs, zeros, maps, body), dtype)


def _labels(term: str, x: SSAValue) -> list[str]:
    """Returns each axis's label. Those under `...` are numbered from the end, as they broadcast."""
    head, _, tail = term.partition("...")
    return [*head, *map(str, range(len(head + tail) - facts(x).rank, 0)), *tail]


RULES = (LowerMatMul, LowerEinsum)
