"""Reasons that several ops give in `NnOp.why_unspecified`."""

import numpy as np

from planish.dialects.dtypes import Array, DType, dtype_of, widened

LARGEST_EXACT = 2**53 - 1
"""Some runtimes compute integers as 64-bit floats, which hold every integer up to this one."""


def why_unordered(*arrays: Array | None) -> str | None:
    """Gives the reason why an op that compares these elements has no one result."""
    floats = (x for x in arrays if x is not None and dtype_of(x).is_float)
    return "NaN has no order" if any(np.isnan(widened(x)).any() for x in floats) else None


def why_not_finite(*arrays: Array) -> str | None:
    floats = (x for x in arrays if dtype_of(x).is_float)
    is_finite = all(np.isfinite(widened(x)).all() for x in floats)
    return None if is_finite else "an operand holds an infinity or NaN"


def why_overflows(magnitudes: Array, dtype: DType) -> str | None:
    """Gives a reason if runtimes may wrap, saturate or round integers of these magnitudes."""
    fits = (magnitudes <= min(dtype.extremes[1], LARGEST_EXACT)).all()
    return None if fits else f"the result may be too large to be exact in {dtype}"


def why_outside(indices: Array | None, highest: int) -> str | None:
    """Gives a reason if a position or a length is outside the standard's 0 to `highest`."""
    fits = indices is None or ((indices >= 0) & (indices <= highest)).all()
    return None if fits else f"an index or a length is not from 0 to {highest}"
