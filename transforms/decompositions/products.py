"""Matrix products, and the ops that are products in disguise."""

import numpy as np

from planish.analysis.constants import is_constant, weights
from planish.analysis.origins import ancestors
from planish.dialects import dims, nn
from planish.dialects.op import NnOp
from planish.transforms.decompositions.base import Decomposition, Workaround
from planish.transforms.rewrite.rule import ROUNDING, Declined, Outcome
from planish.transforms.toolkit.build import Value, number, sliced, tensor, times
from planish.transforms.toolkit.reshape import reshaped


class GemmToMatmul(Decomposition):
    """gemm(a, b, c) -> alpha * (a @ b) + beta * c"""

    numerics = ROUNDING
    roots = (nn.Gemm,)

    def decompose(self, op: nn.Gemm) -> Outcome:
        if tensor(op).dtype.is_integer and (op.alpha % 1 or op.beta % 1):
            return Declined("integers cannot be scaled by a fraction")
        lhs = nn.Transpose(op.lhs, perm=(1, 0)) if op.trans_a else op.lhs
        rhs = nn.Transpose(op.rhs, perm=(1, 0)) if op.trans_b else op.rhs
        product = times(nn.MatMul(lhs, rhs), op.alpha)
        if op.bias is None or op.beta == 0:
            return product
        return nn.Add(product, times(op.bias, op.beta))


def _as_rows(op: NnOp) -> Value | None:
    """Returns the left operand of a product with one matrix, as a matrix itself."""
    lhs, rhs = map(tensor, op.operands)
    if rhs.rank != 2 or not lhs.dtype.is_float:
        return None
    return reshaped(op.operands[0], (dims.product(lhs.dims[:-1]), lhs.dims[-1]))


class MatmulToGemm(Decomposition):
    """a @ b -> gemm(a, b), where b is one matrix"""

    numerics = ROUNDING
    roots = (nn.MatMul,)

    def decompose(self, op: nn.MatMul) -> Outcome:
        rows = _as_rows(op)
        return rows and reshaped(nn.Gemm(rows, op.rhs), tensor(op).dims)


class MatmulToConv(Decomposition):
    """a @ b -> a convolution with a 1 x 1 kernel, where b is one matrix"""

    numerics = ROUNDING
    roots = (nn.MatMul,)
    penalty = 2

    def decompose(self, op: nn.MatMul) -> Outcome:
        if (rows := _as_rows(op)) is None:
            return None
        weight = nn.Unsqueeze(nn.Transpose(op.rhs, perm=(1, 0)), [2, 3])
        product = nn.Conv(nn.Unsqueeze(rows, [2, 3]), weight, kernel_shape=(1, 1))
        return reshaped(product, tensor(op).dims)


class EinsumToMatmul(Decomposition):
    """einsum of one or two operands -> sums, transposes and one matrix product"""

    numerics = ROUNDING
    roots = (nn.Einsum,)

    def decompose(self, op: nn.Einsum) -> Outcome:
        terms, result = _labels(op)
        if len(terms) > 2 or any(len(set(term)) < len(term) for term in terms):
            return Declined("it has more than two operands, or takes a diagonal")
        if len(terms) == 1:
            return _arranged(op.values[0], terms[0], result)
        left, right = terms
        shared = "".join(label for label in left if label in right)
        batch = "".join(label for label in shared if label in result)
        inner = "".join(label for label in shared if label not in result)
        rows, columns = ("".join(c for c in t if c in result and c not in shared) for t in terms)
        lhs = _arranged(op.values[0], left, batch + rows + inner)
        rhs = _arranged(op.values[1], right, batch + inner + columns)
        a, b, start = tensor(lhs).dims, tensor(rhs).dims, len(batch)
        if (summed := a[start + len(rows) :]) != b[start : start + len(inner)]:
            return Declined("the sizes that it sums over may broadcast")
        tall, wide = a[start : start + len(rows)], b[start + len(inner) :]
        product = nn.MatMul(
            reshaped(lhs, (*a[:start], dims.product(tall), dims.product(summed))),
            reshaped(rhs, (*b[:start], dims.product(summed), dims.product(wide))),
        )
        whole = reshaped(product, (*tensor(product).dims[:start], *tall, *wide))
        return _arranged(whole, batch + rows + columns, result)


def _labels(op: nn.Einsum) -> tuple[list[str], str]:
    """Returns the terms and the result, with a label for each axis that `...` stands for."""
    terms, result = op.terms()

    def spelled(term: str, value: Value) -> str:
        count = tensor(value).rank - len(term.replace("...", ""))
        return term.replace("...", "".join(chr(256 + index) for index in reversed(range(count))))

    return list(map(spelled, terms, op.values)), spelled(result, op)


def _arranged(x: Value, labels: str, wanted: str) -> Value:
    """Returns `x` summed over the labels that are not wanted, with the others in that order."""
    if summed := [axis for axis, label in enumerate(labels) if label not in wanted]:
        x = nn.ReduceSum(x, summed, keepdims=False)
    kept = [label for label in labels if label in wanted]
    return x if kept == list(wanted) else nn.Transpose(x, perm=tuple(map(kept.index, wanted)))


def may_have_no_rows(op: nn.MatMul) -> bool:
    """Whether the data chooses the rows that meet constant weights, as an expert's router does."""
    shape = tensor(op.lhs).shape or ()
    if len(shape) != 2 or not dims.is_anonymous(shape[0]) or not is_constant(op.rhs):
        return False
    found = (x for x in ancestors([op.lhs]) if isinstance(x.owner, nn.NonZero))
    return any(shape[0] in (tensor(x).shape or ()) for x in found)


class MultiplyWithSpareRow(Workaround):
    """x @ w -> (concat(x, a row of zeros) @ w)[:-1], which is never empty"""

    numerics = ROUNDING
    roots = (nn.MatMul,)
    lifts = ("no_empty_rows",)

    def decompose(self, op: nn.MatMul) -> Outcome:
        if tensor(op.lhs).rank != 2 or tensor(op.rhs).rank != 2 or not is_constant(op.rhs):
            return None
        spare = number(np.zeros((1, weights(op.rhs).shape[0])), op.lhs)
        return sliced(op.with_inputs(nn.Concat(op.lhs, spare, axis=0), op.rhs), 0, 0, -1)
