"""Ops that only move elements."""

from itertools import accumulate

import numpy as np

from planish.analysis.ranges import bounds
from planish.dialects import dims, nn
from planish.dialects.dims import Shape
from planish.dialects.dtypes import I64
from planish.transforms.decompositions.base import Decomposition
from planish.transforms.rewrite.rule import EXACT, Declined, Outcome
from planish.transforms.toolkit.build import (
    TO_THE_END,
    Value,
    along,
    number,
    positions,
    sliced,
    static_size,
    tensor,
)
from planish.transforms.toolkit.reshape import keeps_order, padded, reshape_op, reshaped
from planish.transforms.toolkit.sizes import shape_value

_MOST_PIECES = 64


class ReshapingToReshape(Decomposition):
    """flatten, squeeze, unsqueeze, and a transpose that moves only unit axes -> reshape"""

    numerics = EXACT
    roots = (nn.Flatten, nn.Squeeze, nn.Unsqueeze, nn.Transpose)

    def decompose(self, op: nn.Reshaping | nn.Transpose) -> Outcome:
        return reshape_op(op.x, tensor(op).dims) if keeps_order(op) else None


class SplitToSlices(Decomposition):
    """split(x) -> a slice for each part"""

    numerics = EXACT
    roots = (nn.Split,)

    def decompose(self, op: nn.Split) -> Outcome:
        sizes = [tensor(result).dims[op.axis] for result in op.results[:-1]]
        fixed = [size for size in sizes if isinstance(size, int)]
        if len(fixed) == len(sizes):
            bounds = [0, *accumulate(fixed), TO_THE_END]
            return [sliced(op.x, op.axis, *bounds[i : i + 2]) for i in range(len(op.results))]
        count, axis = len(op.results), tensor(op.x).axis(op.axis)
        equal = nn.Divide(nn.Add(nn.ShapeOf(op.x, start=axis, end=axis + 1), count - 1), count)
        ends: list[Value] = [nn.constant([0], I64)]
        for index in range(count):
            size = equal if op.sizes is None else sliced(op.sizes, 0, index, index + 1)
            ends.append(nn.Add(ends[-1], size) if index else size)
        return [nn.Slice(op.x, *ends[index : index + 2], [axis]) for index in range(count)]


class SliceToGather(Decomposition):
    """slice(x) -> gather(x, indices), one axis at a time"""

    numerics = EXACT
    roots = (nn.Slice,)
    penalty = 1

    def decompose(self, op: nn.Slice) -> Outcome:
        x: Value = op.x
        if op.runtimes_differ:
            return None
        if (ranges := op.ranges()) is None:
            return Declined("the axes are not constant")
        for axis, (start, end, step) in ranges.items():
            if not (isinstance(start, int) and isinstance(end, int) and isinstance(step, int)):
                return Declined("the bounds are not constant")
            size = static_size(x, axis)
            x = nn.Gather(x, np.arange(size)[nn.python_slice(size, start, end, step)], axis=axis)
        return x


class GatherToSlices(Decomposition):
    """gather(x, constant indices) -> concat of slices"""

    numerics = EXACT
    roots = (nn.Gather,)

    def decompose(self, op: nn.Gather) -> Outcome:
        if not (indices := tensor(op.index).ints) or len(indices) > _MOST_PIECES:
            return None
        runs: list[list[int]] = []
        for index in indices:
            if runs and runs[-1][1] == index != 0:
                runs[-1][1] += 1
            else:
                runs.append([index, index + 1])
        pieces = [sliced(op.data, op.axis, start, end or TO_THE_END) for start, end in runs]
        joined = pieces[0] if len(pieces) == 1 else nn.Concat(*pieces, axis=op.axis)
        return reshaped(joined, tensor(op).dims)


class TileToConcat(Decomposition):
    """tile(x) -> concat(x, x, ...), one axis at a time"""

    numerics = EXACT
    roots = (nn.Tile,)

    def decompose(self, op: nn.Tile) -> Outcome:
        x: Value = op.x
        repeats = tensor(op.repeats).ints
        if repeats is None or not all(0 < count <= _MOST_PIECES for count in repeats):
            return Declined("the repeats are not small constants")
        for axis, count in enumerate(repeats):
            x = x if count == 1 else nn.Concat(*[x] * count, axis=axis)
        return x


class BroadcastToTile(Decomposition):
    """broadcast(x) -> tile(x), where the sizes that grow are fixed"""

    numerics = EXACT
    roots = (nn.Broadcast,)

    def decompose(self, op: nn.Broadcast) -> Outcome:
        target = tensor(op).dims
        source = padded(tensor(op.x).dims, len(target))
        pairs = list(zip(source, target, strict=True))
        repeats = [1 if a == b else b for a, b in pairs if a == b or (a == 1 and type(b) is int)]
        if len(repeats) < len(pairs):
            return Declined("a size that grows is not fixed")
        x = reshaped(op.x, source)
        return x if source == target else nn.Tile(x, nn.constant(repeats, I64))


class BroadcastToMultiply(Decomposition):
    """broadcast(x) -> x * ones"""

    numerics = EXACT
    roots = (nn.Broadcast,)
    penalty = 2

    def decompose(self, op: nn.Broadcast) -> Outcome:
        shape = tensor(op.shape).ints
        if shape is None or tensor(op).dtype.kind not in "iuf":
            return None
        own = padded(tensor(op.x).dims, len(shape))
        pairs = zip(shape, own[len(own) - len(shape) :], strict=True)
        grown = [1 if size == old else size for size, old in pairs]
        return nn.Multiply(op.x, nn.Broadcast(number(1, op), nn.constant(grown, I64)))


class FillToExpand(Decomposition):
    """ONNX's ConstantOfShape -> its Expand"""

    numerics = EXACT
    roots = (nn.Broadcast,)

    def decompose(self, op: nn.Broadcast) -> Outcome:
        is_fill = op.mode == "numpy" and tensor(op.x).shape == ()
        return op.with_inputs(op.x, op.shape, mode="bidirectional") if is_fill else None


class PadToConcat(Decomposition):
    """pad(x) -> concat(fill, x, fill)"""

    numerics = EXACT
    roots = (nn.Pad,)

    def decompose(self, op: nn.Pad) -> Outcome:
        x: Value = op.x
        if op.mode != "constant" or tensor(op).dtype.kind == "s":
            return None
        amounts = op.amounts()
        grows = all(dims.at_most(0, amount) for pair in amounts or () for amount in pair)
        if amounts is None or not (grows or bounds(op.operands[1])[0] >= 0):
            return Declined(
                "the amounts may be negative, or have no fixed size", needs_fixed_size=True
            )
        fill = number(0, op) if op.fill is None else reshaped(op.fill, ())
        for axis, pair in enumerate(amounts):
            if any(pair):
                shapes = (tensor(x).with_dim(axis, amount).dims for amount in pair)
                sides = (shape_value(shape, *op.operands) for shape in shapes)
                before, after = (nn.Broadcast(fill, side) for side in sides)
                parts = (before if pair[0] else None, x, after if pair[1] else None)
                x = nn.Concat(*filter(None, parts), axis=axis)
        return x


class PadToGather(Decomposition):
    """pad(x) -> gather(x, indices), for the modes that repeat elements"""

    numerics = EXACT
    roots = (nn.Pad,)

    def decompose(self, op: nn.Pad) -> Outcome:
        x: Value = op.x
        if op.mode == "constant":
            return None
        if (amounts := op.amounts()) is None or tensor(op.pads).ints is None:
            return Declined("the amounts are not constant")
        for axis, pair in enumerate(amounts):
            if any(pair):
                indices = nn.Pad(np.arange(static_size(x, axis)), np.array(pair), mode=op.mode)
                x = nn.Gather(x, indices, axis=axis)
        return x


class TriluToWhere(Decomposition):
    """trilu(x) -> where(column - row >= k, x, 0), or <= for the lower one"""

    numerics = EXACT
    roots = (nn.Trilu,)

    def decompose(self, op: nn.Trilu) -> Outcome:
        if tensor(op).dtype.kind == "s":
            return None
        rows = along(positions(op.x, -2), 0, 2)
        diagonal = rows if op.k is None else nn.Add(rows, reshaped(op.k, ()))
        dropped = (nn.Less if op.upper else nn.Greater)(positions(op.x, -1), diagonal)
        if tensor(op).dtype.kind == "b":
            return nn.LogicalAnd(nn.LogicalNot(dropped), op.x)
        return nn.Where(dropped, 0, op.x)


class ShapeToSlice(Decomposition):
    """shape_of(x, start, end) -> slice(shape_of(x))"""

    numerics = EXACT
    roots = (nn.ShapeOf,)

    def decompose(self, op: nn.ShapeOf) -> Outcome:
        end = TO_THE_END if op.end is None else op.end
        return sliced(nn.ShapeOf(op.x), 0, op.start, end) if op.field_values else None


class SizeToProduct(Decomposition):
    """size(x) -> reduce_prod(shape_of(x))"""

    numerics = EXACT
    roots = (nn.Size,)

    def decompose(self, op: nn.Size) -> Outcome:
        return nn.ReduceProd(nn.ShapeOf(op.x), keepdims=False)


class BlocksToTranspose(Decomposition):
    """depth_to_space and space_to_depth -> reshape, transpose, reshape"""

    numerics = EXACT
    roots = (nn.Blocks,)

    def decompose(self, op: nn.Blocks) -> Outcome:
        (batch, channels, height, width), side = tensor(op.x).dims, op.blocksize
        is_block_first = op.mode == "DCR"
        middle: Shape
        parts: Shape
        if isinstance(op, nn.SpaceToDepth):
            middle = (channels, height // side, side)
            parts = (batch, *middle, width // side, side)
            order = (0, 3, 5, 1, 2, 4) if is_block_first else (0, 1, 3, 5, 2, 4)
        else:
            depth = channels // side**2
            middle = (side, side, depth) if is_block_first else (depth, side, side)
            parts = (batch, *middle, height, width)
            order = (0, 3, 4, 1, 5, 2) if is_block_first else (0, 1, 4, 2, 5, 3)
        return reshaped(nn.Transpose(reshaped(op.x, parts), perm=order), tensor(op).dims)
