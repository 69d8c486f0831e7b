"""Chooses between matmul and gemm, whichever takes fewer ops."""

import numpy as np
from xdsl.ir import SSAValue

from planish.analysis.constants import is_constant, weights
from planish.dialects import nn
from planish.dialects.dtypes import F16, F32, F64
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.patterns import Capture, x, y
from planish.dialects.tensor import fits_into
from planish.transforms.rewrite.options import CREATING
from planish.transforms.rewrite.passes import Pass
from planish.transforms.rewrite.rule import ROUNDING, Declined, Outcome, Rule, other_users
from planish.transforms.toolkit.constants import derived, growth
from planish.transforms.toolkit.reshape import reshaped, reshaped_in_one_op

_PRODUCT = nn.MatMul.of(x, y).as_op("product").alone() | nn.Gemm.of(x, y).as_op("product").alone()


def _is_gemm_material(*values: SSAValue) -> bool:
    """Runtimes have Gemm for floats only."""
    return all(facts(v).dtype in (F16, F32, F64) and len(facts(v).shape or ()) == 2 for v in values)


class FuseGemm(Rule):
    """x @ y + b on matrices -> gemm(x, y, b)"""

    numerics = ROUNDING
    # It names no op in `fuses`: a sum after a product is too common to be a near miss.
    pattern = nn.Add.of(_PRODUCT, Capture("bias"))

    def rewrite(self, product: NnOp, x: SSAValue, y: SSAValue, bias: SSAValue) -> Outcome:
        if not _is_gemm_material(x, y) or bias is product.result:
            return None
        if not fits_into(facts(bias).dims, facts(product.result).dims):
            return Declined("the bias may widen the product")
        fields = {name: value for name, value in product.field_values.items() if name != "beta"}
        return nn.Gemm(x, y, bias, **fields)


class AbsorbTranspose(Rule):
    """A product of matrices, one of them transposed -> gemm, which transposes by itself"""

    numerics = ROUNDING
    roots = (nn.MatMul, nn.Gemm)

    def match(self, op: NnOp) -> Outcome:
        inputs, fields = list(op.inputs), op.field_values
        for index, flag in enumerate(("trans_a", "trans_b")):
            source = op.operands[index].owner
            if not isinstance(source, nn.Transpose) or not _is_gemm_material(*op.operands[:2]):
                continue
            if source.permutation == (1, 0):
                inputs[index], fields[flag] = source.x, not fields.get(flag)
                return nn.Gemm(*inputs, **fields)
        return None


class AbsorbTransposedResult(Rule):
    """transpose(gemm(x, y)) -> gemm(y, x), with both transposed"""

    numerics = ROUNDING
    pattern = nn.Transpose.of(nn.Gemm.of(x, y).as_op("product").alone())

    def rewrite(self, op: nn.Transpose, product: nn.Gemm, x: SSAValue, y: SSAValue) -> Outcome:
        if op.permutation != (1, 0):
            return None
        return product.with_inputs(y, x, trans_a=not product.trans_b, trans_b=not product.trans_a)


class UnflattenProduct(Rule):
    """reshape(gemm(x as a matrix, y, b)) back to the axes of x -> x @ y + b"""

    numerics = ROUNDING
    roots = (nn.Reshaping,)

    def match(self, op: nn.Reshaping) -> Outcome:
        product = op.x.owner
        if not isinstance(product, nn.Gemm | nn.MatMul):
            return None
        flat = product.lhs.owner
        if not isinstance(flat, nn.Reshaping) or not _is_gemm_material(product.lhs, product.rhs):
            return None
        if shared := other_users(product, op):
            return shared
        (_, depth), (_, columns) = facts(flat.result).dims, facts(op.x).dims
        shape = facts(op.result).dims
        rows = shape[-1:] == (columns,) and reshaped_in_one_op(flat.x, (*shape[:-1], depth))
        if not rows:
            return Declined("the reshapes do more than merge and restore the leading axes")
        if rows is not flat.x and (shared := other_users(flat, product)):
            return shared
        weight, fields = product.rhs, product.field_values
        bias = product.bias if isinstance(product, nn.Gemm) else None
        if fields.keys() - {"trans_b"} or (bias and not fits_into(facts(bias).dims, (1, columns))):
            return Declined("the gemm scales, transposes its input, or has a bias for each row")
        if fields:
            if not is_constant(weight):
                return Declined("the transposed weight is not a constant")
            if too_large := growth(self.options, weights(weight).nbytes, [product]):
                return too_large
            weight = derived(np.transpose, weight, shape=weights(weight).shape[::-1])
        result = nn.MatMul(rows, weight)
        return result if bias is None else nn.Add(result, bias)


class DropRepeatOfMatrix(Rule):
    """x @ broadcast(y) -> x @ y, for a matrix y that is repeated for each matrix of x"""

    numerics = ROUNDING
    pattern = nn.MatMul.of(x, nn.Broadcast.of(y, ...).named("repeated"))

    def rewrite(self, x: SSAValue, y: SSAValue, repeated: SSAValue) -> Outcome:
        own, shape = facts(y).dims, facts(repeated).dims
        if len(own) < 2 or own[-2:] != shape[-2:] or set(own[:-2]) - {1}:
            return None
        if not fits_into(shape[:-2], facts(x).dims[:-2]):
            return Declined("the repeats may widen the product")
        return nn.MatMul(x, reshaped(y, own[-2:]))


class SimplifyProducts(Pass):
    """Fuses a product of matrices with its bias and transposes, and drops reshapes around it."""

    name = "nn-simplify-products"
    reads = CREATING | {"size_threshold"}
    rules = (
        DropRepeatOfMatrix,
        UnflattenProduct,
        FuseGemm,
        AbsorbTranspose,
        AbsorbTransposedResult,
    )
