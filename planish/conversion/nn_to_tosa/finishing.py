"""What is left to do once every op is lowered."""

from collections.abc import Hashable

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from planish.dialects import blobs
from planish.dialects.inference import walk
from planish.dialects.tosa import OPS, TosaOp


def tidy(module: ModuleOp) -> None:
    """Drops the views that nothing needs, and merges equal ops, such as those of one view."""
    _drop_unused(module)
    seen: dict[Hashable, Operation] = {}
    for op in [op for op in walk(module) if isinstance(op, TosaOp)]:
        if isinstance(op, OPS["identity"]):
            op.results[0].replace_all_uses_with(op.operands[0])
        elif (twin := seen.setdefault(_key(op), op)) is not op:
            op.results[0].replace_all_uses_with(twin.results[0])
    _drop_unused(module)


def _key(op: Operation) -> Hashable:
    properties = tuple((k, blobs.weights_of(v) or v) for k, v in op.properties.items())
    return op.parent, op.name, tuple(op.operands), properties, op.results[0].type


def _drop_unused(module: ModuleOp) -> None:
    for op in reversed(list(walk(module))):
        if isinstance(op, TosaOp) and not op.results[0].first_use and op.parent is not None:
            op.parent.erase_op(op)
