"""Ops such as floor and equal, which turn a rounding error into a different result."""

from collections.abc import Iterable

from xdsl.ir import SSAValue

from planish.dialects import nn
from planish.dialects.inference import facts
from planish.dialects.op import NnOp

_LONGEST_SHAPE = 8


def _passes_on(op: NnOp) -> bool:
    """Whether `op` is elementwise, or lists a few floats as a model does to compute a shape."""
    if op.elementwise or not op.moves_data:
        return op.elementwise
    tensor = facts(op.result)
    shape = tensor.static_shape
    is_short = shape is not None and len(shape) <= 1 and sum(shape) <= _LONGEST_SHAPE
    return is_short and tensor.dtype.is_float


def _sets_size(op: NnOp, index: int) -> bool:
    """Whether the op rounds its float operand at `index` to a length."""
    is_size = isinstance(op, nn.Range) or (
        isinstance(op, nn.Resize) and op.operands[index] is op.scales
    )
    return is_size and facts(op.operands[index]).dtype.is_float


class Discontinuities:
    """Remembers what it has searched, so that a long elementwise chain is searched once."""

    def __init__(self, tolerated: tuple[type[NnOp], ...] = ()) -> None:
        self._tolerated = tolerated
        self._reached: dict[SSAValue, NnOp | None] = {}

    def reached_from(self, start: SSAValue) -> NnOp | None:
        """Returns a discontinuous op that `start` reaches through ops that pass it on."""
        reached, pending = self._reached, [start]
        while pending:
            if (value := pending[-1]) in reached:
                pending.pop()
                continue
            users = [(u.operation, u.index) for u in value.uses if isinstance(u.operation, NnOp)]
            onward = [result for user, _ in users if _passes_on(user) for result in user.results]
            jumps = (
                user for user, index in users if user.is_discontinuous or _sets_size(user, index)
            )
            found = next((user for user in jumps if not isinstance(user, self._tolerated)), None)
            if found is None and (unsearched := [v for v in onward if v not in reached]):
                pending += unsearched
            else:
                reached[value] = found or next(filter(None, map(reached.get, onward)), None)
        return reached[start]

    def rewired(self, old: Iterable[SSAValue], feeding: Iterable[SSAValue]) -> None:
        """Notes that the users of `old` now depend on `feeding`, which opens new paths."""
        if any(value in self._reached for value in feeding) and any(map(self.reached_from, old)):
            self._reached.clear()
