"""ONNX Runtime's layer normalisations."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from planish.dialects.arrays import as_array
from planish.dialects.axis_maps import AxisMap, aligned, batch_first, on_trailing_axes
from planish.dialects.dtypes import F32, FLOAT, I32, Array, DType, widened
from planish.dialects.errors import require
from planish.dialects.fields import (
    ElementType,
    Float,
    Int,
    Operand,
    OptionalOperand,
    indices,
    optional_indices,
)
from planish.dialects.inference import facts
from planish.dialects.ops.microsoft.activation import biased, require_one_per_feature
from planish.dialects.ops.normalization import average, standardized
from planish.dialects.ops.vendor import VendorOp
from planish.dialects.tensor import Tensor, agreed, require_broadcasts_to


def _inverse_root_mean_square(x: Array, axes: tuple[int, ...], epsilon: float) -> Array:
    return as_array(1 / np.sqrt(average(x * x, axes) + epsilon))


class SimplifiedLayerNormalization(VendorOp):
    """`x / sqrt(mean(x * x) + epsilon) * scale`, with the mean over the axes from `axis` on.

    The optional result is the inverse of that root.
    """

    name = "nn.microsoft_simplified_layer_normalization"
    x = Operand(FLOAT)
    scale = Operand(FLOAT, tied=False)
    axis = Int(-1)
    epsilon = Float(1e-5)
    stash_type = ElementType(F32)
    axis_map = on_trailing_axes

    def result_dtypes(self, tied: DType) -> Sequence[DType]:
        return facts(self.scale).dtype, F32

    def infer(self, x: Tensor, scale: Tensor) -> Sequence[Tensor]:
        require(self.stash_type is F32, f"'stash_type' must be {F32}")
        axis = x.axis(self.axis)
        require_broadcasts_to(scale, x.dims)
        return x.with_dtype(scale.dtype), Tensor(F32, (*x.dims[:axis], *[1] * (x.rank - axis)))

    def compute(self, x: Array, scale: Array) -> tuple[Array, ...]:
        axes = tuple(range(x.ndim)[self.axis :])
        inverse = _inverse_root_mean_square(widened(x), axes, self.epsilon)
        return widened(x) * inverse * widened(scale), inverse


class SkipNormalization(VendorOp):
    """The optional results are the mean, the inverse of the deviation, and `x + skip + bias`."""

    x = Operand(FLOAT)
    skip = Operand(FLOAT)
    scale = Operand(FLOAT)
    epsilon = Float(1e-12)

    def result_dtypes(self, tied: DType) -> Sequence[DType]:
        return tied, F32, F32, tied

    def infer(self, x: Tensor, skip: Tensor, *vectors: Tensor | None) -> Sequence[Tensor]:
        require(x.rank in (2, 3), f"'x' must have rank 2 or 3, not {x.rank}")
        require_broadcasts_to(skip, x.dims)
        require_one_per_feature(x, *vectors)
        statistic = Tensor(F32, (*x.dims[:-1], 1))
        return x, statistic, statistic, x

    def axis_map(self, axis: int, rank: int) -> AxisMap:
        return aligned(self.inputs[:2], axis, rank) if axis < rank - 1 else None


class SkipLayerNormalization(SkipNormalization):
    """`x + skip + bias` standardised over the last axis, times `scale`, plus `shift`."""

    name = "nn.microsoft_skip_layer_normalization"
    shift = OptionalOperand(FLOAT)
    bias = OptionalOperand(FLOAT)

    def compute(
        self, x: Array, skip: Array, scale: Array, shift: Array | None, bias: Array | None
    ) -> tuple[Array, ...]:
        total = biased(x, bias) + widened(skip)
        standard, mean, inverse = standardized(total, (-1,), self.epsilon)
        return biased(standard * widened(scale), shift), mean, inverse, total


class SkipSimplifiedLayerNormalization(SkipNormalization):
    """`x + skip + bias` over its root mean square along the last axis, times `scale`.

    The mean counts as 0.
    """

    name = "nn.microsoft_skip_simplified_layer_normalization"
    bias = OptionalOperand(FLOAT)

    def compute(self, x: Array, skip: Array, scale: Array, bias: Array | None) -> tuple[Array, ...]:
        total = biased(x, bias) + widened(skip)
        inverse = _inverse_root_mean_square(total, (-1,), self.epsilon)
        return total * inverse * widened(scale), np.zeros_like(inverse), inverse, total


class EmbedLayerNormalization(VendorOp):
    """The layer normalisation of the sum of each token's word, position and segment embeddings.

    The optional results are the number of ones in each row of `mask` (0 without it), and the sum.
    """

    name = "nn.microsoft_embed_layer_normalization"
    tokens = indices()
    segments = optional_indices()
    word_table = Operand(FLOAT)
    position_table = Operand(FLOAT)
    segment_table = OptionalOperand(FLOAT)
    scale = Operand(FLOAT)
    shift = Operand(FLOAT)
    mask = optional_indices()
    positions = optional_indices()
    epsilon = Float(1e-12)
    mask_index_type = Int(1)
    sample_map = batch_first("tokens", "segments", "mask", shared=["positions"])

    def infer(self, *operands: Any) -> Sequence[Tensor]:
        tokens, segments, words, places, kinds, scale, shift, mask, positions = operands
        require((segments is None) == (kinds is None), "needs both segment operands or neither")
        shape = tokens.dims_of_rank(2)
        for other in filter(None, (segments, mask)):
            for pair in zip(shape, other.dims_of_rank(2), strict=True):
                agreed(*pair, "the sizes of 'tokens', 'segments' and 'mask'")
        require_broadcasts_to(positions, shape)
        for table in filter(None, (words, places, kinds)):
            require_one_per_feature(table.with_shape(table.dims_of_rank(2)), scale, shift)
        result = words.with_shape((*shape, words.dims_of_rank(2)[1]))
        return result, Tensor(I32, shape[:1]), result

    def compute(self, *operands: Any) -> tuple[Array, ...]:
        tokens, segments, words, places, kinds, scale, shift, mask, positions = operands
        positions = np.arange(tokens.shape[1]) if positions is None else positions
        total = biased(words[tokens], places[positions])
        total = total if segments is None else biased(total, kinds[segments])
        result = biased(standardized(total, (-1,), self.epsilon)[0] * widened(scale), shift)
        return result, np.zeros(len(tokens)) if mask is None else (mask == 1).sum(1), total
