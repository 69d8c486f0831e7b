"""Freezes scaled noise, and the mask of a dropout block that was exported in training form."""

from collections.abc import Iterator

import numpy as np
from xdsl.ir import SSAValue

from planish.dialects import names, nn
from planish.dialects.dtypes import Array
from planish.dialects.nn import Add, Floor, Multiply, RandomUniform, ShapeOf
from planish.dialects.patterns import Capture, anything, constant, x
from planish.transforms.rewrite.options import CREATING
from planish.transforms.rewrite.passes import Pass
from planish.transforms.rewrite.rule import BEHAVIOUR, Declined, Outcome, Replace, Rule
from planish.transforms.toolkit.folding import evaluated

_NOISE = RandomUniform.of(ShapeOf.of(anything)).as_op("random")
_SCALED = Multiply.of(_NOISE, Capture("spread"))


class FreezeRule(Rule):
    """Puts a constant in place of a random op."""

    numerics = BEHAVIOUR
    asked_by = "freeze_random"
    warns_when_kept = True

    def freeze(self, random: RandomUniform, number: float, name: str, effect: str = "") -> Replace:
        frozen = nn.Broadcast(nn.constant(number, random.dtype), random.shape).named(name)
        warning = f"{names.describe(random)} is replaced by the constant {number}, "
        warning += f"which changes what the model computes{effect}"
        return Replace({random.result: frozen}, before=random, warning=warning)


class FreezeDropoutMask(FreezeRule):
    """In floor(random_uniform(shape_of(x)) * _ + 0 + keep), the random op -> 0.5"""

    pattern = Floor.of(Add.of(Add.of(_SCALED, 0), Capture("keep")))

    def rewrite(self, random: RandomUniform, spread: SSAValue, keep: SSAValue) -> Outcome:
        mask, effect = _frozen_mask(spread, keep), ""
        if mask is not None and (mask < 1).any():
            return Declined(
                f"with a keep probability of {_spelled(keep)}, "
                f"freezing {names.describe(random)} would make the mask 0"
            )
        if mask is not None and (mask == 1).all() and _spelled(keep) != "1":
            effect = "; the mask is now 1, but the block's division by the keep probability "
            effect += f"({_spelled(keep)}) remains"
        return self.freeze(random, 0.5, names.display_name(random), effect)


def _frozen_mask(spread: SSAValue, keep: SSAValue) -> Array | None:
    """Computes the mask for noise of 0.5, in the block's own precision, if constants show it."""
    factor, probability = evaluated(spread), evaluated(keep)
    if factor is None or probability is None:
        return None
    with np.errstate(all="ignore"):
        return np.asarray(np.floor(factor * np.asarray(0.5, factor.dtype) + probability))


def _spelled(keep: SSAValue) -> str:
    """Formats the keep probability, or the lowest where there are several."""
    return f"{float(np.min(np.asarray(evaluated(keep), float), initial=np.inf)):g}"


class FreezingPass(Pass):
    reads = CREATING | {"freeze_random"}

    def is_asked_for(self) -> bool:
        return self.options.freeze_random or super().is_asked_for()


class ReplaceDropoutRandomUniform(FreezingPass):
    """Replaces the random op of a dropout block by 0.5, which makes its mask 1."""

    name = "nn-replace-dropout-random-uniform"
    rules = (FreezeDropoutMask,)


# Another pass may have removed the `+ 0` by now.
_SPREAD = Multiply.of(x, Capture("spread"))
_MASK = Floor.of(Add.of(Add.of(_SPREAD, 0) | _SPREAD, Capture("keep")))


class FreezeScaledNoise(FreezeRule):
    """In random_uniform(shape_of(x)) * constant, the random op -> 1"""

    pattern = Multiply.of(_NOISE, constant(""))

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
    masks = (_frozen_mask(found["spread"], found["keep"]) for found in blocks)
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
    rules = (FreezeScaledNoise,)
