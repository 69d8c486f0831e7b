"""Activations, normalisations and products, as the ops that were fused into them."""

from xdsl.ir import SSAValue

from planish.dialects import nn
from planish.dialects.dtypes import F32, I32
from planish.transforms.decompositions.base import Decomposition
from planish.transforms.rewrite.rule import ROUNDING, Outcome
from planish.transforms.toolkit.build import (
    Value,
    cast,
    in_32_bits,
    positions,
    square,
    tensor,
    times,
)


def with_bias(x: Value, bias: Value | None) -> Value:
    return x if bias is None else nn.Add(x, bias)


class MicrosoftGeluToGelu(Decomposition):
    """bias_gelu(x, bias) -> gelu(x + bias), and likewise the plain and the fast one"""

    numerics = ROUNDING
    roots = (nn.MicrosoftGelu, nn.BiasGelu, nn.FastGelu)

    def decompose(self, op: nn.MicrosoftGelu | nn.BiasGelu | nn.FastGelu) -> Outcome:
        x = op.x if isinstance(op, nn.MicrosoftGelu) else with_bias(op.x, op.bias)
        return nn.Gelu(x, approximate="tanh" if isinstance(op, nn.FastGelu) else "none")


class QuickGeluToSwish(Decomposition):
    """quick_gelu(x) -> swish(x)"""

    numerics = ROUNDING
    roots = (nn.QuickGelu,)

    def decompose(self, op: nn.QuickGelu) -> Outcome:
        return nn.Swish(op.x, alpha=op.alpha)


def _rms_norm(x: Value, scale: SSAValue, axis: int, epsilon: float) -> tuple[Value, Value]:
    """Returns an RMS normalization's result, and the inverse of its root."""
    axes = list(range(axis, 0 if axis < 0 else tensor(x).rank))
    inverse = nn.Reciprocal(nn.Sqrt(nn.Add(nn.ReduceMean(square(in_32_bits(x)), axes), epsilon)))
    dtypes = tensor(x).dtype, tensor(scale).dtype
    wider = max(dtypes, key=lambda dtype: dtype.bits)  # runtimes want the two alike
    result = nn.RMSNormalization(cast(x, wider), cast(scale, wider), axis=axis, epsilon=epsilon)
    return cast(result, dtypes[1]), cast(inverse, F32)


class SimplifiedLayerNormToRmsNorm(Decomposition):
    """simplified_layer_norm(x) -> rms_norm(x)"""

    numerics = ROUNDING
    roots = (nn.SimplifiedLayerNormalization,)

    def decompose(self, op: nn.SimplifiedLayerNormalization) -> Outcome:
        return _rms_norm(op.x, op.scale, op.axis, op.epsilon)


class SkipLayerNormToSum(Decomposition):
    """skip_layer_norm(x, skip, bias) -> layer_norm(x + bias + skip)"""

    numerics = ROUNDING
    roots = (nn.SkipLayerNormalization,)

    def decompose(self, op: nn.SkipLayerNormalization) -> Outcome:
        total = nn.Add(with_bias(op.x, op.bias), op.skip)
        plain, whole = (
            nn.LayerNormalization(total, op.scale, op.shift, epsilon=op.epsilon, results=count)
            for count in (1, 3)
        )
        needs_statistics = any(result.first_use for result in op.results[1:3])
        return [(whole if needs_statistics else plain).result, *whole.results[1:], total]


class SkipSimplifiedLayerNormToSum(Decomposition):
    """skip_simplified_layer_norm(x, skip, bias) -> rms_norm(x + bias + skip)"""

    numerics = ROUNDING
    roots = (nn.SkipSimplifiedLayerNormalization,)

    def decompose(self, op: nn.SkipSimplifiedLayerNormalization) -> Outcome:
        total = nn.Add(with_bias(op.x, op.bias), op.skip)
        result, inverse = _rms_norm(total, op.scale, -1, op.epsilon)
        return [result, nn.Broadcast(0, nn.ShapeOf(inverse)), inverse, total]


class EmbedLayerNormToGathers(Decomposition):
    """embed_layer_norm(tokens) -> layer_norm(words[tokens] + positions[...] + segments[...])"""

    numerics = ROUNDING
    roots = (nn.EmbedLayerNormalization,)

    def decompose(self, op: nn.EmbedLayerNormalization) -> Outcome:
        places = positions(op.tokens, 1) if op.positions is None else op.positions
        total = nn.Add(nn.Gather(op.word_table, op.tokens), nn.Gather(op.position_table, places))
        if op.segments is not None:
            total = nn.Add(total, nn.Gather(op.segment_table, op.segments))
        ones = nn.Multiply(op.tokens, 0) if op.mask is None else nn.Equal(op.mask, 1)
        lengths = nn.ReduceSum(cast(ones, I32), [1], keepdims=False)
        return [
            nn.LayerNormalization(total, op.scale, op.shift, epsilon=op.epsilon),
            lengths,
            total,
        ]


class FusedMatmulToMatmul(Decomposition):
    """fused_matmul(a, b) -> transpose(a) * alpha @ transpose(b)"""

    numerics = ROUNDING
    roots = (nn.FusedMatMul,)

    def decompose(self, op: nn.FusedMatMul) -> Outcome:
        orders = op.permutations(tensor(op.lhs).rank, tensor(op.rhs).rank)
        lhs, rhs = (
            x if order == sorted(order) else nn.Transpose(x, perm=order)
            for x, order in zip(op.operands, orders, strict=True)
        )
        if tensor(op).dtype.bits == 16 and abs(op.alpha) < 1:  # the bare product could overflow
            return nn.MatMul(times(lhs, op.alpha), rhs)
        return times(nn.MatMul(lhs, rhs), op.alpha)


class FusedGemmToGemm(Decomposition):
    """fused_gemm(a, b, c) -> activation(gemm(a, b, c))"""

    numerics = ROUNDING
    roots = (nn.FusedGemm,)

    def decompose(self, op: nn.FusedGemm) -> Outcome:
        product = nn.Gemm(*op.inputs, **{name: getattr(op, name) for name in nn.Gemm.fields})
        return op.activation_op(product) or product


class FusedConvToConv(Decomposition):
    """fused_conv(x, w, b, residual) -> activation(conv(x, w, b) + residual)"""

    numerics = ROUNDING
    roots = (nn.FusedConv,)

    def decompose(self, op: nn.FusedConv) -> Outcome:
        conv = nn.Conv(*op.inputs[:3], **{name: getattr(op, name) for name in nn.Conv.fields})
        total = with_bias(conv, op.residual)
        return op.activation_op(total) or total
