"""Bounds in a row become one clip."""

from typing import Any, NamedTuple

from xdsl.ir import SSAValue

from planish.dialects import nn
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.patterns import scalar, x
from planish.transforms.rewrite.passes import Pass
from planish.transforms.rewrite.rule import EXACT, Declined, Outcome, Rule, other_users

_BOUNDED = (
    nn.Maximum.of(x, scalar("low"))
    | nn.Minimum.of(x, scalar("high"))
    | nn.Relu.of(x)
    | nn.Clip.of(x, scalar("low"), scalar("high"))
    | nn.Clip.of(x, scalar("low"))
    | nn.Clip.of(x, None, scalar("high"))
)


class Bounds(NamedTuple):
    x: SSAValue
    low: Any
    high: Any


def _bounds(op: object) -> Bounds | None:
    if not isinstance(op, NnOp) or not op.results:
        return None
    for found in _BOUNDED.match(op.result, op, {}):
        low, high = 0 if isinstance(op, nn.Relu) else found.get("low"), found.get("high")
        if isinstance(op, nn.Clip) and (dtype := facts(op.x).dtype).is_float:
            # An omitted bound of Clip stands for the furthest finite number, not for an infinity.
            largest = float(dtype.limits.max)
            low, high = -largest if low is None else low, largest if high is None else high
        return Bounds(found["x"], low, high)
    return None


class MergeBounds(Rule):
    """min(max(x, a), b) -> clip(x, a, b), and so for any two of min, max, relu and clip"""

    numerics = EXACT
    roots = _BOUNDED.roots()

    def match(self, op: NnOp) -> Outcome:
        if (outer := _bounds(op)) is None or (inner := _bounds(source := outer.x.owner)) is None:
            return None
        assert isinstance(source, NnOp)
        lows = [bounds.low for bounds in (inner, outer) if bounds.low is not None]
        highs = [bounds.high for bounds in (inner, outer) if bounds.high is not None]
        if any(bound != bound for bound in lows + highs):
            return Declined("a bound is NaN")
        low, high = max(lows, default=None), min(highs, default=None)
        if lows and highs and max(lows) > min(highs):
            return Declined("the bounds cross")
        if (low, high) == (inner.low, inner.high):
            return outer.x
        if shared := other_users(source, op):
            return shared
        if lows and highs:
            return nn.Clip(inner.x, low, high)
        return nn.Maximum(inner.x, low) if lows else nn.Minimum(inner.x, high)


class MergeClips(Pass):
    """Merges minimum, maximum, relu and clip with constant bounds into one op."""

    name = "nn-merge-clips"
    rules = (MergeBounds,)
