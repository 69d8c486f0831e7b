"""The least and the greatest result of an elementwise op, given those of its operands."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from planish.dialects import nn
from planish.dialects.dtypes import BOOL, DType
from planish.dialects.inference import facts
from planish.dialects.op import NnOp


class Interval(NamedTuple):
    low: float
    high: float

    @property
    def is_point(self) -> bool:
        return self.low == self.high

    @property
    def magnitude(self) -> float:
        return max(-self.low, self.high)


ANY, EITHER = Interval(-math.inf, math.inf), Interval(0, 1)
ZERO, ONE = Interval(0, 0), Interval(1, 1)

COMPARISONS = (nn.Less, nn.LessEqual, nn.Greater, nn.GreaterEqual, nn.Equal, nn.NotEqual)
_PEAK_AT_CORNERS: dict[type, np.ufunc] = {
    nn.Add: np.add,
    nn.Subtract: np.subtract,
    nn.Multiply: np.multiply,
    nn.Negate: np.negative,
    nn.Minimum: np.minimum,
    nn.Maximum: np.maximum,
    nn.Less: np.less,
    nn.LessEqual: np.less_equal,
    nn.Greater: np.greater,
    nn.GreaterEqual: np.greater_equal,
    nn.LogicalAnd: np.logical_and,
    nn.LogicalOr: np.logical_or,
    nn.LogicalNot: np.logical_not,
    nn.Identity: np.positive,
}


def hull(*intervals: Interval) -> Interval:
    return Interval(min(each.low for each in intervals), max(each.high for each in intervals))


def unknown(dtype: DType) -> Interval:
    return EITHER if dtype is BOOL else ANY


def result_interval(op: NnOp, operands: Sequence[Interval]) -> Interval:
    dtype = facts(op.result).dtype
    match op:
        case nn.Where():
            condition, if_true, if_false = operands
            return hull(*[if_true] * (condition != ZERO), *[if_false] * (condition != ONE))
        case nn.Equal() | nn.NotEqual():
            return _equality(*operands, wanted=isinstance(op, nn.Equal))
        case nn.Cast() if dtype is BOOL:
            return _equality(operands[0], ZERO, wanted=False)
        case nn.Cast() if dtype.is_float:
            return _at_corners(np.positive, operands, dtype)
        case nn.Cast() if operands[0].low >= 0 and operands[0].high < 128:  # it cannot wrap
            return _at_corners(np.trunc, operands, dtype)
        case nn.Divide() if dtype.is_float and operands[1].low * operands[1].high > 0:
            return _at_corners(np.divide, operands, dtype)
        case nn.Clip():
            limits = iter(operands[1:])
            low = next(limits) if op.low else Interval(-math.inf, -math.inf)
            raised = _at_corners(np.maximum, [operands[0], low], dtype)
            return _at_corners(np.minimum, [raised, next(limits)], dtype) if op.high else raised
        case _ if type(op) in _PEAK_AT_CORNERS:
            return _at_corners(_PEAK_AT_CORNERS[type(op)], operands, dtype)
        case _ if all(each.is_point for each in operands) and None not in op.inputs:
            types = (facts(value).dtype.numpy for value in op.operands)
            (point,) = op.evaluate(*map(np.array, (each.low for each in operands), types))
            return (
                unknown(dtype) if math.isnan(number := float(point)) else Interval(number, number)
            )
    return unknown(dtype)


def _equality(a: Interval, b: Interval, *, wanted: bool) -> Interval:
    if a.high < b.low or b.high < a.low or (a.is_point and b.is_point):
        return ONE if (a == b) == wanted else ZERO
    return EITHER


def _at_corners(function: np.ufunc, operands: Sequence[Interval], dtype: DType) -> Interval:
    with np.errstate(all="ignore"):
        corners = function(*np.meshgrid(*np.array(operands, float))).astype(float)
        if function is np.multiply:  # an infinite bound stands for numbers, and 0 times one is 0
            corners[np.isnan(corners)] = 0
        if dtype.is_float:
            corners = corners.astype(dtype.numpy).astype(float)
    if np.isnan(corners).any():
        return unknown(dtype)
    return Interval(float(corners.min()), float(corners.max()))
