"""Softmax and its logarithm."""

from xdsl.ir import SSAValue

from planish.dialects import nn
from planish.dialects.inference import facts
from planish.dialects.patterns import Capture, x
from planish.transforms.rewrite.rule import ROUNDING, Declined, Outcome, Rule
from planish.transforms.rewrite.target import Target
from planish.transforms.rules.fusion.statistics import Statistic, statistic
from planish.transforms.toolkit.polynomials import Polynomial, find, kept_alive


def _along_one_axis(value: SSAValue, kind: type[nn.Reduction], x: SSAValue) -> Statistic | None:
    found = statistic(value)
    is_wanted = found and isinstance(found.op, kind) and found.op.x is x and len(found.axes) == 1
    return found if is_wanted else None


def _needs_transposes(target: Target, x: SSAValue, axis: int) -> Declined | None:
    is_old = target.opset is not None and target.opset < 13
    is_last = all(size == 1 for size in facts(x).dims[axis + 1 :])
    return Declined("before opset 13 the axis must be the last") if is_old and not is_last else None


class FuseSoftmax(Rule):
    """exp(x) / sum(exp(x)) -> softmax(x)"""

    numerics = ROUNDING
    fuses = nn.Softmax
    formula = "exp(x) / sum(exp(x))"
    pattern = nn.ReduceSum.of(nn.Exp.of(x).as_op("power"), ...)

    def rewrite(self, op: nn.ReduceSum, power: nn.Exp, x: SSAValue) -> Outcome:
        reshaped = (u.operation for u in op.result.uses if isinstance(u.operation, nn.Reshaping))
        for value in (op.result, *(user.result for user in reshaped)):
            total = _along_one_axis(value, nn.ReduceSum, power.result)
            quotient = Polynomial({frozenset({(power.result, 1), (value, -1)}): 1})
            if total and (found := find(quotient, value, power.result)):
                softmax = nn.Softmax(x, axis=total.axes[0]).result
                fused = found.replace(found.rebuilt(softmax), power, *total.ops)
                return _needs_transposes(self.target, x, total.axes[0]) or fused
        return None


class FuseLogSumExp(Rule):
    """x - log(sum(exp(x))) -> log_softmax(x)"""

    numerics = ROUNDING
    pattern = nn.Subtract.of(x, Capture("offset"))

    def rewrite(self, op: nn.Subtract, x: SSAValue, offset: SSAValue) -> Outcome:
        total, inner = _along_one_axis(offset, nn.ReduceLogSumExp, x), []
        if isinstance(log := offset.owner, nn.Log) and (found := statistic(log.x)):
            power = found.op.x.owner
            if isinstance(power, nn.Exp) and power.x is x:
                total, inner = _along_one_axis(log.x, nn.ReduceSum, power.result), [log, power]
        if total is None or not facts(x).dtype.is_float:
            return None
        return (
            kept_alive([*inner, *total.ops], op)
            or _needs_transposes(self.target, x, total.axes[0])
            or nn.LogSoftmax(x, axis=total.axes[0])
        )


class FuseLogSoftmax(Rule):
    """log(softmax(x)) -> log_softmax(x)"""

    numerics = ROUNDING
    fuses = nn.LogSoftmax
    formula = "log(softmax(x))"
    pattern = nn.Log.of(nn.Softmax.of(x).as_op("softmax").alone())

    def rewrite(self, x: SSAValue, softmax: nn.Softmax) -> Outcome:
        return nn.LogSoftmax(x, axis=softmax.axis)


class DropSoftmaxShift(Rule):
    """softmax(x - max(x)) -> softmax(x)"""

    numerics = ROUNDING
    _shifted = nn.Subtract.of(x, Capture("shift"))
    pattern = nn.Softmax.of(_shifted) | nn.LogSoftmax.of(_shifted)

    def rewrite(self, op: nn.AlongAxis, x: SSAValue, shift: SSAValue) -> Outcome:
        peak = _along_one_axis(shift, nn.ReduceMax, x)
        return op.with_inputs(x) if peak and peak.axes[0] == facts(x).axis(op.axis) else None
