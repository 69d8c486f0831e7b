"""Activations that multiply `x` by a gate. Each rule starts at the op inside the gate."""

import math
from collections.abc import Callable, Sequence
from functools import partial

from xdsl.ir import Operation, SSAValue

from planish.dialects import nn
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.patterns import scalar, x
from planish.transforms.rewrite.rule import ROUNDING, Declined, Outcome, Rule
from planish.transforms.rules.fusion.guards import needs_wider_numbers
from planish.transforms.toolkit.polynomials import Polynomial, below, expand, find, is_near


def _gated(
    x: SSAValue, gate: NnOp, build: Callable[[SSAValue], NnOp], *inner: Operation
) -> Outcome:
    """Puts `build(x)` in the place of `x * gate`."""
    found = find(Polynomial.of(x) * Polynomial.of(gate.result), gate.result, x)
    if found is None:
        return None
    return found.replace(found.rebuilt(build(x).result), gate, *inner)


def _is_made_with_number(value: SSAValue) -> bool:
    op = value.owner
    return isinstance(op, NnOp) and any(facts(v).item is not None for v in op.operands)


class FuseGelu(Rule):
    """x * (1 + erf(x / sqrt(2))) / 2 -> gelu(x), and likewise its approximation with tanh"""

    numerics = ROUNDING
    fuses = nn.Gelu
    roots = (nn.Erf, nn.Tanh)

    def match(self, op: nn.Erf | nn.Tanh) -> Outcome:
        is_exact = isinstance(op, nn.Erf)
        sources = below(op.x)
        if not any(map(_is_made_with_number, sources)):
            return None  # either form scales x, and expanding each source is slow
        for source in sources[1:]:
            t, argument = Polynomial.of(source), expand(op.x, source)
            cubic = (t + t * t * t * 0.044715) * math.sqrt(2 / math.pi)
            if not argument.is_near(t * math.sqrt(0.5) if is_exact else cubic, facts(op.x).dtype):
                continue
            if found := find((t + t * Polynomial.of(op.result)) * 0.5, op.result, source):
                gelu = nn.Gelu(source, approximate="none" if is_exact else "tanh").result
                return found.replace(found.rebuilt(gelu), op, *argument.ops)
            cause = "the ops after it do not just add 1 and multiply by x"
            return Declined(cause, ops=argument.ops, is_near_miss=True)
        is_gate = any(isinstance(use.operation, nn.Add) for use in op.result.uses)
        return self._other_gate(op, sources[1:]) if is_gate else None

    def _other_gate(self, op: nn.Erf | nn.Tanh, sources: Sequence[SSAValue]) -> Declined | None:
        """Reports a near miss for a gate `x * (1 + op)` whose argument is not Gelu's."""
        for source in sources:
            t = Polynomial.of(source)
            if found := find((t + t * Polynomial.of(op.result)) * 0.5, op.result, source):
                cubic = "sqrt(2 / pi) * (x + 0.044715 * x^3)"
                wanted = "x / sqrt(2)" if isinstance(op, nn.Erf) else cubic
                ops = (*found.ops, *expand(op.x, source).ops)
                return Declined(f"its argument is not {wanted}", ops=ops, is_near_miss=True)
        return None


class FuseHardSigmoid(Rule):
    """clip(a * x + b, 0, h) / h -> hard_sigmoid(x, a / h, b / h)"""

    numerics = ROUNDING
    fuses = nn.HardSigmoid
    formula = "clip(a * x + b, 0, h) / h"
    pattern = nn.Clip.of(x, 0, scalar("high"))

    def rewrite(self, op: nn.Clip, high: float) -> Outcome:
        if not facts(op.x).dtype.is_float or not 0 < high < math.inf:
            return None
        found = find(Polynomial.of(op.result) * (1 / high), op.result)
        if found is None or found.factor.coefficient != 1:
            return None
        source, line = _longest_line(op.x)
        new_products = 0 if found.factor.value is None else 1
        if len(line.ops) + len(found.ops) <= new_products:
            return None  # as many ops as before
        alpha, beta = line.coefficient(source) / high, line.coefficient() / high
        gate = nn.HardSigmoid(source, alpha=alpha, beta=beta).result
        return needs_wider_numbers(source) or found.replace(found.rebuilt(gate), op, *line.ops)


def _longest_line(value: SSAValue) -> tuple[SSAValue, Polynomial]:
    """Returns `value` as `a * x + b`, read through the ops that nothing else uses."""
    best = value, Polynomial.of(value)
    for source in below(value)[1:]:
        line = expand(value, source)
        numbers = (line.coefficient(source), line.coefficient())
        is_line = sum(map(bool, numbers)) == len(line.terms) and all(map(math.isfinite, numbers))
        if is_line and all(op.results[0].has_one_use() for op in line.ops):
            best = source, line
    return best


class FuseHardSwish(Rule):
    """x * hard_sigmoid(x, 1 / 6, 1 / 2) -> hard_swish(x)"""

    numerics = ROUNDING
    fuses = nn.HardSwish
    formula = "x * hard_sigmoid(x, 1 / 6, 1 / 2)"
    pattern = nn.HardSigmoid.of(x, beta=0.5)

    def rewrite(self, op: nn.HardSigmoid, x: SSAValue) -> Outcome:
        return _gated(x, op, nn.HardSwish) if is_near(op.alpha, 1 / 6, facts(x).dtype) else None


class FuseSwish(Rule):
    """x * sigmoid(a * x) -> swish(x, a)"""

    numerics = ROUNDING
    fuses = nn.Swish
    roots = (nn.Sigmoid,)

    def match(self, op: nn.Sigmoid) -> Outcome:
        for source in below(op.x):
            argument = expand(op.x, source)
            alpha = argument.coefficient(source)
            if len(argument.terms) != 1 or not 0 < abs(alpha) < 1e4:
                continue
            if outcome := _gated(source, op, partial(nn.Swish, alpha=alpha), *argument.ops):
                return (None if alpha == 1 else needs_wider_numbers(source)) or outcome
        return None


class FuseSoftplus(Rule):
    """log(1 + exp(x)) -> softplus(x)"""

    numerics = ROUNDING
    fuses = nn.Softplus
    formula = "log(1 + exp(x))"
    _power = nn.Exp.of(x).alone()
    pattern = nn.Log.of(nn.Add.of(_power, 1).alone()) | nn.Log1p.of(_power)

    def rewrite(self, x: SSAValue) -> Outcome:
        return nn.Softplus(x)


class DropSoftplusThreshold(Rule):
    """where(x > t, x, softplus(x)) -> softplus(x), where the two agree to the last bit from t on"""

    numerics = ROUNDING
    pattern = nn.Where.of(nn.Greater.of(x, scalar("limit")), x, nn.Softplus.of(x).named("smooth"))

    def rewrite(self, x: SSAValue, limit: float, smooth: SSAValue) -> Outcome:
        return (needs_wider_numbers(x) or smooth) if limit >= 16 else None


class FuseMish(Rule):
    """x * tanh(softplus(x)) -> mish(x)"""

    numerics = ROUNDING
    fuses = nn.Mish
    formula = "x * tanh(softplus(x))"
    pattern = nn.Tanh.of(nn.Softplus.of(x).as_op("softplus"))

    def rewrite(self, op: nn.Tanh, x: SSAValue, softplus: nn.Softplus) -> Outcome:
        return _gated(x, op, nn.Mish, softplus)
