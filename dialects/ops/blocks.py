"""Ops that move elements in blocks or runs."""

import numpy as np
from xdsl.ir import SSAValue

from planish.dialects import dims
from planish.dialects.axis_maps import AxisMap, batch_first
from planish.dialects.dims import Dim
from planish.dialects.dtypes import ANY, Array
from planish.dialects.errors import require
from planish.dialects.fields import Choice, Int, Operand, indices
from planish.dialects.half_precision import HalfPrecision
from planish.dialects.interfaces import tied_operands
from planish.dialects.op import NnOp
from planish.dialects.ops.layout import Layout
from planish.dialects.ops.unspecified import why_outside
from planish.dialects.tensor import Tensor, agreed


class Blocks(Layout):
    """In mode `DCR` the place in a block varies slower than the channel; in `CRD`, faster."""

    x = Operand(ANY)
    blocksize = Int()
    mode = Choice("DCR", "CRD", default="DCR")
    sample_map = batch_first("x")

    def count(self, size: Dim, axes: int) -> Dim:
        """How many blocks with that many axes make up `size`."""
        require(self.blocksize >= 1, "'blocksize' must be at least 1")
        block: int = self.blocksize**axes
        require(not dims.differ(size % block, 0), f"{block} does not divide {size}")
        return size // block


class DepthToSpace(Blocks):
    """The channels of an image, spread into square blocks of pixels."""

    name = "nn.depth_to_space"

    def infer(self, x: Tensor) -> Tensor:
        batch, channels, *sizes = x.dims_of_rank(4)
        return x.with_shape((batch, self.count(channels, 2), *(n * self.blocksize for n in sizes)))

    def compute(self, x: Array) -> Array:
        (batch, channels, height, width), side = x.shape, self.blocksize
        depth = channels // side**2
        if self.mode == "DCR":
            parts = x.reshape(batch, side, side, depth, height, width).transpose(0, 3, 4, 1, 5, 2)
        else:
            parts = x.reshape(batch, depth, side, side, height, width).transpose(0, 1, 4, 2, 5, 3)
        return parts.reshape(batch, depth, height * side, width * side)


class SpaceToDepth(Blocks):
    """Square blocks of pixels, stacked as channels."""

    name = "nn.space_to_depth"

    def infer(self, x: Tensor) -> Tensor:
        batch, channels, *sizes = x.dims_of_rank(4)
        counts = [self.count(size, 1) for size in sizes]
        return x.with_shape((batch, channels * self.blocksize**2, *counts))

    def compute(self, x: Array) -> Array:
        (batch, channels, height, width), side = x.shape, self.blocksize
        parts = x.reshape(batch, channels, height // side, side, width // side, side)
        order = (0, 3, 5, 1, 2, 4) if self.mode == "DCR" else (0, 1, 3, 5, 2, 4)
        shape = (batch, channels * side**2, height // side, width // side)
        return parts.transpose(order).reshape(shape)


class ReverseSequence(NnOp):
    """`x` with the first `lengths[i]` steps of each sample `i` reversed."""

    name = "nn.reverse_sequence"
    half_precision = HalfPrecision.KEEPS_MAGNITUDE
    exactly_rounded = True
    x = Operand(ANY)
    lengths = indices()
    batch_axis = Int(1)
    time_axis = Int(0)
    element_sources = tied_operands

    def infer(self, x: Tensor, lengths: Tensor) -> Tensor:
        require({self.batch_axis, self.time_axis} == {0, 1}, "the two axes must be 0 and 1")
        require(x.rank >= 2, f"{x} must have at least two axes")
        agreed(lengths.dims_of_rank(1)[0], x.dims[self.batch_axis], "batch sizes")
        return x

    def compute(self, x: Array, lengths: Array) -> Array:
        return reverse_steps(x.swapaxes(0, self.time_axis), lengths).swapaxes(0, self.time_axis)

    def why_unspecified(self, x: Array, lengths: Array) -> str | None:
        return why_outside(lengths, x.shape[self.time_axis])

    def sample_map(self, result: SSAValue, axis: int) -> AxisMap:
        return [axis, 0] if axis == self.batch_axis else None


def reverse_steps(x: Array, lengths: Array) -> Array:
    """Reverses the first `lengths` steps of each sample of `x`, which is [time, batch, ...]."""
    steps = np.arange(len(x))[:, None]
    return x[np.where(steps < lengths, lengths - 1 - steps, steps), np.arange(x.shape[1])]
