"""Division by way of a reciprocal, which overflows for a subnormal divisor."""

import numpy as np
from xdsl.ir import SSAValue

from planish.analysis.constants import array, is_constant
from planish.dialects import nn
from planish.dialects.dtypes import Array
from planish.dialects.inference import facts

_FAR_FROM_SUBNORMAL = 1e-20
"""A sum with such a number is 0 or normal, whatever cancels, in floats of 32 bits or more."""


def may_be_subnormal(divisor: SSAValue) -> bool:
    """For a float of 32 bits or more that is no constant. Only its own op is looked at."""
    match op := divisor.owner:
        case nn.Sqrt():
            return False
        case nn.Cast():
            return facts(op.x).dtype.is_float
        case nn.Add() | nn.Subtract():
            return not any((np.abs(x) > _FAR_FROM_SUBNORMAL).all() for x in _constants(op))
        case nn.Maximum():
            return not any((x > _FAR_FROM_SUBNORMAL).all() for x in _constants(op))
        case nn.Clip() if op.low is not None:
            bounds = (facts(bound).item for bound in op.operands[1:])
            return not all(bound is not None and bound > _FAR_FROM_SUBNORMAL for bound in bounds)
    return True


def _constants(op: nn.Add | nn.Subtract | nn.Maximum) -> list[Array]:
    return [array(value) for value in op.operands if is_constant(value)]


def lifting_factor(divisor: SSAValue) -> SSAValue:
    """A factor that makes a subnormal `divisor` normal, and is 1 for any but a tiny one.

    It is 1 + 1 / ((divisor * large) ^ 2 + 1 / lift), so it needs no comparison.
    """
    limits = facts(divisor).dtype.limits
    lift = 2.0 ** (limits.nmant + 1)
    scaled = nn.Multiply(divisor, 1 / (float(limits.tiny) * lift))
    return nn.Add(nn.Reciprocal(nn.Add(nn.Multiply(scaled, scaled), 1 / lift)), 1).result
