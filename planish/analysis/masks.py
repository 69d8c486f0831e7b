"""Mask analysis: what an attention mask holds, and what it hides.

How large a number must be to mask depends on what is to be shown, so there are several thresholds.
Those that only recognise a mask are low, so that none is missed. Those that let a rewrite change
its number are high, so that no result changes.
"""

import math
from itertools import product
from typing import TypeAlias

import numpy as np
from xdsl.ir import SSAValue

from planish.analysis.axes import Axis
from planish.analysis.constants import array, is_constant
from planish.analysis.diagonals import LATER, NOT_LATER, DiagonalRanges, Diagonals, Matrix
from planish.analysis.memo import Memo
from planish.analysis.origins import source_of
from planish.analysis.ranges import Assumption, declared_range, range_analysis
from planish.dialects import dims, nn
from planish.dialects.dims import Dim
from planish.dialects.dtypes import BOOL, F16, Array, DType, widened
from planish.dialects.inference import facts
from planish.dialects.interfaces import ONE, UNBOUNDED, ZERO, ZERO_TO_ONE, Interval, Ranges
from planish.dialects.op import NnOp

SCORE_LIMIT = 1e3
"""Scores and their biases are taken to be smaller, so a factor this large makes a mask."""
MASK_LEVEL = 1e4
"""The weakest mask that models use. Six of them add up to a finite float16."""
HIDING_GAP = MASK_LEVEL / 2
"""A score this far below another gets no weight. The weakest mask leaves it, after any score."""
ABSORBING = 1e9
"""In 32 bits an ordinary score that is added to this is lost, so any larger mask does the same."""
ABSORBING_ANY_SCORE = 1e30
"""Even a huge score that is added to this leaves no trace, so adding is the same as filling in."""
_HARMLESS_PEAK = -100
"""A row of a constant with an element above this keeps its scores' digits, also in 16 bits."""

_MOST_LEVELS = 8

Levels: TypeAlias = set[float] | None


def lowest(dtype: DType) -> float:
    return float(dtype.limits.min)


def hides(number: float, dtype: DType) -> bool:
    """Whether a key with this mask has no weight beside a key with the mask 0."""
    return number <= max(lowest(dtype), -ABSORBING)


def _shown(mask: SSAValue) -> Interval:
    return ONE if facts(mask).dtype is BOOL else ZERO


def hides_nothing(mask: SSAValue) -> bool:
    """Whether a mask is true, or adds 0, everywhere."""
    return DiagonalRanges[Diagonals]().anywhere(mask) == _shown(mask)


def is_causal(mask: SSAValue, past: Dim = 0) -> bool:
    """Whether a mask of queries by keys hides the later keys, and leaves the others as they are.

    The first query comes after `past` keys.
    """
    rank, dtype = len(facts(mask).shape or ()), facts(mask).dtype
    if rank < 2 or dtype.is_integer:
        return False
    ranges, matrix = DiagonalRanges[Diagonals](), Matrix(mask, Axis(rank - 2), Axis(rank - 1), past)
    later = ranges.bounds(matrix, Diagonals(LATER))
    hides_later = later == ZERO if dtype is BOOL else hides(later.high, dtype)
    return hides_later and ranges.bounds(matrix, Diagonals(NOT_LATER)) == _shown(mask)


def least(mask: SSAValue, assume: Assumption | None = None) -> float:
    """Returns a number that no element is below. A mask's constants are read however large."""
    return range_analysis(assume, most_floats_read=math.inf).of(mask).low


def least_row_peak(constant: Array) -> float:
    """Returns the largest element of the row in which that is lowest."""
    return float(np.atleast_1d(widened(constant)).max(-1, initial=-np.inf).min(initial=np.inf))


def may_hide_a_row(mask: SSAValue) -> bool:
    """Whether every key of some query may have a mask near the lowest float."""
    source, dtype = source_of(mask, through=nn.Reshaping), facts(mask).dtype
    if is_constant(source) and (shape := facts(mask).static_shape) is not None:
        return not least_row_peak(array(source).reshape(shape)) > _HARMLESS_PEAK
    if dtype is not F16 and least(mask) > lowest(dtype) / 2:
        return False
    queries, keys = (1, 1, *(facts(mask).shape or ()))[-2:]
    return not (dims.at_most(queries, keys) and is_causal(mask, keys - queries))


def puts_minus_infinity(mask: SSAValue) -> bool:
    """Whether the model's own constants may do so, where its inputs hold only 0 and 1."""

    def assume(value: SSAValue, ranges: Ranges) -> Interval:
        op = value.owner
        is_followed = isinstance(op, NnOp) and (op.elementwise or op.element_sources())
        if not is_followed or not facts(value).dtype.is_float:
            return ZERO_TO_ONE
        found = declared_range(value, ranges)
        return ZERO_TO_ONE if found == UNBOUNDED else found

    return least(mask, assume) == -math.inf


def level_analysis(assume: Assumption | None = None) -> Memo[SSAValue, Levels]:
    """Returns an analysis that gives all the numbers that a value may hold, if they are few."""
    ranges = range_analysis(assume)

    def find(value: SSAValue) -> Levels:
        op, dtype = value.owner, facts(value).dtype
        if dtype.kind in "biu":
            low, high = map(int, ranges.of(value))
            return set(range(low, high + 1)) if high - low < _MOST_LEVELS else None
        if not dtype.is_float or not isinstance(op, NnOp):
            return None
        if is_constant(value):
            data = widened(array(value))
            return _few(data) if _few(data.flat[: 8 * _MOST_LEVELS]) else None  # weights fail early
        sources = op.element_sources()
        if not sources and not (op.elementwise and op.exactly_rounded and None not in op.inputs):
            return None
        each: list[set[float]] = []
        for source in sources or op.operands:
            if (found := levels(source) if isinstance(source, SSAValue) else {source}) is None:
                return None
            each.append(found)
        if sources:
            return _few(np.array(list(set().union(*each))))
        if math.prod(map(len, each)) > _MOST_LEVELS**2:
            return None
        types = [facts(operand).dtype.numpy for operand in op.operands]
        results = [op.evaluate(*map(np.array, numbers, types))[0] for numbers in product(*each)]
        return _few(np.array(results, float))

    levels = Memo(find)
    return levels


def levels(mask: SSAValue) -> Levels:
    """Returns all the numbers that one mask may hold, if they are few."""
    return level_analysis()(mask)


def _few(data: Array) -> Levels:
    found = np.unique(data)
    is_few = 0 < found.size <= _MOST_LEVELS and not np.isnan(found).any()
    return set(found.tolist()) if is_few else None
