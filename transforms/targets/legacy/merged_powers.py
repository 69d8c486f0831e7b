"""Merges `attributed_power` layers whose steps come in the layer's own order."""

from typing import ClassVar

from xdsl.ir import SSAValue

from planish.dialects import names
from planish.dialects.nn import AttributedPower
from planish.dialects.patterns import x
from planish.transforms.rewrite.passes import TargetPass
from planish.transforms.rewrite.rule import EXACT, ROUNDING, Outcome, Rule, other_users


class RemoveIdlePower(Rule):
    """attributed_power(x) with all its defaults -> x"""

    numerics = ROUNDING  # a runtime that does not skip the steps turns -0.0 into 0.0
    pattern = AttributedPower.of(x, scale=1, shift=0, power=1)

    def rewrite(self, x: SSAValue) -> Outcome:
        return x


class MergeTwoPowers(Rule):
    """The first layer must take just the steps `earlier`, and the second just `later`."""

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
