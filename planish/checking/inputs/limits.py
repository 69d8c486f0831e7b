"""The longest inputs that a model's tables of positions allow."""

from collections.abc import Iterable, Iterator

from xdsl.ir import Operation, SSAValue

from planish.dialects import dims, nn
from planish.dialects.dims import Dim, Expr
from planish.dialects.inference import facts
from planish.dialects.op import NnOp

_DEEPEST = 12


def table_limits(ops: Iterable[Operation]) -> Iterator[tuple[Expr, int]]:
    """Each length that is read from a constant table, with the most that the table holds."""
    for op in ops:
        if isinstance(op, nn.Gather | nn.Slice) and facts(op.operands[0]).weights is not None:
            for axis, length in _lengths_read(op):
                most = facts(op.operands[0]).dims[axis]
                if isinstance(length, Expr) and isinstance(most, int) and most > 1:
                    yield length, most


def _lengths_read(op: nn.Gather | nn.Slice) -> Iterator[tuple[int, Dim | None]]:
    if isinstance(op, nn.Gather):
        yield op.axis, _limit_of(op.index, _DEEPEST)
        return
    for axis, (start, end, _) in (op.ranges() or {}).items():
        yield axis, -start if dims.at_most(start, 0) and isinstance(start, Expr) else end


def _limit_of(positions: SSAValue, depth: int) -> Dim | None:
    """One more than the last of these positions, if they count along a text."""
    op = positions.owner
    if not isinstance(op, NnOp) or not depth:
        return None
    if isinstance(op, nn.Range):
        return (facts(op.limit).contents or [None])[0] if facts(op.step).item == 1 else None
    if isinstance(op, nn.CumSum):  # of a mask
        shape, axis = facts(op.x).shape, facts(op.axis).item
        return shape[axis] + 1 if shape and axis is not None else None
    if isinstance(op, nn.Add | nn.Subtract) and isinstance(by := facts(op.operands[1]).item, int):
        limit = _limit_of(op.operands[0], depth - 1)
        return None if limit is None else limit + (by if isinstance(op, nn.Add) else -by)
    if isinstance(op, nn.Reshaping | nn.Broadcast | nn.Cast | nn.Slice | nn.Multiply):
        return _limit_of(op.operands[0], depth - 1)
    return None
