"""Brings a quantised model into the one form that the integer rules know."""

from xdsl.ir import SSAValue

from planish.analysis.constants import array, is_constant
from planish.conversion.nn_to_tosa.builders.tensors import BYTES
from planish.conversion.nn_to_tosa.integer.levels import IntegerRule
from planish.dialects import nn
from planish.dialects.dtypes import F32
from planish.dialects.inference import facts
from planish.transforms.decompositions.base import size_limit
from planish.transforms.rewrite.rule import Outcome
from planish.transforms.toolkit.folding import fold, is_foldable

DECOMPOSITIONS = (
    *("gemm-to-matmul", "batch-norm-to-affine", "group-norm-to-instance-norm", "mean-to-sum"),
    *("eltwise-n-to-chain", "global-pool-to-reduction", "split-to-slices", "blocks-to-transpose"),
    *("gated-to-product", "einsum-to-matmul", "attention-to-products"),
)


class FoldDequantizedConstant(IntegerRule):
    """dequantize(constant) -> its floats, unless a layer takes them as weights"""

    roots = (nn.DequantizeLinear,)

    def match(self, op: nn.DequantizeLinear) -> Outcome:
        if not is_foldable(op) or _is_weights(op.result):
            return None
        return fold(op, size_limit(op, is_needed=True))


def _is_weights(value: SSAValue) -> bool:
    for use in value.uses:
        user = use.operation
        if isinstance(user, nn.Convolution | nn.MatMul | nn.Gemm | nn.Gather) and use.index < 2:
            return True
        if isinstance(user, nn.Transpose) and _is_weights(user.result):
            return True
    return False


class DequantizeCastBytes(IntegerRule):
    """cast(bytes) -> dequantize(bytes) with a scale of 1, as for an input of pixels"""

    roots = (nn.Cast,)

    def match(self, op: nn.Cast) -> Outcome:
        is_of_bytes = facts(op.x).dtype in BYTES and op.to is F32 and not is_constant(op.x)
        return nn.DequantizeLinear(op.x, nn.constant(1, F32)) if is_of_bytes else None


class OpenQuantizedLayer(IntegerRule):
    """qlinear_conv(x, w) -> quantize(conv(dequantize(x), dequantize(w))), and the product alike"""

    roots = (nn.QLinearConv, nn.QLinearMatMul)

    def match(self, op: nn.QLinearConv | nn.QLinearMatMul) -> Outcome:
        x, weight, result = op.operands[:3], op.operands[3:6], op.operands[6:8]
        given = (*x[1:], *weight[1:], *result)
        if not all(is_constant(value) and facts(value).rank <= 1 for value in given):
            return None
        if isinstance(op, nn.QLinearMatMul):
            factors = nn.DequantizeLinear(*x, axis=-2), nn.DequantizeLinear(*weight, axis=-1)
            return nn.QuantizeLinear(nn.MatMul(*factors), *result)
        scale = array(x[1]).ravel() * array(weight[1]).ravel()
        bias = op.bias and nn.DequantizeLinear(op.bias, scale, axis=0)
        real = nn.DequantizeLinear(*x), nn.DequantizeLinear(*weight, axis=0), bias
        return nn.QuantizeLinear(nn.Conv(*real, **op.field_values), *result)


RULES = (OpenQuantizedLayer, DequantizeCastBytes, FoldDequantizedConstant)
