"""Normalisations. Statistics are taken in at least 32 bits, and around the mean."""

from collections.abc import Sequence
from functools import reduce

from planish.dialects import dims, nn
from planish.transforms.decompositions.base import Decomposition
from planish.transforms.rewrite.rule import ROUNDING, Outcome
from planish.transforms.toolkit.build import (
    Value,
    along,
    cast,
    in_32_bits,
    sliced,
    square,
    static_size,
    tensor,
)
from planish.transforms.toolkit.reshape import reshaped


def _deviation(centred: Value, axes: Sequence[int], epsilon: float) -> Value:
    return nn.Sqrt(nn.Add(nn.ReduceMean(square(centred), axes), epsilon))


def _standardized(x: Value, axes: Sequence[int], epsilon: float) -> tuple[Value, Value, Value]:
    """Returns `x` with mean 0 and variance 1, its mean, and its deviation."""
    wide = in_32_bits(x)
    mean = nn.ReduceMean(wide, axes)
    centred = nn.Subtract(wide, mean)
    deviation = _deviation(centred, axes, epsilon)
    return cast(nn.Divide(centred, deviation), tensor(x).dtype), mean, deviation


def _by_channel(x: Value, scale: Value, bias: Value) -> Value:
    rank = max(tensor(x).rank, 2)
    return nn.Add(nn.Multiply(x, along(scale, 1, rank)), along(bias, 1, rank))


def _trailing_axes(op: nn.TrailingNormalization) -> Sequence[int]:
    return range(op.axis, 0) if op.axis < 0 else op.normalized_axes(tensor(op.x).rank)


class LayerNormToMeans(Decomposition):
    """layer_norm(x) -> (x - mean) / sqrt(variance + epsilon) * scale + bias"""

    numerics = ROUNDING
    roots = (nn.LayerNormalization,)

    def decompose(self, op: nn.LayerNormalization) -> Outcome:
        standard, mean, deviation = _standardized(op.x, list(_trailing_axes(op)), op.epsilon)
        scaled = nn.Multiply(standard, op.scale)
        result = scaled if op.bias is None else nn.Add(scaled, op.bias)
        return [result, cast(mean, op.stash_type), cast(nn.Reciprocal(deviation), op.stash_type)]


class RmsNormToMean(Decomposition):
    """rms_norm(x) -> x / sqrt(mean(x * x) + epsilon) * scale"""

    numerics = ROUNDING
    roots = (nn.RMSNormalization,)

    def decompose(self, op: nn.RMSNormalization) -> Outcome:
        x = in_32_bits(op.x)
        standard = nn.Divide(x, _deviation(x, list(_trailing_axes(op)), op.epsilon))
        return nn.Multiply(cast(standard, tensor(op).dtype), op.scale)


class BatchNormToAffine(Decomposition):
    """batch_norm(x) -> (x - mean) * (scale / sqrt(variance + epsilon)) + bias"""

    numerics = ROUNDING
    roots = (nn.BatchNormalization,)

    def decompose(self, op: nn.BatchNormalization) -> Outcome:
        x, deviation = tensor(op.x), nn.Sqrt(nn.Add(in_32_bits(op.variance), op.epsilon))
        factor = cast(nn.Divide(cast(op.scale, tensor(deviation).dtype), deviation), x.dtype)
        centred = nn.Subtract(op.x, along(cast(op.mean, x.dtype), 1, max(x.rank, 2)))
        return _by_channel(centred, factor, cast(op.bias, x.dtype))


class InstanceNormToMeans(Decomposition):
    """instance_norm(x) -> each channel standardized, * scale + bias"""

    numerics = ROUNDING
    roots = (nn.InstanceNormalization,)

    def decompose(self, op: nn.InstanceNormalization) -> Outcome:
        if not (axes := list(range(2, tensor(op.x).rank))):
            return None
        return _by_channel(_standardized(op.x, axes, op.epsilon)[0], op.scale, op.bias)


class GroupNormToInstanceNorm(Decomposition):
    """group_norm(x) -> instance_norm over [batch, groups, rest], * scale + bias"""

    numerics = ROUNDING
    roots = (nn.GroupNormalization,)

    def decompose(self, op: nn.GroupNormalization) -> Outcome:
        shape, count = tensor(op.x).dims, op.num_groups
        groups = reshaped(op.x, (shape[0], count, dims.product(shape[1:]) // count))
        standard = nn.InstanceNormalization(groups, [1] * count, [0] * count, epsilon=op.epsilon)
        if all(isinstance(size, int) for size in shape[1:]):
            return _by_channel(reshaped(standard, shape), op.scale, op.bias)
        return _by_channel(nn.Reshape(standard, nn.ShapeOf(op.x)), op.scale, op.bias)


class MeanVarianceNormToMeans(Decomposition):
    """mean_variance_norm(x) -> (x - mean) / (sqrt(variance) + epsilon)"""

    numerics = ROUNDING
    roots = (nn.MeanVarianceNormalization,)

    def decompose(self, op: nn.MeanVarianceNormalization) -> Outcome:
        x, axes = in_32_bits(op.x), list(op.axes) or None
        centred = nn.Subtract(x, nn.ReduceMean(x, axes))
        deviation = nn.Add(nn.Sqrt(nn.ReduceMean(square(centred), axes)), op.epsilon)
        return cast(nn.Divide(centred, deviation), tensor(op).dtype)


class LpNormToQuotient(Decomposition):
    """lp_norm(x) -> x / max(norm(x), tiny), so that zeros stay zeros"""

    numerics = ROUNDING
    roots = (nn.LpNormalization,)

    def decompose(self, op: nn.LpNormalization) -> Outcome:
        x = in_32_bits(op.x)
        norm = (nn.ReduceL1 if op.p == 1 else nn.ReduceL2)(x, [op.axis])
        tiny = 2.0 ** (-126 if tensor(x).dtype.bits == 32 else -1022)
        return cast(nn.Divide(x, nn.Maximum(norm, tiny)), tensor(op).dtype)


class LrnToSums(Decomposition):
    """lrn(x) -> x * (bias + alpha * mean(x * x)) ^ -beta, with shifted copies for the mean"""

    numerics = ROUNDING
    roots = (nn.LRN,)

    def decompose(self, op: nn.LRN) -> Outcome:
        x, channels, rest = in_32_bits(op.x), static_size(op.x, 1), [0] * (tensor(op.x).rank - 2)
        padded = nn.Pad(square(x), [0, (op.size - 1) // 2, *rest, 0, op.size // 2, *rest])
        total = reduce(nn.Add, [sliced(padded, 1, i, i + channels) for i in range(op.size)])
        base = nn.Add(nn.Multiply(total, op.alpha / op.size), op.bias)
        return cast(nn.Multiply(x, nn.Power(base, -op.beta)), tensor(op).dtype)
