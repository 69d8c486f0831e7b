"""Copies of a region: inlined, or with fewer arguments and results."""

from collections.abc import Iterable, Mapping, Sequence

from xdsl.dialects.builtin import ArrayAttr
from xdsl.ir import Block, Operation, Region, SSAValue

from planish.dialects import names, nn
from planish.dialects.inference import facts, walk
from planish.dialects.op import add_detached, building_detached
from planish.dialects.xdsl_internals import append_argument

MOST_UNROLLED = 1024
"""The steps of a loop or a recurrent layer."""


def copied(ops: Iterable[Operation], values: dict[SSAValue, SSAValue]) -> None:
    """Builds copies of the ops. `values` maps what they read, and gets their results."""
    for op in ops:
        add_detached(copy := op.clone(values))
        for old, new in zip((op, *walk(op)), (copy, *walk(copy)), strict=True):
            names.set_origin(new, names.origin(old))


def inlined(region: Region, arguments: Sequence[SSAValue] = ()) -> list[SSAValue]:
    """Builds the region's ops, and gives what it yields."""
    values = dict[SSAValue, SSAValue](zip(region.block.args, arguments, strict=True))
    copied(list(region.ops)[:-1], values)
    return [values.get(value, value) for value in nn.terminator(region).values]


def taken_branch(op: nn.If) -> list[SSAValue] | None:
    """Builds the branch that a known condition takes, and gives the values for the results."""
    condition = facts(op.condition).item
    return None if condition is None else inlined(op.regions[0 if condition else 1])


def narrowed(
    region: Region, yielded: Sequence[int], dropped: Mapping[SSAValue, SSAValue] = {}
) -> Region:
    """Copies a region to yield only some values, with other values for `dropped` arguments."""
    block, values, old_end = Block(), dict(dropped), nn.terminator(region)
    arguments = [argument for argument in region.block.args if argument not in dropped]
    for argument in arguments:
        values[argument] = append_argument(block, argument.type, argument.location)
        values[argument].name_hint = argument.name_hint
    with building_detached() as made:
        copied(list(region.ops)[:-1], values)
    block.add_ops(made)
    old = old_end.values
    end = nn.Yield(*(values.get(old[i], old[i]) for i in yielded))
    end.attributes |= old_end.attributes
    for key, kept in ((nn.INPUTS, {a.index for a in arguments}), (nn.OUTPUTS, set(yielded))):
        if isinstance(ports := end.attributes.get(key), ArrayAttr):
            end.attributes[key] = ArrayAttr(p for i, p in enumerate(ports) if i in kept)
    block.add_op(end)
    return Region(block)
