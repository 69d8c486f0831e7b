"""Follows an axis from an op's result to its operands, where it works on each position alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

from xdsl.ir import OpResult, SSAValue

from planish.dialects import dims, nn
from planish.dialects.dims import Dim, Shape
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.tensor import UnknownRank


@dataclass(frozen=True)
class Axis:
    """A reshape may have merged the positions with `outer` and `inner` sizes into one axis."""

    index: int
    outer: Dim = 1
    inner: Dim = 1

    @property
    def is_merged(self) -> bool:
        return (self.outer, self.inner) != (1, 1)

    def length(self, shape: Shape) -> Dim:
        return shape[self.index] // (self.outer * self.inner)

    def resized(self, shape: Shape, length: Dim) -> Shape:
        return (*shape[: self.index], self.outer * length * self.inner, *shape[self.index + 1 :])


_Indices: TypeAlias = Sequence[int | None] | None
"""The axis of each operand, or None for one that every position reads whole. It may stop early."""

_ON_ROWS = (
    nn.MatMulNBits,
    nn.MicrosoftGelu,
    nn.BiasGelu,
    nn.FastGelu,
    nn.QuickGelu,
)
"""These work on the last axis of their first operand."""


def operand_axes(result: SSAValue, axis: Axis) -> list[Axis | None] | None:
    """For each of the op's `inputs`: the axis with the same positions, or None if it has none.

    None in place of the list where the op mixes positions, or is not known to keep them apart.
    """
    if not isinstance(result, OpResult) or not isinstance(op := result.op, NnOp) or op.is_random:
        return None
    try:
        shape = facts(result).dims
        if isinstance(op, nn.Reshaping):
            source = _before_reshape(facts(op.x).dims, shape, axis)
            return [source, *[None] * (len(op.inputs) - 1)] if source else None
        if (indices := _indices(op, axis.index, len(shape))) is None:
            return None
        found: list[Axis | None] = [None] * len(op.inputs)
        for place, (value, index) in enumerate(zip(op.inputs, indices, strict=False)):
            if value is not None and index is not None:
                size, whole = facts(value).dims[index], shape[axis.index]
                if size == whole or (spans(size, whole) and not axis.is_merged):
                    found[place] = replace(axis, index=index)
                elif size != 1:
                    return None
    except UnknownRank:
        return None
    return found


def spans(size: Dim, whole: Dim) -> bool:
    """Whether an axis of `size` broadcasts to `whole` without being repeated."""
    return size == whole or dims.at_most(dims.minimum(whole, 2), size)


def only_broadcasts(op: nn.Tile) -> bool:
    return all(
        1 in pair for pair in zip(facts(op.x).dims, facts(op.repeats).entries(), strict=True)
    )


def _before_reshape(source: Shape, shape: Shape, axis: Axis) -> Axis | None:
    before = dims.product((*shape[: axis.index], axis.outer))
    after = dims.product((axis.inner, *shape[axis.index + 1 :]))
    for index, size in enumerate(() if 0 in source else source):
        outer = dims.exact_quotient(before, dims.product(source[:index]))
        inner = dims.exact_quotient(after, dims.product(source[index + 1 :]))
        if outer and inner and dims.product((outer, axis.length(shape), inner)) == size:
            return Axis(index, outer, inner)
    return None


def _aligned(values: Sequence[SSAValue | None], axis: int, rank: int) -> list[int | None]:
    """As broadcasting lines the operands up."""
    indices = (-1 if value is None else axis - rank + facts(value).rank for value in values)
    return [index if index >= 0 else None for index in indices]


def _indices(op: NnOp, axis: int, rank: int) -> _Indices:
    match op:
        case nn.EltwiseN():
            return None  # it has a broadcasting of its own
        case _ if op.elementwise or isinstance(op, nn.Gated):
            return _aligned(op.inputs, axis, rank)
        case nn.Gathering() | nn.GatherBlockQuantized() | nn.OneHot() | nn.ScatterElements():
            return _of_indexing(op, axis, rank)
        case _ if op.moves_data or isinstance(op, nn.Pad | nn.Trilu):
            return _of_layout(op, axis, rank)
        case nn.BatchedProduct() | nn.Gemm() | nn.Einsum():
            return _of_product(op, axis, rank)
        case nn.Attention():
            return _of_queries(op, axis, rank)
        case nn.RotaryEmbedding() if axis in (0, rank - 2):
            own = min(axis, 1)
            return [axis, None, None, own] if op.positions else [axis, own, own]
        case nn.Reduction() | nn.ArgReduction():
            reduced = op.reduced_axes() if isinstance(op, nn.Reduction) else None
            reduced = facts(op.x).axes([op.axis]) if isinstance(op, nn.ArgReduction) else reduced
            kept = [a for a in range(facts(op.x).rank) if op.keepdims or a not in (reduced or ())]
            return None if reduced is None or kept[axis] in reduced else [kept[axis]]
        case nn.AlongAxis() | nn.LpNormalization() | nn.TopK():
            return [axis] if axis != op.axis % rank else None
        case nn.Accumulation() if (along := facts(op.axis).item) is not None:
            return [axis] if axis != along % rank else None
        case nn.TrailingNormalization() | nn.SimplifiedLayerNormalization():
            return _aligned(op.inputs, axis, rank) if axis < op.axis % rank else None
        case nn.SkipNormalization() if axis < rank - 1:
            return _aligned(op.inputs[:2], axis, rank)
        case nn.LinearQuantization() if not op.block_size:
            is_shared = all(facts(value).size == 1 for value in op.operands[1:])
            return [axis] if is_shared or axis != op.axis % rank else None
        case nn.BatchNormalization() if axis != 1 and len(op.results) == 1:
            return [axis]
        case nn.Conv() if axis == 0 or _is_pointwise(op, axis - 2):
            return [axis]
    return [axis] if isinstance(op, _ON_ROWS) and axis < rank - 1 else None


def _is_pointwise(op: nn.Conv, axis: int) -> bool:
    pads = op.explicit_pads
    if axis < 0 or pads is None or any(pads[axis :: len(op.kernel)]):
        return False
    return op.kernel[axis] == op.explicit_strides[axis] == 1


def _of_layout(op: NnOp, axis: int, rank: int) -> _Indices:
    match op:
        case nn.Transpose():
            return [op.permutation[axis]]
        case nn.Broadcast():
            return _aligned([op.x], axis, rank)
        case nn.Concat() if axis != op.axis % rank:
            return [axis] * len(op.values)
        case nn.Split() if axis != op.axis % rank:
            return [axis]
        case nn.Slice() if axis not in (op.ranges() or [axis]):
            return [axis]
        case nn.Tile() if facts(op.repeats).entries()[axis] == 1 or only_broadcasts(op):
            return [axis]
        case nn.Pad() if (amounts := op.amounts()) and amounts[axis] == (0, 0):
            return [axis]
        case nn.Trilu() if axis < rank - 2:
            return [axis]
    return None


def _of_indexing(op: NnOp, axis: int, rank: int) -> _Indices:
    match op:
        case nn.Gather():
            first, count = facts(op.data).axis(op.axis), facts(op.index).rank
            if first <= axis < first + count:
                return [None, axis - first]
            return [axis if axis < first else axis - count + 1]
        case nn.GatherBlockQuantized() if op.gather_axis == 0 and axis < facts(op.index).rank:
            return [None, axis]
        case nn.GatherND() if op.batch_dims <= axis < facts(op.index).rank - 1:
            return [None, axis]
        case nn.GatherND() if axis >= facts(op.index).rank - 1:
            return [axis - rank + facts(op.data).rank]
        case nn.GatherElements() if axis == op.axis % rank:
            return [None, axis]
        case nn.GatherElements() | nn.ScatterElements() if axis != op.axis % rank:
            # Their index may be shorter than their data.
            is_aligned = len({facts(value).dims[axis] for value in op.operands}) == 1
            return [axis] * len(op.operands) if is_aligned else None
        case nn.OneHot() if axis != op.axis % rank:
            return [axis - (axis > op.axis % rank)]
    return None


def _of_product(op: NnOp, axis: int, rank: int) -> _Indices:
    if isinstance(op, nn.Gemm):
        own = [int(op.trans_a), None] if axis == 0 else [None, int(not op.trans_b)]
        return [*own, *_aligned([op.bias], axis, 2)]
    if isinstance(op, nn.Einsum):
        terms, result = op.terms()
        if "." in "".join((*terms, result)) or any(t.count(result[axis]) > 1 for t in terms):
            return None
        return [term.index(result[axis]) if result[axis] in term else None for term in terms]
    assert isinstance(op, nn.BatchedProduct)
    left, right = op.permutations(facts(op.lhs).rank, facts(op.rhs).rank)
    if len(left) < 2 or len(right) < 2:
        return [left[axis], None] if len(right) == 1 else None
    if axis >= rank - 2:
        return [left[-2], None] if axis == rank - 2 else [None, right[-1]]
    batches = _aligned(op.operands, axis, rank)
    return [
        None if i is None else order[i] for i, order in zip(batches, (left, right), strict=True)
    ]


def _of_queries(op: nn.Attention, axis: int, rank: int) -> _Indices:
    """Where its fields hide keys by position, a caller must spell that out as a mask."""
    if axis != rank - 2 or op.key_lengths is not None or len(op.results) > 3:
        return None
    return [axis, None, None, *_aligned([op.mask], 2, 4)]
