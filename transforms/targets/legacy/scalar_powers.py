"""Arithmetic with a scalar, as the legacy layer `attributed_power`."""

import math

import numpy as np
from xdsl.ir import SSAValue

from planish.dialects.inference import facts
from planish.dialects.nn import Add, AttributedPower, Multiply, Power
from planish.dialects.op import NnOp
from planish.dialects.patterns import scalar, x
from planish.transforms.rewrite.passes import TargetPass
from planish.transforms.rewrite.rule import EXACT, ROUNDING, Declined, Outcome, Rule


class AddScalarToShift(Rule):
    """x + c -> attributed_power(x) with shift c"""

    numerics = EXACT
    pattern = Add.of(x, scalar("shift"))

    def rewrite(self, op: Add, x: SSAValue, shift: float) -> Outcome:
        if _is_positive_zero(shift):
            return None
        return _unless_float(op) or AttributedPower(x, shift=shift or None)


class AddZeroToShift(Rule):
    """The same for +0.0: the layer skips that step, though -0.0 + 0.0 is 0.0"""

    numerics = ROUNDING
    pattern = AddScalarToShift.pattern

    def rewrite(self, op: Add, x: SSAValue, shift: float) -> Outcome:
        return _unless_float(op) or AttributedPower(x) if _is_positive_zero(shift) else None


class MultiplyScalarToScale(Rule):
    """x * c -> attributed_power(x) with scale c"""

    numerics = EXACT
    pattern = Multiply.of(x, scalar("scale"))

    def rewrite(self, op: Multiply, x: SSAValue, scale: float) -> Outcome:
        return _unless_float(op) or AttributedPower(x, scale=scale)


class ScalarExponentToPower(Rule):
    """x ^ c -> attributed_power(x) with power c"""

    numerics = EXACT
    pattern = Power.of(x, scalar("power"))

    def rewrite(self, op: Power, x: SSAValue, power: float) -> Outcome:
        if declined := _unless_float(op):
            return declined
        dtype = facts(x).dtype
        with np.errstate(over="ignore"):
            if float(np.asarray(power).astype(dtype.numpy)) != power:
                return Declined(f"the layer computes in {dtype}, which does not hold the exponent")
        return AttributedPower(x, power=float(power))


def _is_positive_zero(number: float) -> bool:
    return number == 0 and math.copysign(1, number) > 0


def _unless_float(op: NnOp) -> Declined | None:
    return None if facts(op.result).dtype.is_float else Declined("the layer works on floats only")


class ScalarEltwiseToPower(TargetPass):
    """Turns `add`, `multiply` and `power` with a scalar into `attributed_power`."""

    name = "nn-scalar-eltwise-to-power"
    rules = (AddScalarToShift, AddZeroToShift, MultiplyScalarToScale, ScalarExponentToPower)
