"""Finds what a value is computed from."""

from collections.abc import Callable, Iterable, Iterator
from types import UnionType

from xdsl.ir import Operation, SSAValue

from planish.dialects import nn
from planish.dialects.dims import Dim
from planish.dialects.inference import facts
from planish.dialects.interfaces import tied_operands
from planish.dialects.op import NnOp
from planish.support.traversal import reachable


def rearranges(op: NnOp) -> bool:
    """Whether the op only moves, repeats or drops the elements of its first operand."""
    return op.moves_data and len(tied_operands(op)) == 1


def source_of(
    value: SSAValue, through: type | UnionType | Callable[[NnOp], bool] = rearranges
) -> SSAValue:
    """Follows first operands back from `value`, through the ops of a class or that pass a test."""
    while isinstance(op := value.owner, NnOp) and (
        isinstance(op, through) if isinstance(through, type | UnionType) else through(op)
    ):
        value = op.operands[0]
    return value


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


def origins_of_size(value: SSAValue, size: Dim) -> set[SSAValue]:
    """Returns the values where a size of `value`, or one that it holds, was worked out."""

    def sources(each: SSAValue) -> list[SSAValue]:
        operands = each.owner.operands if isinstance(each.owner, NnOp) else ()
        holding = [v for v in operands if size in (facts(v).contents or ())]
        having = [v for v in operands if size in (facts(v).shape or ())]
        is_merged = holding and having and isinstance(each.owner, nn.Broadcast)
        return [] if is_merged else holding or having

    return {each for each in reachable([value], sources) if not sources(each)}


def operands_near(op: Operation, *, levels: int, width: int) -> Iterator[SSAValue]:
    """Yields the op's operands, then theirs, and so on, going on from `width` of each level."""
    level = list(op.operands)
    for _ in range(levels):
        yield from level
        ops = (value.owner for value in level[:width])
        level = [operand for op in ops if isinstance(op, NnOp) for operand in op.operands]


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
