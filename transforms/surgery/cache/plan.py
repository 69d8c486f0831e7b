"""What a step needs of each value: its new positions, or all of it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import TypeAlias

from xdsl.ir import Operation, SSAValue

from planish.analysis.axes import Axis, operand_axes
from planish.dialects import dims, nn
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.transforms.surgery.cache.refusals import cannot_follow, mixes_positions
from planish.transforms.surgery.cache.text import TextFlow
from planish.transforms.toolkit.subsets import spells_its_shape

Need: TypeAlias = tuple[SSAValue, Axis | None]
"""A value at the new positions along an axis or, without one, for the whole text so far."""


class How(Enum):
    COMPUTE = auto()
    SLICE = auto()
    """The part is cut from the whole value, which needs no token."""
    JOIN = auto()
    """The new positions are put after the past."""
    MEASURE = auto()
    """A shape is computed from the sizes of the inputs."""
    PICK_LAST = auto()
    """The last position of the text is the last new one."""


@dataclass(frozen=True)
class Task:
    need: Need
    how: How
    inputs: Sequence[Need | None] = ()


class Planner:
    """Plans the tasks of one step. `cached` gives the axis of each value that the cache holds."""

    def __init__(self, text: TextFlow, cached: Mapping[SSAValue, Axis]) -> None:
        self._text, self._cached = text, cached
        self._needs = defaultdict[SSAValue, dict[Axis | None, Operation | None]](dict)
        """Maps each need of a value to the op that reads all the tokens, if that causes it."""

    def tasks(self, ops: Sequence[Operation], wanted: Iterable[Need]) -> list[Task]:
        """Returns the tasks, each after those that it reads. Only values on the text need any."""
        for value, axis in wanted:
            self._needs[value][axis] = None
        tasks = []
        for value in [result for op in ops for result in op.results][::-1]:
            if value in self._text.on_text:
                tasks += self._tasks_for(value)
        for value in [value for value in self._needs if value in self._text.on_text]:
            tasks += self._tasks_for(value)
        return tasks[::-1]

    def _tasks_for(self, value: SSAValue) -> list[Task]:
        """Returns the value's tasks. Those that read another form of it come first."""
        tasks: dict[Axis | None, Task] = {}
        while left := [axis for axis in self._needs[value] if axis not in tasks]:
            axis = left[0]
            tasks[axis] = task = self._task(value, axis)
            is_all = axis is None and bool(self._text.growing_axes(value))
            reader = self._needs[value][axis] if is_all else None
            for source, own in filter(None, task.inputs):
                self._needs[source].setdefault(own, reader or _owner(value))
        del self._needs[value]
        return sorted(tasks.values(), key=lambda task: task.how not in (How.SLICE, How.JOIN))

    def _task(self, value: SSAValue, axis: Axis | None) -> Task:
        text, need, op = self._text, (value, axis), _owner(value)
        if axis is None and value in self._cached:
            return Task(need, How.JOIN, [(value, self._cached[value])])
        if op is None:
            if axis is None and value in text.on_tokens:
                reader = self._needs[value][None]
                raise mixes_positions(reader) if reader else cannot_follow(value.owner)
            is_cut = axis is not None and value in text.masks
            return Task(need, How.SLICE, [(value, None)]) if is_cut else Task(need, How.COMPUTE)
        if not isinstance(op, NnOp) or op.regions or isinstance(op, nn.Opaque):
            raise cannot_follow(op)
        if axis is None:
            return self._whole(op, need)
        axes = operand_axes(value, axis) if text.is_known(facts(value).shape) else None
        if axes is not None:
            pairs = list(zip(op.inputs, axes, strict=True))
            if all(operand in text.on_text for operand, own in pairs if own):
                inputs = [(operand, own) if operand else None for operand, own in pairs]
                return Task(need, How.COMPUTE, inputs[:1] if spells_its_shape(op) else inputs)
        if value in text.on_tokens:
            raise mixes_positions(op)
        return Task(need, How.SLICE, [(value, None)])

    def _whole(self, op: NnOp, need: Need) -> Task:
        text, tensor = self._text, facts(need[0])
        if isinstance(op, nn.ShapeOf | nn.Size) and text.is_known(tensor.contents):
            return Task(need, How.MEASURE)
        if op.operands[0] in text.on_tokens and (axis := self._axis_of_last(op)) is not None:
            return Task(need, How.PICK_LAST, [(op.operands[0], Axis(axis))])
        inputs = [(value, None) if value else None for value in op.inputs]
        is_respelled = spells_its_shape(op) and text.is_known(tensor.shape)
        return Task(need, How.COMPUTE, inputs[:1] if is_respelled else inputs)

    def _axis_of_last(self, op: NnOp) -> int | None:
        """The axis of which the op keeps only the last position."""
        length, shape = self._text.length, facts(op.operands[0]).shape
        last = (-1,), (length - 1,)
        if shape and isinstance(op, nn.Gather) and facts(op.index).contents in last:
            return facts(op.data).axis(op.axis) if shape[op.axis] == length else None
        if shape and isinstance(op, nn.Slice) and len(ranges := op.ranges() or {}) == 1:
            ((axis, (start, end, step)),) = ranges.items()
            is_open = end == length or dims.at_most(dims.LARGEST_SIZE, end)
            is_last = start in (-1, length - 1) and is_open and step == 1
            return axis if is_last and shape[axis] == length else None
        return None


def _owner(value: SSAValue) -> Operation | None:
    return value.owner if isinstance(value.owner, Operation) else None
