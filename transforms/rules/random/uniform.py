"""Freezes scaled noise."""

from collections.abc import Iterator

from xdsl.ir import SSAValue

from planish.dialects import names
from planish.dialects.nn import Add, Floor, Multiply, RandomUniform
from planish.dialects.patterns import Capture, constant, x
from planish.transforms.rewrite.options import CREATING
from planish.transforms.rewrite.rule import Declined, Outcome
from planish.transforms.rules.random.dropout import NOISE, FreezeRule, FreezingPass, frozen_mask

# Another pass may have removed the `+ 0` by now.
_SCALED = Multiply.of(x, Capture("spread"))
_MASK = Floor.of(Add.of(Add.of(_SCALED, 0) | _SCALED, Capture("keep")))


class FreezeScaledNoise(FreezeRule):
    """In random_uniform(shape_of(x)) * constant, the random op -> 1"""

    pattern = Multiply.of(NOISE, constant(""))

    def rewrite(self, random: RandomUniform) -> Outcome:
        if _feeds_kept_dropout(random.result):
            return Declined(f"{names.describe(random)} belongs to a dropout block that must stay")
        return self.freeze(random, 1, f"{names.display_name(random)}/Broadcast")


def _feeds_kept_dropout(noise: SSAValue) -> bool:
    """Whether `noise` drives a block that the dropout rule declines to freeze."""
    blocks = (
        found
        for op in _floors(noise, depth=4)
        for found in _MASK.match(op.result, op, {"x": noise})
    )
    masks = (frozen_mask(found["spread"], found["keep"]) for found in blocks)
    return any(mask is not None and (mask < 1).any() for mask in masks)


def _floors(value: SSAValue, depth: int) -> Iterator[Floor]:
    for user in (use.operation for use in value.uses):
        if isinstance(user, Floor):
            yield user
        elif isinstance(user, Add | Multiply) and depth > 1:
            yield from _floors(user.result, depth - 1)


class ReplaceRandomUniform(FreezingPass):
    """Replaces uniform noise that is scaled by a constant by 1."""

    name = "nn-replace-random-uniform"
    reads = CREATING | {"freeze_random"}
    rules = (FreezeScaledNoise,)
