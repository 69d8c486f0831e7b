"""Binary ops, as the legacy layer `eltwise`."""

from planish.dialects.nn import ELTWISE_OPERATIONS, Eltwise
from planish.dialects.op import NnOp
from planish.transforms.rewrite.passes import TargetPass
from planish.transforms.rewrite.rule import EXACT, Outcome, Rule

_OPERATIONS = {op.name: operation for operation, op in ELTWISE_OPERATIONS.items()}


class BinaryOpToEltwise(Rule):
    """power, add, multiply, maximum, floor_mod, a comparison or a logical op -> eltwise"""

    numerics = EXACT
    rewrites_pinned = True
    roots = tuple(ELTWISE_OPERATIONS.values())

    def match(self, op: NnOp) -> Outcome:
        operation = _OPERATIONS.get(op.name)  # another package's op may extend one of these
        return Eltwise(*op.operands, operation=operation) if operation else None


class SimpleEltwiseToEltwise(TargetPass):
    """Turns the remaining binary ops into `eltwise`. `minimum` has no such layer, and stays."""

    name = "nn-simple-eltwise-to-eltwise"
    rules = (BinaryOpToEltwise,)
