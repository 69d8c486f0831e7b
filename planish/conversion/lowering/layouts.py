"""Plans the order in which each tensor should lie, so that windows find their channels last."""

from xdsl.dialects.builtin import ModuleOp

from planish.dialects import nn
from planish.dialects.inference import facts, walk
from planish.dialects.op import NnOp
from planish.dialects.xdsl_internals import Attachment

_IN_ANY_ORDER = (
    *(nn.Concat, nn.Slice, nn.Pad, nn.Tile, nn.Broadcast, nn.Gather, nn.Resize),
    *(nn.Reduction, nn.Accumulation, nn.QuantizeLinear),
)
"""The ops whose lowerings suit any layout. A product keeps its axes too, but needs one layout."""

_WANTED = Attachment[tuple[int, ...]]("wanted_order")


def _takes_any_order(op: NnOp) -> bool:
    return op.elementwise or isinstance(op, _IN_ANY_ORDER)


def channels_last(rank: int) -> tuple[int, ...]:
    return (0, *range(2, rank), 1)


def plan(module: ModuleOp) -> None:
    """Marks each value that leads to a window with the order of axes that this needs."""
    for op in reversed([op for op in walk(module) if isinstance(op, NnOp) and op.results]):
        order = _WANTED.get(op.result)
        if isinstance(op, nn.Window):
            order = channels_last(facts(op.result).rank)
        elif isinstance(op, nn.Transpose) and order:
            order = tuple(op.permutation[axis] for axis in order)
        elif not _takes_any_order(op):
            continue
        for value in op.operands[:1] if isinstance(op, nn.Window) else op.operands:
            if order and len(facts(value).shape or ()) == len(order) and not _WANTED.get(value):
                _WANTED.set(value, order)


def wanted_order(op: NnOp) -> tuple[int, ...] | None:
    """Returns the order of axes in which `plan` would have the op compute."""
    return _WANTED.get(op.result) if _takes_any_order(op) else None
