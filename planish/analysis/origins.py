"""Finds what a value is computed from."""

from collections.abc import Iterable

from xdsl.ir import Operation, SSAValue

from planish.dialects import nn
from planish.dialects.op import NnOp


def is_computed_from(value: SSAValue, *sources: type[Operation]) -> bool:
    """Whether it depends on nothing but the results of ops of these kinds."""
    pending, seen = [value], {value}
    while pending:
        op = pending.pop().owner
        if isinstance(op, sources):
            continue
        if not isinstance(op, NnOp) or op.regions or op.is_random:
            return False
        pending += (operand for operand in op.operands if operand not in seen)
        seen.update(op.operands)
    return True


def ancestors(values: Iterable[SSAValue]) -> set[SSAValue]:
    """`values`, and all whose elements they are computed from. A shape needs no elements."""
    found = set(pending := list(values))
    while pending:
        op = pending.pop().owner
        if isinstance(op, Operation) and not isinstance(op, nn.ShapeOf | nn.Size):
            ends = (region.block.last_op for region in op.regions)
            sources = {x for each in (op, *filter(None, ends)) for x in each.operands}
            pending += sources - found
            found |= sources
    return found
