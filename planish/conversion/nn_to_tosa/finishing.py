"""What is left to do once every op is lowered."""

from collections.abc import Hashable

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from planish.dialects import blobs
from planish.dialects.inference import walk
from planish.dialects.tosa import OPS, TosaOp
from planish.transforms.rewrite.dce import erase_dead


def tidy(module: ModuleOp) -> None:
    """Drops the views that nothing needs, and merges equal ops, such as those of one view."""
    erase_dead(walk(module), _is_tosa)
    seen: dict[Hashable, Operation] = {}
    for op in filter(_is_tosa, walk(module)):
        if isinstance(op, OPS["identity"]):
            op.results[0].replace_all_uses_with(op.operands[0])
        elif (twin := seen.setdefault(_key(op), op)) is not op:
            op.results[0].replace_all_uses_with(twin.results[0])
    erase_dead(walk(module), _is_tosa)


def _key(op: Operation) -> Hashable:
    """Tells blobs apart by their data. xDSL's `cse` goes by their keys, which may clash here."""
    properties = tuple((k, blobs.weights_of(v) or v) for k, v in op.properties.items())
    return op.parent, op.name, tuple(op.operands), properties, op.results[0].type


def _is_tosa(op: Operation) -> bool:
    return isinstance(op, TosaOp)
