"""Finds the batch again after a reshape, and gives the sizes of one sample where an op asks."""

from collections.abc import Sequence
from contextlib import suppress

from xdsl.ir import SSAValue

from planish.analysis.axes import Axis
from planish.dialects import nn
from planish.dialects.dims import Shape
from planish.dialects.errors import InvalidOp
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.transforms.surgery.batching.values import Batch, PerSample, Place
from planish.transforms.toolkit.build import cast
from planish.transforms.toolkit.reshape import nonzero_product, reshaped, without_units


def known_sizes(batch: Batch, op: NnOp, near: Sequence[SSAValue]) -> list[SSAValue] | None:
    """Builds a result that holds only sizes, which all samples share, from the values `near`."""
    if len(op.results) != 1 or (contents := (tensor := facts(op.result)).contents) is None:
        return None
    with suppress(InvalidOp):
        sizes = reshaped(batch.vector(contents, *near), tensor.dims)
        return [SSAValue.get(cast(sizes, tensor.dtype))]
    return None


def reshape(op: nn.Reshaping, x: PerSample, near: Sequence[SSAValue]) -> PerSample:
    """Builds one reshape of the whole batch. `near` holds the op's other operands."""
    sample, place = facts(op.result).dims, _best_place(op, x)
    value = x.reshaped(sample, place, *near, nonzero=nonzero_product(op))
    return PerSample(x.batch, value, sample, place, x.is_rows or _leaves_rows_open(op))


def keeps_apart(op: nn.Reshaping, x: PerSample, result: PerSample) -> bool:
    """Whether the op leaves the axis where it is, or leaves its length open."""
    if result.place is None:
        return False
    if isinstance(op, nn.Reshape) and facts(op.shape).entries()[result.place.index] == -1:
        return result.before == x.before
    is_same = result.place == x.place or isinstance(op, nn.Squeeze | nn.Unsqueeze)
    return is_same and result.unit_axis is not None


def _axes(op: nn.Reshaping, x: PerSample) -> list[Axis]:
    """Returns the axes of the result that the batch can be on, and be taken out of again."""
    shape = facts(op.result).dims
    found = filter(None, (x.place_in(shape, index) for index in range(len(shape))))
    return [axis for axis in found if x.batch.has(axis.outer) and x.batch.has(axis.inner)]


def _best_place(op: nn.Reshaping, x: PerSample) -> Place:
    """Guesses where a dynamic export has the batch. A wrong guess only costs a later reshape."""
    sample, axes = facts(op.result).dims, _axes(op, x)
    if units := [axis for axis in axes if not axis.is_merged]:
        return next((axis for axis in units if axis.index == _same_axis(op, x)), units[0])
    # A transpose that moved only the 1 of the batch may have been written as a reshape.
    only_moves_units = x.unit_axis is not None and without_units(x.sample) == without_units(sample)
    if 1 in sample and ((only_moves_units and len(sample) == len(x.sample)) or sample[0] == 1):
        return Axis(_moved_unit(x, sample))
    is_dropped = facts(x.value).dims == x.batch.shape(sample, None) or len(sample) < 2
    if not axes or (x.before == 1 and is_dropped and not _leaves_rows_open(op)):
        return None
    # The batch leads heads and windows, and stays out of the features.
    return min(axes, key=lambda axis: (axis.index == len(sample) - 1, axis.outer != 1))


def _moved_unit(x: PerSample, sample: Shape) -> int:
    """Picks the axis of size 1 that was not there before, if there is one."""
    units = [axis for axis, size in enumerate(sample) if size == 1]
    return next((axis for axis in units if x.sample[axis : axis + 1] != (1,)), units[0])


def _same_axis(op: nn.Reshaping, x: PerSample) -> int | None:
    """Returns the axis that the one with the batch becomes."""
    if x.place is None:
        return None
    index = x.place.index
    if isinstance(op, nn.Squeeze | nn.Unsqueeze) and op.axes and (listed := facts(op.axes).ints):
        if isinstance(op, nn.Squeeze):
            return index - sum(axis < index for axis in facts(op.x).axes(listed))
        added = facts(op.result).axes(listed)
        return [axis for axis in range(facts(op.result).rank) if axis not in added][index]
    return index


def _leaves_rows_open(op: nn.Reshaping) -> bool:
    if isinstance(op, nn.Reshape):
        return (facts(op.shape).contents or ())[:1] == (-1,)
    return isinstance(op, nn.Flatten) and op.axis != 0
