"""What ops use to declare `axis_map` and `sample_map`."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from xdsl.ir import SSAValue

from planish.dialects.inference import facts

AxisMap: TypeAlias = Sequence[int | None] | None
"""An axis of each input, or None for one that every position reads whole. It may stop early.

None in place of the list claims nothing.
"""


def aligned(values: Sequence[SSAValue | None], axis: int, rank: int) -> list[int | None]:
    """Returns the axis of each value that broadcasting lines up with `axis` of the result."""
    indices = (-1 if value is None else axis - rank + facts(value).rank for value in values)
    return [index if index >= 0 else None for index in indices]


def along_axis(op: Any, axis: int, rank: int) -> AxisMap:
    """The `axis_map` of an op that works along the `axis` of its first operand."""
    return [axis] if axis != op.axis % rank else None


def on_trailing_axes(op: Any, axis: int, rank: int) -> AxisMap:
    """The `axis_map` of an op that works on the axes from its `axis` on, and broadcasts."""
    return aligned(op.inputs, axis, rank) if axis < op.axis % rank else None


def on_rows(op: Any, axis: int, rank: int) -> AxisMap:
    """The `axis_map` of an op that works along the last axis of its first operand."""
    return [axis] if axis < rank - 1 else None


def if_size_is_kept(op: Any, result: SSAValue, axis: int) -> AxisMap:
    """The `sample_map` of an op that keeps its first operand's positions where it keeps a size."""
    shape = facts(op.operands[0]).shape or ()
    return [axis] if axis < len(shape) and shape[axis] == facts(result).dims[axis] else None


def rows_of_first(op: Any, result: SSAValue, axis: int) -> AxisMap:
    """The `sample_map` of a product that treats each row of its first operand alone."""
    return if_size_is_kept(op, result, axis) if axis < facts(result).rank - 1 else None


def batch_first(*own: str, shared: Sequence[str] = ()) -> Callable[..., AxisMap]:
    """Returns the `sample_map` of a layer whose results, and `own` operands, start with the batch.

    The `shared` operands do so too, unless they have a batch of 1.
    """

    def has_batch(name: str, value: SSAValue | None) -> bool:
        if value is None or not (shape := facts(value).shape):
            return False
        return name in own or (name in shared and shape[0] != 1)

    def sample_map(op: Any, result: SSAValue, axis: int) -> AxisMap:
        pairs = zip(op.slots, op.inputs, strict=True)
        return None if axis else [0 if has_batch(slot.name, v) else None for slot, v in pairs]

    return sample_map
