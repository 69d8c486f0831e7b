"""Ops that read elements by index. A negative index counts from the end."""

from typing import Any

import numpy as np
from xdsl.ir import SSAValue

from planish.dialects import dims
from planish.dialects.arrays import as_array
from planish.dialects.axis_maps import AxisMap
from planish.dialects.dtypes import ANY, Array
from planish.dialects.errors import require
from planish.dialects.fields import Int, Operand, indices
from planish.dialects.half_precision import HalfPrecision
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.tensor import Tensor, UnknownRank, agreed


class Gathering(NnOp):
    half_precision = HalfPrecision.KEEPS_MAGNITUDE
    moves_data = exactly_rounded = True
    data = Operand(ANY)
    index = indices()


class Gather(Gathering):
    """The slices of `data` along `axis` that `index` lists."""

    name = "nn.gather"
    axis = Int(0)

    def infer(self, data: Tensor, index: Tensor) -> Tensor:
        axis = data.axis(self.axis)
        return data.with_shape((*data.dims[:axis], *index.dims, *data.dims[axis + 1 :]))

    def compute(self, data: Array, index: Array) -> Array:
        if data.flags.aligned:
            return np.asarray(np.take(data, index, self.axis), data.dtype, like=data)
        # `take` would first copy the whole of a table that is mapped from a file.
        before: list[Any] = [slice(None)] * (self.axis % data.ndim)
        return as_array(data[*before, index])

    def axis_map(self, axis: int, rank: int) -> AxisMap:
        first, count = facts(self.data).axis(self.axis), facts(self.index).rank
        if first <= axis < first + count:
            return [None, axis - first]
        return [axis if axis < first else axis - count + 1]


class GatherElements(Gathering):
    """For each place in `index`, the element of `data` with that index along `axis`."""

    name = "nn.gather_elements"
    axis = Int(0)

    def infer(self, data: Tensor, index: Tensor) -> Tensor:
        is_same = index.shape is None or data.rank == index.rank
        require(is_same, "'data' and 'index' must have one rank")
        data.axis(self.axis)
        return data.with_shape(index.dims_of_rank(data.rank))

    def compute(self, data: Array, index: Array) -> Array:
        return as_array(data[element_coordinates(index, self.axis)])

    def axis_map(self, axis: int, rank: int) -> AxisMap:
        return [None, axis] if axis == self.axis % rank else if_sizes_agree(self, axis)


def if_sizes_agree(op: NnOp, axis: int) -> AxisMap:
    """Maps `axis` to itself in every operand, unless an index is shorter there than the data."""
    sizes = {facts(value).dims[axis] for value in op.operands}
    return [axis] * len(op.operands) if len(sizes) == 1 else None


def element_coordinates(index: Array, axis: int) -> tuple[Array, ...]:
    coordinates: list[Array] = list(np.indices(index.shape, sparse=True))
    coordinates[axis] = index
    return tuple(coordinates)


class GatherND(Gathering):
    """The slices of `data` at the coordinates along the last axis of `index`.

    The first `batch_dims` axes of both operands correspond.
    """

    name = "nn.gather_nd"
    batch_dims = Int(0)

    def infer(self, data: Tensor, index: Tensor) -> Tensor:
        batch = self.batch_dims
        require(0 <= batch < min(data.rank, index.rank), "'batch_dims' is out of range")
        depth = index.dims[-1]
        if isinstance(depth, dims.Expr):
            raise UnknownRank
        require(batch + depth <= data.rank, "'index' has more coordinates than 'data' has axes")
        for a, b in zip(data.dims[:batch], index.dims, strict=False):
            agreed(a, b, "batch sizes")
        return data.with_shape((*index.dims[:-1], *data.dims[batch + depth :]))

    def compute(self, data: Array, index: Array) -> Array:
        batches = np.indices(index.shape[:-1], sparse=True)[: self.batch_dims]
        return np.asarray(data[(*batches, *np.moveaxis(index, -1, 0))], data.dtype, like=data)

    def axis_map(self, axis: int, rank: int) -> AxisMap:
        if axis >= facts(self.index).rank - 1:
            return [axis - rank + facts(self.data).rank]
        return [None, axis] if axis >= self.batch_dims else None

    def sample_map(self, result: SSAValue, axis: int) -> AxisMap:
        return [axis, axis] if axis < self.batch_dims else None
