"""Tells a classifier's scores from an embedding or a regression, where no name or softmax does."""

import math

import numpy as np
from xdsl.ir import SSAValue

from planish.analysis.constants import is_constant
from planish.analysis.origins import source_of
from planish.dialects import nn
from planish.dialects.dtypes import Array
from planish.dialects.inference import facts

_FEWEST_ROWS, _LEAST_SPREAD, _STANDING_OUT = 4, 1.0, 1.0
_FEWEST_CLASSES = 32
"""Among fewer, no score can stand out from the others by more than chance."""


def is_wide_head(value: SSAValue) -> bool:
    """Whether `value` is a layer's plain result, with one row of many scores for each sample."""
    shape = facts(value).shape or ()
    if len(shape) != 2 or not isinstance(shape[1], int) or shape[1] < _FEWEST_CLASSES:
        return False
    op = source_of(value, nn.Cast | nn.Identity | nn.Reshaping).owner
    if isinstance(op, nn.Add) and is_constant(op.operands[1]):
        op = op.operands[0].owner
    return isinstance(op, nn.MatMul | nn.Gemm | nn.Conv) and is_constant(op.operands[1])


def are_class_scores(rows: Array) -> bool:
    """Whether a softmax of each row would pick out a few classes, and others for other rows.

    An embedding's elements are about normal, but for outliers that all its rows share. A KL
    divergence is blind to the error of small numbers, so those never count.
    """
    if len(rows) < _FEWEST_ROWS or not np.isfinite(rows).all():
        return False
    centred = rows - rows.mean(1, keepdims=True)
    spread, highest, lowest = np.median([centred.std(1), centred.max(1), -centred.min(1)], 1)
    by_chance = max(math.sqrt(2 * math.log(rows.shape[1])) * spread, lowest)
    over_others = np.median(centred.max(1) - np.median(centred, 0)[centred.argmax(1)])
    stands_out = highest > by_chance + _STANDING_OUT * spread and over_others > spread
    return bool(spread >= _LEAST_SPREAD and stands_out)
