"""Arithmetic with a scalar, as the legacy layer `attributed_power`. Two such layers merge
where their steps come in the layer's own order.
"""

import math
from typing import ClassVar

import numpy as np
from xdsl.ir import SSAValue

from planish.dialects import names
from planish.dialects.inference import facts
from planish.dialects.nn import Add, AttributedPower, Multiply, Power
from planish.dialects.op import NnOp
from planish.dialects.patterns import scalar, x
from planish.transforms.rewrite.passes import TargetPass
from planish.transforms.rewrite.rule import EXACT, ROUNDING, Declined, Outcome, Rule, other_users


class AddScalarToShift(Rule):
    """x + c -> attributed_power(x) with shift c"""

    numerics = EXACT
    pattern = Add.of(x, scalar("shift"))

    def rewrite(self, op: Add, x: SSAValue, shift: float) -> Outcome:
        if _is_positive_zero(shift):
            return None
        return _unless_float(op) or AttributedPower(x, shift=shift or None)


class AddZeroToShift(Rule):
    """x + 0.0 -> attributed_power(x), which skips that step, though -0.0 + 0.0 is 0.0"""

    numerics = ROUNDING
    pattern = AddScalarToShift.pattern

    def rewrite(self, op: Add, x: SSAValue, shift: float) -> Outcome:
        if not _is_positive_zero(shift):
            return None
        return _unless_float(op) or AttributedPower(x)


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


class RemoveIdlePower(Rule):
    """attributed_power(x) with all its defaults -> x"""

    numerics = ROUNDING  # a runtime that does not skip the steps turns -0.0 into 0.0
    pattern = AttributedPower.of(x, scale=1, shift=0, power=1)

    def rewrite(self, x: SSAValue) -> Outcome:
        return x


class MergeTwoPowers(Rule):
    """Merges a layer with just the steps `earlier` and the next, with just the steps `later`."""

    numerics = EXACT
    pattern = AttributedPower.of(AttributedPower.of(x).as_op("first"))
    earlier: ClassVar[tuple[str, ...]]
    later: ClassVar[tuple[str, ...]]

    def rewrite(self, op: AttributedPower, first: AttributedPower, x: SSAValue) -> Outcome:
        if (tuple(_steps(first)), tuple(_steps(op))) != (self.earlier, self.later):
            return None
        name = f"{names.display_name(first)}/fused_power"
        return other_users(first, op) or first.with_inputs(x, **_steps(op)).named(name)


def _steps(op: AttributedPower) -> dict[str, float]:
    """The steps that the layer does not skip, in order."""
    values = {name: getattr(op, name) for name in op.fields}
    return {name: value for name, value in values.items() if value != op.fields[name].default}


class MergeScaleThenShift(MergeTwoPowers):
    """(a * x) + b -> one layer"""

    earlier = ("scale",)
    later = ("shift",)


class MergeScaleThenPower(MergeTwoPowers):
    """(a * x) ^ c -> one layer"""

    earlier = ("scale",)
    later = ("power",)


class MergeShiftThenPower(MergeTwoPowers):
    """(x + b) ^ c -> one layer"""

    earlier = ("shift",)
    later = ("power",)


class MergeScaleAndShiftThenPower(MergeTwoPowers):
    """(a * x + b) ^ c -> one layer"""

    earlier = ("scale", "shift")
    later = ("power",)


class MergePowers(TargetPass):
    """Merges two `attributed_power` layers into one, and removes one that does nothing."""

    name = "nn-merge-powers"
    rules = (
        RemoveIdlePower,
        MergeScaleThenShift,
        MergeScaleThenPower,
        MergeShiftThenPower,
        MergeScaleAndShiftThenPower,
    )
