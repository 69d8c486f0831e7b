"""Constant scales and shifts in a row."""

import math

import numpy as np
from xdsl.ir import SSAValue

from planish.analysis.constants import array, weights
from planish.dialects import nn
from planish.dialects.dtypes import Array
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.patterns import constant, x
from planish.transforms.rewrite.options import CREATING
from planish.transforms.rewrite.passes import Pass
from planish.transforms.rewrite.rule import EXACT, ROUNDING, Declined, Outcome, Rule, other_users
from planish.transforms.toolkit.affine import Affine, absorbs, as_affine, survives
from planish.transforms.toolkit.constants import growth

_WORST_CANCELLATION = 1024
"""(x + c) - c with a much larger c is a way to round x, which merging would undo."""


class MergeFloatChain(Rule):
    """(x * a + b) * c + d -> x * e + f, and any part of that, where it takes fewer ops"""

    numerics = ROUNDING
    roots = (nn.Add, nn.Subtract, nn.Multiply, nn.Divide, nn.Negate)

    def match(self, op: NnOp) -> Outcome:
        if not any(isinstance(value.owner, self.roots) for value in op.operands):
            return None
        chain, whole, largest_shift, absorbed = [op], as_affine(op), 0.0, None
        while whole is not None and len(chain) < 3:
            inner = whole.x.owner
            if not isinstance(inner, self.roots) or (step := as_affine(inner)) is None:
                return None
            assert isinstance(inner, NnOp)
            if shared := other_users(inner, chain[-1]):
                return shared
            chain.append(inner)
            if (moved := step.then(Affine(whole.x, whole.scale)).shift) is not None:
                largest_shift = max(largest_shift, np.abs(moved).max(initial=0))
            absorbed = absorbed or absorbs(step, whole, facts(whole.x).dtype)
            whole = step.then(whole)
            if len(_steps(whole)) < len(chain):
                merged = self._merged(whole, chain, largest_shift)
                return merged if isinstance(merged, Declined) else absorbed or merged
        return None

    def _merged(self, whole: Affine, chain: list[NnOp], largest_shift: float) -> Outcome:
        dtype, steps = facts(whole.x).dtype, _steps(whole)
        if not all(survives(data, dtype) for _, data in steps):
            return Declined(f"a merged constant is out of the range of {dtype}")
        least_shift = np.inf if whole.shift is None else np.abs(whole.shift).min(initial=np.inf)
        if largest_shift > _WORST_CANCELLATION * max(least_shift, 1):
            return Declined("large shifts cancel, which rounds the value on purpose")
        value = whole.x
        for kind, data in steps:
            value = (kind(data, value) if kind is nn.Subtract else kind(value, data)).result
        added = sum(data.size for _, data in steps) * dtype.bits // 8
        return growth(self.options, added, chain) or value


def _steps(affine: Affine) -> list[tuple[type[NnOp], Array]]:
    scale, shift = affine.scale, affine.shift
    if scale is not None and shift is not None and scale.shape == () and scale == -1:
        return [(nn.Subtract, shift)]
    return [(kind, c) for kind, c in ((nn.Multiply, scale), (nn.Add, shift)) if c is not None]


class MergeIntegerChain(Rule):
    """(x + a) + b -> x + (a + b), and so for products: integers wrap around alike"""

    numerics = EXACT
    _sum = nn.Add.of(x, constant("a")).as_op("inner").alone()
    _product = nn.Multiply.of(x, constant("a")).as_op("inner").alone()
    pattern = nn.Add.of(_sum, constant("b")) | nn.Multiply.of(_product, constant("b"))

    def rewrite(self, op: NnOp, inner: NnOp, x: SSAValue, a: SSAValue, b: SSAValue) -> Outcome:
        if not facts(x).dtype.is_integer:
            return None
        shape = np.broadcast_shapes(weights(a).shape, weights(b).shape)
        added = math.prod(shape) * facts(x).dtype.bits // 8
        if too_large := growth(self.options, added, [op, inner]):
            return too_large
        return op.with_inputs(x, op.evaluate(array(a), array(b))[0])


class MergeConstantChains(Pass):
    """Merges scales and shifts by constants that follow one another."""

    name = "nn-merge-constant-chains"
    reads = CREATING | {"size_threshold"}
    rules = (MergeFloatChain, MergeIntegerChain)
