"""What a slice or a gather keeps along one axis, and how to keep the same of another value."""

from collections.abc import Iterator
from dataclasses import dataclass

from xdsl.ir import SSAValue

from planish.analysis.axes import Axis
from planish.dialects import dims, nn
from planish.dialects.dims import Dim
from planish.dialects.inference import facts
from planish.dialects.ops.layout import slice_length
from planish.transforms.toolkit.reshape import reshaped


@dataclass(frozen=True)
class Selection:
    op: nn.Slice | nn.Gather
    axis: int
    count: Dim

    @property
    def source(self) -> SSAValue:
        return self.op.operands[0]

    @property
    def may_keep_nothing(self) -> bool:
        """Whether it may keep no position of an axis that has some."""
        length, count = facts(self.source).dims[self.axis], self.count
        if isinstance(self.op, nn.Slice):
            start, end, step = (self.op.ranges() or {})[self.axis]
            if dims.at_most(2, step):  # a longer step still keeps the first position
                count = slice_length(length, start, end, 1)
        return not dims.at_most(dims.minimum(length, 1), count)

    @property
    def other_axes(self) -> list[int]:
        """The other axes that the same slice cuts."""
        axes = self.op.ranges() if isinstance(self.op, nn.Slice) else None
        return [axis for axis in axes or () if axis != self.axis]

    @property
    def needs_last_op(self) -> bool:
        is_dropped = isinstance(self.op, nn.Gather) and not facts(self.op.index).rank
        return is_dropped or bool(self.other_axes)

    def of(self, value: SSAValue, axis: Axis, bounds: list[SSAValue | None]) -> SSAValue:
        """Returns the selected positions of `value`. `bounds` stand for the op's other inputs."""
        if axis.is_merged:
            shape, at = facts(value).dims, axis.index
            apart = (*shape[:at], axis.outer, axis.length(shape), axis.inner, *shape[at + 1 :])
            kept = self.of(reshaped(value, apart), Axis(at + 1), bounds)
            return reshaped(kept, axis.resized(shape, self.count))
        if isinstance(self.op, nn.Slice):
            return self._slice(value, {self.axis: axis.index}, bounds)
        index = bounds[0] or self.op.index
        listed = index if facts(index).rank else nn.Unsqueeze(index, [0])
        return nn.Gather(value, listed, axis=axis.index).result

    def finished(self, kept: SSAValue, bounds: list[SSAValue | None]) -> SSAValue:
        """The op's own result, from the positions that were kept of its operand."""
        if self.other_axes:
            return self._slice(kept, {axis: axis for axis in self.other_axes}, bounds)
        return nn.Squeeze(kept, [self.axis]).result if self.needs_last_op else kept

    def _slice(self, x: SSAValue, axes: dict[int, int], bounds: list[SSAValue | None]) -> SSAValue:
        """Cuts each of the op's `axes` at the place that it maps to."""
        assert isinstance(self.op, nn.Slice)
        own = list(self.op.ranges() or ())

        def part(bound: SSAValue | None) -> SSAValue | None:
            if bound is None or len(own) == 1:
                return bound
            places = list(map(own.index, axes))
            if (known := facts(bound).ints) is not None:
                return nn.constant([known[place] for place in places], facts(bound).dtype)
            return nn.Gather(bound, places).result

        starts, ends, _, steps = bounds
        listed = nn.constant(list(axes.values()), facts(self.op.starts).dtype)
        return nn.Slice(x, part(starts), part(ends), listed, part(steps)).result


def selections(op: nn.Slice | nn.Gather) -> Iterator[Selection]:
    shape = facts(op.result).shape
    if shape is None or facts(op.operands[0]).shape is None or op.runtimes_differ:
        return
    if isinstance(op, nn.Slice):
        counts = {axis: shape[axis] for axis in op.ranges() or ()}
    else:
        index = facts(op.index)
        counts = {facts(op.data).axis(op.axis): index.size} if index.rank <= 1 else {}
    for axis, count in counts.items():
        if count != 0 and not dims.is_anonymous(count):
            yield Selection(op, axis, count)
