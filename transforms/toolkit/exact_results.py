"""Constant operands on which an op that may round gives a result that needs no rounding."""

from fractions import Fraction

import numpy as np

from planish.analysis.constants import array, weights
from planish.dialects import nn
from planish.dialects.dtypes import Array
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.ops.elementwise import Unary

_MOST_ELEMENTS = 64
"""Such results matter where they are sizes, which are few."""

_SUMS = (nn.ReduceSum, nn.ReduceL1, nn.ReduceSumSquare, nn.ReduceProd, nn.Accumulation, nn.MatMul)


def has_exact_result(op: NnOp) -> bool:
    """Whether every correct library gives the same bits for `op`, whose operands are constants."""
    if not isinstance(op, (nn.Power, nn.Range, Unary, *_SUMS)):
        return False
    if not facts(op.result).dtype.is_float or facts(op.result).dtype.bits < 16:
        return False
    if any(weights(value).size > _MOST_ELEMENTS for value in op.operands):
        return False
    data = [array(value).astype(np.float64) for value in op.operands]
    if not all(np.isfinite(operand).all() for operand in data):
        return False
    largest_whole = 2 / float(facts(op.result).dtype.limits.eps)
    if isinstance(op, nn.Range):
        return _are_whole(*data) and max(np.abs(x).max(initial=0) for x in data) < largest_whole / 2
    try:
        result = op.evaluate(*(array(v) if v else None for v in op.inputs))[0].astype(np.float64)
    except (ValueError, IndexError):
        return False
    if isinstance(op, nn.Power):
        return all(_is_power(*numbers) for numbers in np.broadcast(*data, result))
    if isinstance(op, Unary):  # such as exp(0) and log(1)
        is_fixed_point = (data[0] == 0) | ((data[0] == 1) & (result == 0))
        return bool((is_fixed_point & np.isin(result, (0, 1))).all())
    # With positive whole terms, no partial result is larger than the last.
    terms = data if isinstance(op, nn.MatMul) else data[:1]
    is_positive = all((operand > 0).all() for operand in terms)
    return is_positive and _are_whole(*terms) and bool((result < largest_whole).all())


def _are_whole(*arrays: Array) -> bool:
    return all((data == np.trunc(data)).all() for data in arrays)


def _is_power(base: float, exponent: float, result: float) -> bool:
    power = Fraction(exponent)
    if not (base > 0 and 0 < result < np.inf) or power.denominator > 4 or abs(power) > 64:
        return False
    return Fraction(result) ** power.denominator == Fraction(base) ** power.numerator
