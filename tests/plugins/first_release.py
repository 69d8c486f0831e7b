"""Adds the op `example.squared_difference`, and a pass that recognises it."""

from typing import Any

from xdsl.ir import Dialect, SSAValue
from xdsl.universe import Universe

from planish.extend import EXACT, MIDDLE, Binary, Capture, Declined, Outcome, Pass, Rule, facts, nn


class SquaredDifference(Binary):
    """`(lhs - rhs) ^ 2`."""

    name = "example.squared_difference"

    def compute(self, lhs: Any, rhs: Any) -> Any:
        return (lhs - rhs) * (lhs - rhs)


class FuseSquaredDifference(Rule):
    """(a - b) * (a - b) -> squared_difference(a, b)"""

    numerics = EXACT
    difference = nn.Subtract.of(Capture("a"), Capture("b")).alone()
    pattern = nn.Multiply.of(difference, difference)

    def rewrite(self, a: SSAValue, b: SSAValue) -> Outcome:
        if not facts(a).dtype.is_float:
            return Declined("the kernel takes floats only")
        return SquaredDifference(a, b)


class Fuse(Pass):
    """Recognises squared differences."""

    name = "example-fuse"
    phase = MIDDLE
    before = ("nn-fuse-leaky-relu",)
    rules = (FuseSquaredDifference,)


UNIVERSE = Universe(
    all_dialects={"example": lambda: Dialect("example", [SquaredDifference])},
    all_passes={Fuse.name: lambda: Fuse},
)
