"""Softmax and its relatives. Each takes exponentials of differences only, so none overflows."""

import math

from planish.dialects import nn
from planish.dialects.dtypes import F32
from planish.transforms.decompositions.base import Decomposition
from planish.transforms.rewrite.rule import EXACT, ROUNDING, Declined, Outcome
from planish.transforms.toolkit.build import Value, along, positions, tensor
from planish.transforms.toolkit.reshape import reshaped

_MOST_PAIRS = 1 << 26


def below_peak(op: nn.AlongAxis) -> Value:
    return nn.Subtract(op.x, nn.ReduceMax(op.x, [op.axis]))


class SoftmaxToExp(Decomposition):
    """softmax(x) -> e * (1 / sum(e)) with e = exp(x - max(x))"""

    numerics = ROUNDING
    roots = (nn.Softmax,)

    def decompose(self, op: nn.Softmax) -> Outcome:
        powers = nn.Exp(below_peak(op))
        return nn.Multiply(powers, nn.Reciprocal(nn.ReduceSum(powers, [op.axis])))


class SoftmaxToLogSoftmax(Decomposition):
    """softmax(x) -> exp(log_softmax(x))"""

    numerics = ROUNDING
    roots = (nn.Softmax,)

    def decompose(self, op: nn.Softmax) -> Outcome:
        return nn.Exp(nn.LogSoftmax(op.x, axis=op.axis))


class SoftmaxToPairs(Decomposition):
    """softmax(x)[i] -> 1 / sum(exp(x[j] - x[i])), for a target that cannot take a maximum

    An overflow gives the right 0. The price is a tensor that holds every pair.
    """

    numerics = ROUNDING
    roots = (nn.Softmax,)
    penalty = 100

    def decompose(self, op: nn.Softmax) -> Outcome:
        shape, axis = tensor(op.x).dims, tensor(op.x).axis(op.axis)
        if tensor(op).dtype is not F32:
            return None
        fixed = math.prod(size for size in shape if isinstance(size, int))
        if not isinstance(size := shape[axis], int) or fixed * size > _MOST_PAIRS:
            return Declined("without a maximum, the axis must be short and of fixed size")
        # 1 / (1 / x - tiny) is x, but finite for the -inf of a mask, whose difference would be NaN.
        x = nn.Reciprocal(nn.Add(nn.Reciprocal(op.x), -(2.0**-126)))
        others = reshaped(x, (*shape[:axis], 1, *shape[axis:]))
        own = reshaped(x, (*shape[: axis + 1], 1, *shape[axis + 1 :]))
        total = nn.ReduceSum(nn.Exp(nn.Subtract(others, own)), [axis + 1], keepdims=False)
        return nn.Reciprocal(total)


class LogSoftmaxToLog(Decomposition):
    """log_softmax(x) -> d - log(sum(exp(d))) with d = x - max(x)"""

    numerics = ROUNDING
    roots = (nn.LogSoftmax,)

    def decompose(self, op: nn.LogSoftmax) -> Outcome:
        shifted = below_peak(op)
        return nn.Subtract(shifted, nn.Log(nn.ReduceSum(nn.Exp(shifted), [op.axis])))


class HardmaxToArgMax(Decomposition):
    """hardmax(x) -> index == arg_max(x)"""

    numerics = EXACT
    roots = (nn.Hardmax,)

    def decompose(self, op: nn.Hardmax) -> Outcome:
        x, axis = tensor(op.x), tensor(op.x).axis(op.axis)
        index = along(positions(op.x, axis), axis, x.rank)
        return nn.Cast(nn.Equal(index, nn.ArgMax(op.x, axis=axis)), to=x.dtype)
