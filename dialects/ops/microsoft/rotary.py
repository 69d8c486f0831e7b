"""ONNX Runtime's rotary embedding."""

import numpy as np

from planish.dialects import dims
from planish.dialects.axis_maps import batch_first
from planish.dialects.dims import Dim
from planish.dialects.dtypes import FLOAT, Array, widened
from planish.dialects.errors import require
from planish.dialects.fields import Bool, Float, Int, Operand, indices
from planish.dialects.ops.attention import join_heads, rotate_pairs, split_heads
from planish.dialects.ops.vendor import VendorOp
from planish.dialects.tensor import Tensor, agreed


def rotated_width(cos: Tensor, sin: Tensor) -> Dim:
    """How many elements of a head these tables of [positions, pairs] rotate."""
    return 2 * agreed(cos.dims_of_rank(2)[1], sin.dims_of_rank(2)[1], "the widths of the tables")


def rotate_at(heads: Array, cos: Array, sin: Array, positions: Array, interleaved: bool) -> Array:
    """`positions` are [batch or 1, sequence]."""
    cos, sin = (widened(table[positions])[:, None] for table in (cos, sin))
    return rotate_pairs(heads, cos, sin, interleaved)


class MicrosoftRotaryEmbedding(VendorOp):
    """As `nn.rotary_embedding`. A single number in `positions` is that of the first token.

    Without `rotary_embedding_dim`, a head has twice as many elements as `cos` has columns.
    """

    name = "nn.microsoft_rotary_embedding"
    x = Operand(FLOAT)
    positions = indices()
    cos = Operand(FLOAT)
    sin = Operand(FLOAT)
    interleaved = Bool(False)
    num_heads = Int(0)
    rotary_embedding_dim = Int(0)
    scale = Float(1.0)
    is_packed_batching = Bool(False)
    sample_map = batch_first("x", shared=["positions"])

    def infer(self, x: Tensor, positions: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
        require(self.scale == 1, "'scale' must be 1")
        require(not self.is_packed_batching, "'is_packed_batching' must be false")
        require(self.num_heads > 0 or not self.rotary_embedding_dim, "needs 'num_heads'")
        require(x.rank in (3, 4), f"'x' must have rank 3 or 4, not {x.rank}")
        require(positions.rank == 2 or positions.shape in ((), (1,)), "needs 2 axes of positions")
        width = rotated_width(cos, sin)
        depth = x.dims[-1] if x.rank == 4 else x.dims[-1] // (self.num_heads or 1)
        if x.rank == 4 and self.num_heads:
            agreed(x.dims[1], self.num_heads, "axis 1 and 'num_heads'")
        if x.rank == 4 or self.num_heads:
            agreed(self.rotary_embedding_dim or depth, width, "the rotated and the tables' widths")
        require(not dims.at_most(depth + 1, width), "the tables are wider than a head")
        return x

    def compute(self, x: Array, positions: Array, cos: Array, sin: Array) -> Array:
        heads = split_heads(x, self.num_heads or x.shape[-1] // (2 * cos.shape[1]))
        if positions.ndim < 2:
            positions = positions + np.arange(heads.shape[2])[None]
        result = rotate_at(heads, cos, sin, positions, self.interleaved)
        return result if x.ndim == 4 else join_heads(result)
