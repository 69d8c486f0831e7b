"""Noise that a model scales by zero, as a speech model does once its scales are frozen."""

from xdsl.ir import SSAValue

from planish.dialects import nn
from planish.dialects.inference import facts
from planish.transforms.rewrite.rule import ROUNDING, Outcome, Rule

_LONGEST_PRODUCT = 4


class RemoveSilencedNoise(Rule):
    """A random op whose every use is a product with 0 -> zeros"""

    numerics = ROUNDING  # the sign of a zero
    roots = (nn.RandomUniform, nn.RandomNormal)
    rests_on_users = True

    def match(self, op: nn.RandomOfShape) -> Outcome:
        if not op.result.first_use or not _is_silenced(op.result, _LONGEST_PRODUCT):
            return None
        return nn.Broadcast(nn.constant(0, op.dtype), op.shape, mode="bidirectional")


def _is_silenced(value: SSAValue, depth: int) -> bool:
    users = (use.operation for use in value.uses if not isinstance(use.operation, nn.ShapeOf))
    return depth > 0 and all(
        isinstance(user, nn.Multiply)
        and (0 in (facts(x).item for x in user.operands) or _is_silenced(user.result, depth - 1))
        for user in users
    )
