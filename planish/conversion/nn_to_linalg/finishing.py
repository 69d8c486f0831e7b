"""What is left to do once every op is lowered."""

from xdsl.dialects.builtin import ModuleOp

from planish.conversion.nn_to_linalg import sizes
from planish.dialects import inference

_PURE_ON_TENSORS = ("arith", "linalg", "math", "tensor")


def drop_unused(module: ModuleOp) -> None:
    """Such as shape tensors, and constants that moved into the body of a generic."""
    for op in reversed(list(inference.walk(module))):
        for region in op.regions:
            for block in region.blocks:
                sizes.forget(block)
        is_unused = op.results and not any(result.first_use for result in op.results)
        if is_unused and op.dialect_name() in _PURE_ON_TENSORS and op.parent is not None:
            op.parent.erase_op(op)
