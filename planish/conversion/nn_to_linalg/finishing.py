"""What is left to do once every op is lowered."""

from xdsl.dialects.builtin import ModuleOp

from planish.conversion.nn_to_linalg import sizes
from planish.dialects import inference
from planish.transforms.rewrite.dce import erase_dead

_PURE_ON_TENSORS = ("arith", "linalg", "math", "tensor")


def drop_unused(module: ModuleOp) -> None:
    """Erases dead ops, such as shape tensors and constants that moved into a generic's body."""
    ops = list(inference.walk(module))
    for op in ops:
        for region in op.regions:
            for block in region.blocks:
                sizes.forget(block)
    erase_dead(ops, lambda op: op.dialect_name() in _PURE_ON_TENSORS)
