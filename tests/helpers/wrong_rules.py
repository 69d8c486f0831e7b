"""Rules that are wrong on purpose, for the checker to catch."""

import numpy as np
from xdsl.universe import Universe

from planish.dialects import names, nn, plugins
from planish.dialects.inference import facts
from planish.dialects.patterns import scalar, x
from planish.transforms.rewrite.passes import MIDDLE, Pass
from planish.transforms.rewrite.rule import EXACT, Rule


class SteepLeakyRelu(Rule):
    """Forgets that the slope must not be above 1."""

    numerics = EXACT
    pattern = nn.Maximum.of(x, nn.Multiply.of(x, scalar("slope")))

    def rewrite(self, x, slope):
        return nn.LeakyRelu(x, negative_slope=slope)


class DropEpsilon(Rule):
    """Takes a small number for zero."""

    numerics = EXACT
    pattern = nn.Add.of(x, scalar("epsilon"))

    def rewrite(self, x, epsilon):
        return x if abs(epsilon) <= 1e-5 else None


class MergeRandomOps(Rule):
    """Takes two draws of one shape for a common subexpression."""

    numerics = EXACT
    roots = (nn.RandomUniform,)

    def match(self, op):
        earlier = op.prev_op
        while earlier is not None and not isinstance(earlier, nn.RandomUniform):
            earlier = earlier.prev_op
        return earlier


class SwapPermutation(Rule):
    """Transposes a square matrix of weights: that of one layer, if the model has layers."""

    numerics = EXACT
    roots = (nn.MatMul,)

    def match(self, op):
        weights, name = facts(op.rhs).weights, names.op_name(op)
        is_chosen = "layer.3/attention/output" in name and "swapped" not in op.attributes
        if weights is None or not is_chosen:
            return None
        swapped = nn.MatMul(op.lhs, np.ascontiguousarray(weights.array().T))
        swapped.attributes["swapped"] = op.rhs.type
        return swapped


class ComposeBackwards(Rule):
    """Composes two permutations in the wrong order."""

    numerics = EXACT
    roots = (nn.Transpose,)

    def match(self, op):
        inner = op.operands[0].owner
        if not isinstance(inner, nn.Transpose):
            return None
        return nn.Transpose(inner.operands[0], perm=tuple(op.perm[axis] for axis in inner.perm))


class NegateAfterBroadcast(Rule):
    """Takes a sine for a negation, after a broadcast to a shape that the model computes."""

    numerics = EXACT
    roots = (nn.Sin,)

    def match(self, op):
        is_ready = isinstance(op.x.owner, nn.Broadcast) and facts(op.x).static_shape is None
        return nn.Negate(op.x) if is_ready else None


class DropAfterGelu(Rule):
    """Drops a sine, but only once a fusion has made an op of a later opset."""

    numerics = EXACT
    roots = (nn.Sin,)

    def match(self, op):
        return op.x if isinstance(op.x.owner, nn.Gelu) else None


class UpsetRuntime(Rule):
    """Right, but adds an op that `fake_runtime.FaultyOptimizer` cannot load."""

    numerics = EXACT
    roots = (nn.Abs,)

    def match(self, op):
        negated = nn.Negate(op.x)
        names.set_op_name(negated, "fails_to_load")
        return nn.Maximum(op.x, negated)


def register(monkeypatch, *wrong):
    """Adds the pass `wrong`, which runs before the right rules can take its matches."""

    class Wrong(Pass):
        """Wrong on purpose."""

        name = "wrong"
        phase = MIDDLE
        before = ("nn-remove-no-ops",)
        rules = wrong

    plugin = Universe(all_passes={Wrong.name: lambda: Wrong})
    monkeypatch.setattr(plugins, "universes", lambda: [plugin])
    return Wrong
