"""The base of the rules that replace one nn op by ops of another dialect."""

from collections.abc import Sequence
from typing import Any

from xdsl.ir import SSAValue

from planish.dialects.inference import facts
from planish.transforms.rewrite.rule import EXACT, Rule


class BaseLowering(Rule):
    """A lowering has `roots` and `lower`, and `why_unsupported` if some forms are out of reach.

    Ops are lowered in order, so the operands are lowered already, with their facts.
    """

    numerics = EXACT
    respects_target = False
    rewrites_pinned = True
    lowers = True

    @classmethod
    def why_unsupported(cls, op: Any) -> str | None:
        """Returns why `op` cannot be lowered. It is asked before anything changes."""
        return None

    def lower(self, op: Any) -> SSAValue | Sequence[SSAValue] | None:
        """Builds a value for each result. Only a shortcut, which other rules follow, gives None."""
        raise NotImplementedError


def unknown_axes(axes: SSAValue | None) -> str | None:
    """Returns why an op cannot be lowered, if its operand `axes` is not constant."""
    is_known = axes is None or facts(axes).ints is not None or facts(axes).size == 0
    return None if is_known else "its axes are not constant"
