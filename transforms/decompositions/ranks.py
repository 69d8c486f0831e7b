"""Rebuilds an op at a lower rank, between reshapes. `bridges` then joins the reshapes."""

from collections.abc import Callable, Hashable, Sequence
from itertools import groupby
from typing import TypeAlias

from xdsl.ir import SSAValue

from planish.dialects import dims, nn
from planish.dialects.dims import Shape
from planish.dialects.dtypes import I64
from planish.dialects.op import NnOp
from planish.dialects.ops.elementwise import Elementwise
from planish.transforms.decompositions.base import Workaround
from planish.transforms.rewrite.rule import EXACT, ROUNDING, Outcome
from planish.transforms.toolkit.build import Value, tensor
from planish.transforms.toolkit.reshape import padded, reshaped
from planish.transforms.toolkit.sizes import shape_value

Groups: TypeAlias = list[list[int]]
"""Runs of axes, each of which becomes one."""


def grouped(axes: Sequence[int], kind: Callable[[int], Hashable]) -> Groups:
    return [list(run) for _, run in groupby(axes, kind)]


def merged_shape(shape: Shape, groups: Groups) -> Shape:
    return tuple(dims.product(shape[axis] for axis in group) for group in groups)


def _broadcast_groups(result: Shape, operands: Sequence[Shape]) -> Groups:
    """Neighbours merge where each operand either repeats along both, or along neither."""

    def kind(axis: int) -> Hashable:
        sizes = [shape[axis] for shape in operands]
        is_known = all(size in (1, result[axis]) for size in sizes)
        return tuple(size == 1 for size in sizes) if is_known else axis

    return grouped([axis for axis, size in enumerate(result) if size != 1], kind)


class _Batched:
    """The axes along which an elementwise op or a product broadcasts its operands."""

    def __init__(self, op: NnOp) -> None:
        self.own = 2 if isinstance(op, nn.MatMul) else 0
        self.result = tensor(op).dims[: tensor(op).rank - self.own]
        self.shapes = {
            value: padded(tensor(value).dims, tensor(op).rank)
            for value in op.operands
            if tensor(value).rank > self.own
        }
        self.is_plain = all(tensor(value).rank >= self.own for value in op.operands)

    def groups(self, without: SSAValue | None = None) -> Groups:
        others = [shape for value, shape in self.shapes.items() if value is not without]
        return _broadcast_groups(self.result, others)

    def rest(self, value: SSAValue) -> Shape:
        return self.shapes[value][len(self.result) :]


class MergeBatchAxes(Workaround):
    """An elementwise op or a product -> the same, with the axes merged that broadcast alike"""

    numerics = EXACT
    roots = (Elementwise, nn.MatMul)
    lifts = ("max_rank",)

    def decompose(self, op: NnOp) -> Outcome:
        batched = _Batched(op)
        if not batched.is_plain or len(groups := batched.groups()) == len(batched.result):
            return None
        lowered = {
            value: reshaped(value, (*merged_shape(shape, groups), *batched.rest(value)))
            for value, shape in batched.shapes.items()
        }
        new = op.with_inputs(*(value and lowered.get(value, value) for value in op.inputs))
        return reshaped(new, tensor(op).dims)


class BroadcastOperand(Workaround):
    """op(a, b) -> op(a, broadcast(b)), after which more axes broadcast alike"""

    numerics = EXACT
    roots = (Elementwise, nn.MatMul)
    lifts = ("max_rank", "equal_shapes")
    penalty = 2

    def decompose(self, op: NnOp) -> Outcome:
        batched = _Batched(op)
        count = len(batched.result)
        repeated = [v for v, shape in batched.shapes.items() if shape[:count] != batched.result]
        if not batched.is_plain or not repeated:
            return None
        chosen = min(repeated, key=lambda value: len(batched.groups(without=value)))
        sizes = shape_value((*batched.result, *[1] * batched.own), *op.operands)
        whole = nn.Broadcast(chosen, sizes, mode="bidirectional")
        return op.with_inputs(*(whole if value is chosen else value for value in op.inputs))


def _broadcast_to(x: Value, shape: Shape, op: nn.Broadcast) -> Value:
    return nn.Broadcast(x, shape_value(shape, *op.operands), mode="bidirectional")


class MergeBroadcastAxes(Workaround):
    """broadcast(x) -> the same, with neighbours merged that both grow or both stay"""

    numerics = EXACT
    roots = (nn.Broadcast,)
    lifts = ("max_rank",)

    def decompose(self, op: nn.Broadcast) -> Outcome:
        result = tensor(op).dims
        source = padded(tensor(op.x).dims, len(result))
        if source == result:
            return reshaped(op.x, result)
        if len(groups := _broadcast_groups(result, [source])) == len(result):
            return None
        lowered = reshaped(op.x, merged_shape(source, groups))
        return reshaped(_broadcast_to(lowered, merged_shape(result, groups), op), result)


class BroadcastAxisByAxis(Workaround):
    """broadcast(x) -> a broadcast for each axis that grows"""

    numerics = EXACT
    roots = (nn.Broadcast,)
    lifts = ("max_rank",)

    def decompose(self, op: nn.Broadcast) -> Outcome:
        result = tensor(op).dims
        shape = list(padded(tensor(op.x).dims, len(result)))
        if len(grown := [a for a, size in enumerate(shape) if size != result[a]]) < 2:
            return None
        x: Value = op.x
        for axis in grown:
            shape[axis] = result[axis]
            x = _broadcast_to(x, tuple(shape), op)
        return x


def _moved_runs(op: nn.Transpose) -> Groups:
    """Returns the runs of axes that stay together, in their new order. Unit axes are left out."""
    kept = [axis for axis, size in enumerate(tensor(op.x).dims) if size != 1]
    order = [axis for axis in op.permutation if axis in kept]
    return grouped(order, lambda axis: kept.index(axis) - order.index(axis))


class MergeTransposeAxes(Workaround):
    """transpose(x) -> the same, without unit axes and with those merged that move together"""

    numerics = EXACT
    roots = (nn.Transpose,)
    lifts = ("max_rank",)

    def decompose(self, op: nn.Transpose) -> Outcome:
        if len(runs := _moved_runs(op)) == tensor(op).rank:
            return None
        if len(runs) < 2:
            return reshaped(op.x, tensor(op).dims)
        before = sorted(runs)
        lowered = reshaped(op.x, merged_shape(tensor(op.x).dims, before))
        return reshaped(nn.Transpose(lowered, perm=[*map(before.index, runs)]), tensor(op).dims)


class TransposeInTwo(Workaround):
    """transpose(x) -> one that puts the first axis that moves in its place, then the rest"""

    numerics = EXACT
    roots = (nn.Transpose,)
    lifts = ("max_rank",)

    def decompose(self, op: nn.Transpose) -> Outcome:
        wanted = list(op.permutation)
        if len(_moved_runs(op)) < len(wanted) or wanted == sorted(wanted):
            return None
        placed = wanted[: next(at for at, axis in enumerate(wanted) if at != axis) + 1]
        if (first := placed + sorted(wanted[len(placed) :])) == wanted:
            return None
        return nn.Transpose(nn.Transpose(op.x, perm=first), perm=[*map(first.index, wanted)])


class TransposeByRotations(Workaround):
    """transpose(x) -> transposes that each move one axis to the end, and so need only rank 3"""

    numerics = EXACT
    roots = (nn.Transpose,)
    lifts = ("max_rank",)

    def decompose(self, op: nn.Transpose) -> Outcome:
        wanted = list(op.permutation)
        if len(_moved_runs(op)) < max(len(wanted), 4):
            return None
        in_order = next(n for n in range(len(wanted), 0, -1) if wanted[:n] == sorted(wanted[:n]))
        order, x = sorted(wanted), op.x
        for axis in wanted[in_order:]:
            following = [*(other for other in order if other != axis), axis]
            if following != order:
                x, order = nn.Transpose(x, perm=[*map(order.index, following)]).result, following
        return x


def _around(rank: int, acting: Sequence[int]) -> Groups:
    """Returns each of the `acting` axes alone, and the runs between them."""
    return grouped(range(rank), lambda axis: axis if axis in acting else None)


def _lowered(x: SSAValue, groups: Groups) -> SSAValue:
    return reshaped(x, merged_shape(tensor(x).dims, groups))


def _restored(new: NnOp, op: NnOp) -> list[SSAValue]:
    pairs = zip(new.results, op.results, strict=True)
    return [reshaped(result, tensor(old).dims) for result, old in pairs]


class MergeAroundAxis(Workaround):
    """An op along one axis -> the same on [before, axis, after]"""

    numerics = EXACT
    lifts = ("max_rank",)
    roots = (
        *(nn.Concat, nn.Split, nn.Gather, nn.GatherElements, nn.AlongAxis, nn.ArgReduction),
        *(nn.TopK, nn.Accumulation, nn.LpNormalization),
    )

    def decompose(self, op: NnOp) -> Outcome:
        first, inputs = tensor(op.operands[0]), list[Value | None](op.inputs)
        given = tensor(op.axis).item if isinstance(op, nn.Accumulation) else getattr(op, "axis")  # noqa: B009
        if given is None:
            return None
        groups = _around(first.rank, [axis := first.axis(given)])
        if isinstance(op, nn.Gather) and tensor(op.index).rank > 1:
            inputs[1] = reshaped(op.index, (tensor(op.index).size,))
        elif len(groups) == first.rank:
            return None
        if isinstance(op, nn.GatherElements):
            if tensor(op.index).with_dim(axis, 1).dims != first.with_dim(axis, 1).dims:
                return None
            inputs[1] = _lowered(op.index, groups)
        for index, value in enumerate(op.inputs):
            if value and op.slot(index).tied:
                inputs[index] = _lowered(value, groups)
        place = groups.index([axis])
        if isinstance(op, nn.Accumulation):
            return _restored(op.with_inputs(inputs[0], place), op)
        return _restored(op.with_inputs(*inputs, axis=place), op)


_AlongAxes: TypeAlias = nn.Slice | nn.Pad | nn.Tile


def _amounts(op: _AlongAxes) -> dict[int, Shape] | None:
    """Returns the bounds, the padding or the repeats for each axis that `op` changes."""
    if isinstance(op, nn.Slice):
        return None if (ranges := op.ranges()) is None else dict(ranges)
    if isinstance(op, nn.Pad):
        pairs = op.amounts()
        return None if pairs is None else {a: p for a, p in enumerate(pairs) if p != (0, 0)}
    return {a: (n,) for a, n in enumerate(tensor(op.repeats).entries()) if n != 1}


def _with_amounts(op: _AlongAxes, x: Value, amounts: dict[int, Shape]) -> NnOp:
    def column(rows: Sequence[Shape], *indices: int) -> SSAValue:
        return shape_value([row[i] for i in indices for row in rows], *op.operands[1:], op.x)

    if isinstance(op, nn.Slice):
        rows = list(amounts.values())
        return nn.Slice(x, column(rows, 0), column(rows, 1), list(amounts), column(rows, 2))
    neutral = (0, 0) if isinstance(op, nn.Pad) else (1,)
    every = column([amounts.get(a, neutral) for a in range(tensor(x).rank)], *range(len(neutral)))
    return op.with_inputs(x, every, op.fill) if isinstance(op, nn.Pad) else nn.Tile(x, every)


class MergeUntouchedAxes(Workaround):
    """A slice, a pad or a tile -> the same, with the axes merged that it leaves alone"""

    numerics = EXACT
    roots = (nn.Slice, nn.Pad, nn.Tile)
    lifts = ("max_rank",)

    def decompose(self, op: _AlongAxes) -> Outcome:
        if not (amounts := _amounts(op)):
            return None if amounts is None else op.x
        if len(groups := _around(tensor(op).rank, list(amounts))) == tensor(op).rank:
            return None
        moved = {groups.index([axis]): amount for axis, amount in amounts.items()}
        return _restored(_with_amounts(op, _lowered(op.x, groups), moved), op)


class OneAxisAtATime(Workaround):
    """A slice, a pad or a tile -> one for each axis that it changes"""

    numerics = EXACT
    roots = (nn.Slice, nn.Pad, nn.Tile)
    lifts = ("max_rank",)

    def decompose(self, op: _AlongAxes) -> Outcome:
        if len(amounts := _amounts(op) or {}) < 2:
            return None
        x: Value = op.x
        for axis, amount in amounts.items():
            x = _with_amounts(op, x, {axis: amount})
        return x


class MergeReducedAxes(Workaround):
    """reduce(x) -> the same, with neighbours merged that are both reduced or both kept"""

    numerics = ROUNDING
    roots = (nn.Reduction,)
    lifts = ("max_rank",)

    def decompose(self, op: nn.Reduction) -> Outcome:
        if not (axes := op.reduced_axes()):
            return None
        groups = grouped(range(tensor(op.x).rank), axes.__contains__)
        if len(groups) == tensor(op.x).rank:
            return None
        places = [place for place, group in enumerate(groups) if group[0] in axes]
        return _restored(op.with_inputs(_lowered(op.x, groups), places), op)


class ReduceAxisByAxis(Workaround):
    """reduce(x) -> a reduction for each axis"""

    numerics = ROUNDING
    lifts = ("max_rank", "axes")
    roots = (nn.ReduceSum, nn.ReduceMean, nn.ReduceProd, nn.ReduceMax, nn.ReduceMin)

    def decompose(self, op: nn.Reduction) -> Outcome:
        is_truncated = isinstance(op, nn.ReduceMean) and not tensor(op).dtype.is_float
        if len(axes := op.reduced_axes() or ()) < 2 or is_truncated:
            return None
        x: Value = op.x
        for axis in sorted(axes, reverse=True):
            x = op.with_inputs(x, nn.constant([axis], I64))
        return x


class MergeNormalizedAxes(Workaround):
    """A normalisation -> the same on [rows, features], or on [batch, channels, rest]"""

    numerics = ROUNDING
    lifts = ("max_rank",)
    roots = (nn.TrailingNormalization, nn.ChannelNormalization)

    def decompose(self, op: nn.TrailingNormalization | nn.ChannelNormalization) -> Outcome:
        x, *others = op.operands
        shape = tensor(x).dims
        if isinstance(op, nn.ChannelNormalization):
            lowered = _lowered(x, _around(len(shape), [0, 1]))
            return _restored(op.with_inputs(lowered, *others), op) if len(shape) > 3 else None
        axis = tensor(x).axis(op.axis)
        features = (1,) * axis + shape[axis:]
        if len(shape) <= 2 or any(padded(tensor(v).dims, len(shape)) != features for v in others):
            return None
        rows = reshaped(x, (dims.product(shape[:axis]), count := dims.product(features)))
        flat = (reshaped(value, (count,)) for value in others)
        return _restored(op.with_inputs(rows, *flat, axis=-1), op)


class MergeQuantizedAxes(Workaround):
    """quantize(x) or dequantize(x) -> the same on [before, axis, after]"""

    numerics = EXACT
    roots = (nn.LinearQuantization,)
    lifts = ("max_rank",)

    def decompose(self, op: nn.QuantizeLinear | nn.DequantizeLinear) -> Outcome:
        x = tensor(op.x)
        axes = [] if tensor(op.scale).size == 1 else [x.axis(op.axis)]
        if op.block_size or len(groups := _around(x.rank, axes)) == x.rank:
            return None
        place = groups.index(axes) if axes else 0
        return _restored(op.with_inputs(_lowered(op.x, groups), *op.inputs[1:], axis=place), op)
