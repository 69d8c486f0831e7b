"""Axis analysis: follows an axis from a result to its op's operands, by each op's `axis_map`."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, pairwise
from operator import mul

from xdsl.ir import OpResult, SSAValue

from planish.dialects import dims, nn
from planish.dialects.axis_maps import AxisMap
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

    def at(self, index: int) -> "Axis":
        return self if index == self.index else Axis(index, self.outer, self.inner)

    def length(self, shape: Shape) -> Dim:
        return shape[self.index] // (self.outer * self.inner)

    def resized(self, shape: Shape, length: Dim) -> Shape:
        return (*shape[: self.index], self.outer * length * self.inner, *shape[self.index + 1 :])


def operand_axes(result: SSAValue, axis: Axis) -> list[Axis | None] | None:
    """Returns, for each of the op's `inputs`, the axis with the same positions, if it has one.

    It returns None where the op mixes positions, or is not known to keep them apart.
    """
    if not isinstance(result, OpResult) or not isinstance(op := result.op, NnOp) or op.is_random:
        return None
    try:
        shape = facts(result).dims
        if isinstance(op, nn.Reshaping):
            source = _before_reshape(facts(op.x).dims, shape, axis)
            return [source, *[None] * (len(op.inputs) - 1)] if source else None
        if (indices := op.axis_map(axis.index, len(shape))) is None:
            return None
        found: list[Axis | None] = [None] * len(op.inputs)
        for place, (value, index) in enumerate(zip(op.inputs, indices, strict=False)):
            if value is not None and index is not None:
                size, whole = facts(value).dims[index], shape[axis.index]
                if size == whole or (spans(size, whole) and not axis.is_merged):
                    found[place] = axis.at(index)
                elif size != 1:
                    return None
    except UnknownRank:
        return None
    return found


def result_axis(result: OpResult, place: int, axis: Axis) -> Axis | None:
    """Returns the axis of `result` with the positions that `axis` has in the input at `place`."""
    op, shape = result.op, facts(result).shape
    if shape is None:
        return None
    if isinstance(op, nn.Reshaping):
        return _before_reshape(shape, facts(op.x).dims, axis) if place == 0 else None
    for index in sorted(range(len(shape)), key=lambda index: index != axis.index):
        found = operand_axes(result, own := axis.at(index))
        if found and found[place] == axis:
            return own
    return None


def sample_axes(result: OpResult, axis: int) -> AxisMap:
    """Returns the operands' axes that hold the same samples of a batch as `axis` of `result`."""
    if isinstance(op := result.op, NnOp) and (found := op.sample_map(result, axis)) is not None:
        return found
    axes = operand_axes(result, Axis(axis))
    return None if axes is None else [own.index if own else None for own in axes]


def reshape_groups(old: Shape, new: Shape) -> list[tuple[range, range]]:
    """Returns the shortest runs of axes of both shapes that are shown to hold the same elements.

    The last pair takes all that is left. An axis of size 1 may join a run, or make one of its own.
    """
    cuts, counts = [(0, 0)], list(accumulate(new[:-1], mul))
    for axis, count in enumerate(accumulate(old[:-1], mul), 1):
        if count != 0 and count in counts[cuts[-1][1] :]:
            cuts.append((axis, counts.index(count, cuts[-1][1]) + 1))
    cuts.append((len(old), len(new)))
    return [(range(a, b), range(c, d)) for (a, c), (b, d) in pairwise(cuts)]


def spans(size: Dim, whole: Dim) -> bool:
    """Whether an axis of `size` broadcasts to `whole` without being repeated."""
    return size == whole or dims.at_most(dims.minimum(whole, 2), size)


@lru_cache(maxsize=1024)  # each layer of a model has the same reshapes
def _before_reshape(source: Shape, shape: Shape, axis: Axis) -> Axis | None:
    before = dims.product((*shape[: axis.index], axis.outer))
    after = dims.product((axis.inner, *shape[axis.index + 1 :]))
    for index, size in enumerate(() if 0 in source else source):
        outer = dims.exact_quotient(before, dims.product(source[:index]))
        inner = dims.exact_quotient(after, dims.product(source[index + 1 :]))
        if outer and inner and dims.product((outer, axis.length(shape), inner)) == size:
            return Axis(index, outer, inner)
    return None
