"""Chooses the zero point of an input that is quantised with a scale for each token.

It is fixed ahead of time, since one that a batch shared would let each row change the others.
No choice clips anything: a poor one only leaves levels unused.
"""

import numpy as np
from xdsl.ir import SSAValue

from planish.analysis.constants import is_constant
from planish.dialects.dtypes import F32, Array
from planish.dialects.evaluation import evaluate
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.transforms.toolkit.reshape import reshape_sources

HIGHEST_LEVEL, SYMMETRIC, _RECTIFIED = 255, 128, 32
_CANDIDATES = np.array([SYMMETRIC, *range(8, HIGHEST_LEVEL, 8)])
_GAIN_FOR_ASYMMETRY = 1.2
"""It costs two more ops, so it must divide the squared error by this much."""
_LONGEST_ACTIVATION = 8
"""The most ops in a row that spell one activation, as in the tanh spelling of Gelu."""


def best_zero_point(rows: Array, lowest: float | None = None) -> tuple[int, float]:
    """The zero point that rounds these rows best, and the mean square of their scales under it.

    With `lowest`, every row's range reaches down to that.
    """
    least = rows.min(1, keepdims=True) if lowest is None else lowest
    above = np.maximum(rows.max(1, keepdims=True), 0) / (HIGHEST_LEVEL - _CANDIDATES)
    squares = np.square(np.maximum(above, np.maximum(-least, 0) / _CANDIDATES)).mean(0)
    best = int(squares.argmin())
    if lowest is None and squares[best] * _GAIN_FOR_ASYMMETRY >= squares[0]:
        best = 0
    return int(_CANDIDATES[best]), float(squares[best])


def likely_zero_point(x: SSAValue) -> int:
    """A zero point without data: a low one after a rectifier, such as Gelu in any spelling."""
    random = np.random.default_rng(0)
    y = evaluate(
        reshape_sources(x)[-1],
        {},
        through=_is_alike_for_all_channels,
        depth=_LONGEST_ACTIVATION,
        unknown=lambda _: 3 * random.standard_normal(256, np.float32),
    )
    return _RECTIFIED if -y.min() < y.max() / 16 else SYMMETRIC


def _is_alike_for_all_channels(op: NnOp) -> bool:
    """Whether `op` is elementwise on floats, and each of its constants is one number."""
    has_floats = all(facts(value).dtype is F32 for value in (*op.operands, *op.results))
    constants = filter(is_constant, op.operands)
    return op.elementwise and has_floats and all(facts(value).size == 1 for value in constants)
