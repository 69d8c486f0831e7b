"""For rules that must know what a value is computed from."""

from xdsl.ir import Operation, SSAValue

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
