"""The rules that give an op one more leading axis, which holds the batch.

Each takes the op of one sample and what stands for its operands, and builds results that start
with the batch. It returns None, or raises `InvalidOp`, where it cannot.
"""

import string
from collections.abc import Iterable, Sequence
from functools import singledispatch
from typing import Any, TypeAlias

from xdsl.ir import SSAValue

from planish.dialects import nn
from planish.dialects.dtypes import I64
from planish.dialects.errors import InvalidOp
from planish.dialects.inference import facts, set_facts
from planish.dialects.op import NnOp
from planish.dialects.tensor import unknown_shape
from planish.transforms.surgery.batching.values import Batch, Carried, PerSample
from planish.transforms.toolkit.build import Value, cast, moved_axis, sliced
from planish.transforms.toolkit.reshape import repeated

_Operand: TypeAlias = Carried | None


def lift(batch: Batch, op: NnOp, operands: Sequence[_Operand]) -> list[PerSample] | None:
    if (new := _lifted(op, batch, *operands)) is None:
        return None
    values = new.results if isinstance(new, NnOp) else [new]
    pairs = zip(values, op.results, strict=True)
    results = [PerSample(batch, value, facts(old).dims) for value, old in pairs]
    shapes = [(facts(x.value).dims, x.sample) for x in results]
    if any(len(shape) != 1 + len(own) or shape[0] != batch.size for shape, own in shapes):
        return None
    first = next((x for x in operands if isinstance(x, PerSample)), None)
    return [_like(result, first) for result in results]


def _like(result: PerSample, operand: PerSample | None) -> PerSample:
    """Puts the batch back on the axis that it had in the operand, if the result still has it."""
    if operand is None or (index := operand.unit_axis) is None:
        return result
    is_kept = len(result.sample) == len(operand.sample) and result.sample[index] == 1
    return result.moved(operand.place) if is_kept else result


def _shared(*operands: _Operand) -> list[Any]:
    if any(isinstance(x, PerSample) for x in operands):
        raise InvalidOp("an operand must be the same for all samples")
    return list(operands)


def _padded(x: _Operand, rank: int) -> SSAValue | None:
    """Lines an operand up with a result whose samples have this rank, as broadcasting does."""
    if not isinstance(x, PerSample):
        return x
    added = list(range(1, 1 + rank - len(x.sample)))
    return nn.Unsqueeze(x.at(None), added).result if added else x.at(None)


def _next(axis: int) -> int:
    """Returns what an axis is called behind the batch. One that counts from the end stays."""
    return axis + (axis >= 0)


def _next_axes(axes: Iterable[int] | None) -> list[int]:
    if axes is None:
        raise InvalidOp("the axes are not known")
    return list(map(_next, axes))


def _after(first: Any, vector: SSAValue) -> Value:
    return nn.Concat(first, vector, axis=0)


@singledispatch
def _lifted(op: NnOp, batch: Batch, *operands: _Operand) -> Value | None:
    """Covers the ops that broadcast all their operands."""
    is_aligned = not isinstance(op, nn.EltwiseN) or op.axis is None
    if not (op.elementwise and is_aligned) and not isinstance(op, nn.Gated):
        return None
    if isinstance(op, nn.Clip):  # whose bounds are single numbers
        _shared(*operands[1:])
    return op.with_inputs(*(_padded(x, facts(op.result).rank) for x in operands))


@_lifted.register
def _along_axis(
    op: nn.AlongAxis
    | nn.ArgReduction
    | nn.LogCumSumExp
    | nn.LpNormalization
    | nn.OneHot
    | nn.SimplifiedLayerNormalization
    | nn.Split
    | nn.TopK
    | nn.TrailingNormalization,
    batch: Batch,
    x: Carried,
    *others: _Operand,
) -> Value:
    return op.with_inputs(batch.placed(x), *_shared(*others), axis=_next(op.axis))


@_lifted.register
def _quantization(op: nn.LinearQuantization, batch: Batch, x: Carried, *others: _Operand) -> Value:
    """One scale for each sample becomes a list along the batch, which older opsets lack."""
    if op.block_size:
        return op.with_inputs(
            *(batch.placed(each) for each in (x, *others) if each), axis=_next(op.axis)
        )
    is_own = any(isinstance(each, PerSample) for each in others)
    if is_own and facts(op.scale).size == 1 and batch.has_opset(13):
        lists = (batch.reshaped(batch.placed(each), (batch.size,)) for each in others if each)
        return op.with_inputs(batch.placed(x), *lists, axis=0)
    return op.with_inputs(batch.placed(x), *_shared(*others), axis=_next(op.axis))


@_lifted.register
def _all_along_axis(
    op: nn.Concat | nn.GatherElements | nn.ScatterElements, batch: Batch, *operands: Carried
) -> Value:
    def ranked(x: Carried) -> Carried:
        if not isinstance(x, PerSample) and facts(x).shape is None:  # the op demands its own rank
            set_facts(x := nn.Identity(x).result, facts(x).with_shape(unknown_shape(rank)))
        return x

    rank = facts(op.result).rank
    return op.with_inputs(*(batch.placed(ranked(x)) for x in operands), axis=_next(op.axis))


@_lifted.register
def _on_last_axes(
    op: nn.Trilu | nn.MatMulNBits | nn.Dropout | nn.Bernoulli,
    batch: Batch,
    x: Carried,
    *others: _Operand,
) -> Value:
    return op.with_inputs(batch.placed(x), *_shared(*others))


@_lifted.register
def _random(op: nn.RandomOfShape, batch: Batch, shape: Carried) -> Value:
    new: NnOp = op.with_inputs(_after(batch.vector([batch.size]), *_shared(shape)))
    return new


@_lifted.register
def _reduction(op: nn.Reduction, batch: Batch, x: Carried, axes: _Operand) -> Value:
    _shared(axes)
    if listed := _next_axes(op.reduced_axes()):
        return op.with_inputs(batch.placed(x), listed)
    return op.with_inputs(nn.Unsqueeze(batch.placed(x), [-1]), [-1], keepdims=False)


@_lifted.register
def _standardized(op: nn.MeanVarianceNormalization, batch: Batch, x: Carried) -> Value | None:
    axes = _next_axes(op.axes or range(facts(op.x).rank))
    return op.with_inputs(batch.placed(x), axes=axes) if axes else None


@_lifted.register
def _accumulation(op: nn.Accumulation, batch: Batch, x: Carried, axis: Carried) -> Value:
    (along,) = _next_axes(facts(op.axis).ints)
    return op.with_inputs(batch.placed(x), along)


@_lifted.register
def _transpose(op: nn.Transpose, batch: Batch, x: Carried) -> Value:
    return nn.Transpose(batch.placed(x), perm=[0, *_next_axes(op.permutation)])


@_lifted.register
def _slice(op: nn.Slice, batch: Batch, x: Carried, *bounds: _Operand) -> Value:
    starts, ends, _, steps = _shared(*bounds)
    axes = nn.constant(_next_axes(op.ranges()), facts(starts).dtype)
    return nn.Slice(batch.placed(x), starts, ends, axes, steps)


@_lifted.register
def _pad(op: nn.Pad, batch: Batch, x: Carried, *others: _Operand) -> Value:
    pads, fill, axes = _shared(*others)
    if axes is not None:
        return op.with_inputs(batch.placed(x), pads, fill, _next_axes(facts(axes).ints))
    rank = facts(op.x).rank
    pads = nn.Concat([0], sliced(pads, 0, 0, rank), [0], sliced(pads, 0, rank), axis=0)
    return op.with_inputs(batch.placed(x), pads, fill)


@_lifted.register
def _tile(op: nn.Tile, batch: Batch, x: Carried, repeats: Carried) -> Value:
    return nn.Tile(batch.placed(x), _after([1], *_shared(repeats)))


@_lifted.register
def _broadcast(op: nn.Broadcast, batch: Batch, x: Carried, shape: Carried) -> Value:
    return nn.Broadcast(_padded(x, facts(op.result).rank), *_shared(shape), mode="bidirectional")


@_lifted.register
def _reshape(op: nn.Reshape, batch: Batch, x: Carried, shape: Carried) -> Value:
    """Covers a shape of which inference knows too little."""
    first = batch.vector([batch.size]) if op.allowzero else [0]
    return op.with_inputs(batch.placed(x), _after(first, *_shared(shape)))


@_lifted.register
def _product(op: nn.BatchedProduct, batch: Batch, lhs: Carried, rhs: Carried) -> Value | None:
    ranks = facts(op.lhs).rank, facts(op.rhs).rank
    if isinstance(op, nn.MatMul) and ranks[1] <= 2 and not isinstance(rhs, PerSample):
        return nn.MatMul(batch.placed(lhs), rhs)
    if min(ranks) < 2 or (
        isinstance(op, nn.FusedMatMul) and (op.trans_batch_a or op.trans_batch_b)
    ):
        return None
    return op.with_inputs(_padded(lhs, max(ranks)), _padded(rhs, max(ranks)))


@_lifted.register
def _integer_product(
    op: nn.MatMulInteger, batch: Batch, lhs: Carried, *others: _Operand
) -> Value | None:
    if facts(op.rhs).rank != 2 or any(
        facts(zero).size != 1 for zero in [op.lhs_zero_point] if zero
    ):
        return None
    return op.with_inputs(batch.placed(lhs), *_shared(*others))


@_lifted.register
def _einsum(op: nn.Einsum, batch: Batch, *operands: Carried) -> Value | None:
    terms, result = op.terms()
    if (label := next((c for c in string.ascii_lowercase if c not in op.equation), None)) is None:
        return None
    own = [label * isinstance(x, PerSample) + term for x, term in zip(operands, terms, strict=True)]
    values = (x.at(None) if isinstance(x, PerSample) else x for x in operands)
    return nn.Einsum(*values, equation=f"{','.join(own)}->{label}{result}")


@_lifted.register
def _gather(op: nn.Gather, batch: Batch, data: Carried, index: Carried) -> Value:
    axis, count = facts(op.data).axis(op.axis), facts(op.index).rank
    if not isinstance(index, PerSample):
        return nn.Gather(batch.placed(data), index, axis=axis + 1)
    if not isinstance(data, PerSample):
        return moved_axis(nn.Gather(data, index.at(None), axis=axis), axis, 0)
    coordinates = nn.Unsqueeze(cast(index.at(None), I64), [-1])
    rows = nn.GatherND(moved_axis(data.at(None), axis + 1, 1), coordinates, batch_dims=1)
    picked, earlier = range(1, 1 + count), range(1 + count, 1 + count + axis)
    later = range(earlier.stop, 1 + facts(op.result).rank)
    return nn.Transpose(rows, perm=[0, *earlier, *picked, *later])


@_lifted.register
def _gather_nd(op: nn.GatherND, batch: Batch, data: Carried, index: Carried) -> Value:
    if not isinstance(data, PerSample) and not op.batch_dims:
        return nn.GatherND(data, batch.placed(index))
    return nn.GatherND(batch.placed(data), batch.placed(index), batch_dims=op.batch_dims + 1)


@_lifted.register
def _scatter_nd(op: nn.ScatterND, batch: Batch, *operands: Carried) -> Value:
    """Shared coordinates pick slices that hold the batch. Others get their sample's number."""
    *places, depth = facts(op.index).dims
    if not isinstance(shared := operands[1], PerSample) and isinstance(depth, int):
        data, updates = batch.placed(operands[0]), batch.placed(operands[2])
        new = op.with_inputs(
            moved_axis(data, 0, depth), shared, moved_axis(updates, 0, len(places))
        )
        return moved_axis(new, depth, 0)
    data, index, updates = map(batch.placed, operands)
    count = nn.Squeeze(batch.vector([batch.size]), [0])
    numbers = nn.Unsqueeze(nn.Range(0, count, 1), list(range(1, facts(index).rank)))
    column = repeated(numbers.result, (*facts(index).dims[:-1], 1), *batch.inputs, index)
    return op.with_inputs(data, nn.Concat(column, cast(index, I64), axis=-1), updates)
