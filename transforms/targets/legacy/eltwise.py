"""Binary ops, as the legacy layer `eltwise`, which neither divides nor subtracts."""

import numpy as np
from xdsl.ir import SSAValue

from planish.analysis.constants import array, is_constant
from planish.dialects import names
from planish.dialects.dtypes import Array, dtype_of
from planish.dialects.inference import facts
from planish.dialects.nn import (
    ELTWISE_OPERATIONS,
    Add,
    Constant,
    Divide,
    Eltwise,
    Multiply,
    Power,
    Subtract,
)
from planish.dialects.op import NnOp
from planish.dialects.patterns import x, y
from planish.dialects.weights import InMemory
from planish.transforms.rewrite.passes import TargetPass
from planish.transforms.rewrite.rule import EXACT, ROUNDING, Declined, Outcome, Rule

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


class DivideToPowerAndMultiply(Rule):
    """a / b -> power(b, -1) * a, for floats"""

    numerics = ROUNDING
    pattern = Divide.of(x, y)
    warns_when_kept = True
    rewrites_pinned = True

    def rewrite(self, op: Divide, x: SSAValue, y: SSAValue) -> Outcome:
        dtype, name = facts(op.result).dtype, names.display_name(op)
        if not dtype.is_float:
            return Declined(f"only floats have a reciprocal, and it divides {dtype}")
        if is_constant(y) and not _has_safe_reciprocal(array(y)):
            return Declined(f"the reciprocal of its divisor is out of the range of {dtype}")
        if not is_constant(y) and dtype.bits <= 16:
            return Declined(f"a reciprocal may overflow in {dtype}, a float of {dtype.bits} bits")
        return Multiply(Power(y, -1).named(f"{name}/reciprocal_"), x).named(f"{name}/mul_")


def _has_safe_reciprocal(divisor: Array) -> bool:
    """Whether no reciprocal overflows or is subnormal. Zero and infinity invert exactly."""
    limits = dtype_of(divisor).limits
    sizes = np.abs(divisor.astype(np.float64))
    is_unsafe = (sizes <= 1 / float(limits.max)) | (sizes > 1 / float(limits.tiny))
    return not (is_unsafe & (sizes != 0) & np.isfinite(sizes)).any()


class SubtractToMultiplyAndAdd(Rule):
    """a - b -> b * -1 + a"""

    numerics = EXACT
    pattern = Subtract.of(x, y)
    warns_when_kept = True
    rewrites_pinned = True

    def rewrite(self, op: Subtract, x: SSAValue, y: SSAValue) -> Outcome:
        name = names.display_name(op)
        # In an unsigned type this wraps to the largest number, and the product wraps to match.
        data = np.asarray(-1).astype(facts(op.result).dtype.numpy)
        minus_one = Constant(value=InMemory(data)).named(f"{name}/negate_const")
        return Add(Multiply(y, minus_one).named(f"{name}/negate_"), x).named(f"{name}/add_")


class DivideToEltwises(TargetPass):
    """Turns a division of floats into a product with the reciprocal."""

    name = "nn-divide-to-eltwises"
    rules = (DivideToPowerAndMultiply,)


class SubtractToEltwises(TargetPass):
    """Turns a subtraction into a sum with the negation."""

    name = "nn-subtract-to-eltwises"
    rules = (SubtractToMultiplyAndAdd,)
