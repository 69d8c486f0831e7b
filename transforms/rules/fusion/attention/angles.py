"""Rotary embedding takes one angle for each pair, where exporters give one for each element."""

from xdsl.ir import SSAValue

from planish.analysis.constants import array, is_constant
from planish.dialects import nn
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.transforms.toolkit.constants import derived
from planish.transforms.toolkit.reshape import reshaped_from_source, without_units

_DEPTH = 10


def is_along_last(concat: nn.Concat) -> bool:
    return facts(concat.result).axis(concat.axis) == facts(concat.result).rank - 1


def by_pair(table: SSAValue, interleaved: bool, depth: int = _DEPTH) -> SSAValue | None:
    """Returns `table` at half its width, if both elements of each pair are shown to be the same."""
    op, shape = table.owner, facts(table).dims
    if not shape or shape[-1] == 1:
        return table
    if not isinstance(op, NnOp) or not isinstance(shape[-1], int) or op.is_random or not depth:
        return None
    if is_constant(table):
        return _constant_by_pair(table, interleaved)
    halved = (*shape[:-1], shape[-1] // 2)
    if (single := _doubled_neighbours(op) if interleaved else _doubled_half(op)) is not None:
        return reshaped_from_source(single, halved)
    if op.elementwise and table is op.result and None not in op.inputs:
        halves = [by_pair(operand, interleaved, depth - 1) for operand in op.operands]
        return None if None in halves else op.with_inputs(*halves).result
    if isinstance(op, nn.Transpose) and not _keeps_last_axis(op):
        earlier = _transposed_earlier(op)
        return None if earlier is None else by_pair(earlier, interleaved, depth - 1)
    if not _keeps_last_axis(op) or not (half := by_pair(op.operands[0], interleaved, depth - 1)):
        return None
    if isinstance(op, nn.Reshaping):
        return reshaped_from_source(half, halved)
    return op.with_inputs(half, *op.inputs[1:]).result


def _transposed_earlier(op: nn.Transpose) -> SSAValue | None:
    """Returns the same value, with the transpose before the op that it follows."""
    match source := op.x.owner:
        case nn.Concat():
            parts = {part: op.with_inputs(part) for part in source.values}
            axis = op.permutation.index(facts(op.x).axis(source.axis))
            return nn.Concat(*(parts[part] for part in source.values), axis=axis).result
        case nn.Cos() | nn.Sin() | nn.Cast():
            return source.with_inputs(op.with_inputs(source.operands[0])).result
    return None


def _constant_by_pair(table: SSAValue, interleaved: bool) -> SSAValue | None:
    data = array(table)
    size = data.shape[-1] // 2
    first = slice(0, None, 2) if interleaved else slice(size)
    second = slice(1, None, 2) if interleaved else slice(size, None)
    if data[..., first].tobytes() != data[..., second].tobytes():
        return None
    return derived(lambda whole: whole[..., first], table, shape=data[..., first].shape)


def _doubled_half(op: object) -> SSAValue | None:
    """Returns the value that `op` gives twice along the last axis."""
    if isinstance(op, nn.Concat) and is_along_last(op):
        return op.values[0] if tuple(op.values) == (op.values[0],) * 2 else None
    if isinstance(op, nn.Tile | nn.Broadcast) and (source := facts(op.x).dims):
        return op.x if facts(op.result).dims == (*source[:-1], 2 * source[-1]) else None
    return None


def _doubled_neighbours(op: NnOp) -> SSAValue | None:
    """Returns the value of which `op` gives each element twice in a row."""
    single = _doubled_half(op.x.owner) if isinstance(op, nn.Reshaping) else None
    return single if single is not None and facts(single).dims[-1] == 1 else None


def _keeps_last_axis(op: NnOp) -> bool:
    if not isinstance(op, nn.Reshaping | nn.Gather | nn.Slice | nn.Transpose):
        return False
    source, shape = facts(op.operands[0]), facts(op.result).dims
    match op:
        case nn.Gather():
            return source.axis(op.axis) != source.rank - 1
        case nn.Slice():
            return (ranges := op.ranges()) is not None and source.rank - 1 not in ranges
        case nn.Transpose():
            return op.permutation[-1] == source.rank - 1
    return source.dims[-1:] == shape[-1:] and without_units(source.dims) == without_units(shape)
