"""When two values count as the same, and how far apart they are if not."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from xdsl.ir import Operation

from planish.checking.metrics import (
    Incomparable,
    SquaredNorms,
    array_pairs,
    differing,
    is_float,
    is_text,
    widened,
)
from planish.dialects.dtypes import Array, dtype_of
from planish.dialects.inference import facts, walk
from planish.dialects.op import NnOp
from planish.support.errors import PlanishError

_RTOL = {"float64": 1e-7, "complex128": 1e-7, "float16": 1e-2, "bfloat16": 5e-2}
_RTOL_32_BITS = 1e-4
_RTOL_8_BITS = 0.25
_FINE, _COARSE = 1e-4, 0.02
"""The length of the error over the output's: in 32 bits, and where a model rounds to fewer."""

GROSS_ERROR = 0.1
"""A relative error that is too large to put down to how a runtime computes."""


@dataclass(frozen=True)
class Tolerance:
    """A float may be off by `atol + rtol * |expected|`. Other types must be equal.

    `rtol` defaults to a figure for the element type. `atol` defaults to that figure times the
    typical size of the expected values, so that results which are tiny are still compared.
    """

    rtol: float | None = None
    atol: float | None = None
    norm: float | None = None
    """The largest error, as a share of the expected value's length. If given, only it counts."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is not None and not 0 <= value < math.inf:
                raise PlanishError(f"{name} must be a finite number from 0 up, not {value}")

    @property
    def is_default(self) -> bool:
        return self == Tolerance()


ANY_CHANGE = Tolerance(rtol=0, atol=0)


def same_graph_tolerance(function: Operation, given: Tolerance) -> Tolerance:
    """Returns the tolerance for one graph on a whole input and on its parts, or the given one."""
    ops = (op for op in walk(function) if isinstance(op, NnOp) and op.results)
    types = (facts(op.result).dtype for op in ops)
    rounds = any(dtype.bits < 32 and dtype.kind != "b" for dtype in types)
    return Tolerance(norm=_COARSE if rounds else _FINE) if given.is_default else given


@dataclass(frozen=True)
class Mismatch:
    """How two values differ. Both errors are infinite for another type, shape, NaN or infinity."""

    description: str
    largest: float = math.inf
    relative: float = math.inf
    """The error's length over the expected value's; for integers, the share that differ."""

    @property
    def is_numeric(self) -> bool:
        return math.isfinite(self.largest)


def typical_size(value: Any) -> float:
    """The median size of the nonzero finite elements, which a few huge ones cannot move."""
    if not is_float(value):
        return 0
    sizes = np.abs(widened(value)).ravel()
    sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
    return float(np.median(sizes)) if sizes.size else 0


def mismatch(
    want: Any, got: Any, tolerance: Tolerance, least_size: float = 0, *, finite_only: bool = False
) -> Mismatch | None:
    """Returns how `got` differs from `want`, or None if it is within the tolerance.

    `least_size` is a floor for the typical size. `finite_only` skips NaN and inf in `want`.
    """
    try:
        pairs = list(array_pairs(want, got))
    except Incomparable as reason:
        return Mismatch(str(reason))
    with np.errstate(all="ignore"):
        found = [
            _float_mismatch(a, b, tolerance, least_size, finite_only)
            if is_float(a)
            else _exact_mismatch(a, b)
            for a, b in pairs
        ]
    return max(filter(None, found), key=lambda each: each.relative, default=None)


def _exact_mismatch(want: Array, got: Array) -> Mismatch | None:
    if not (wrong := np.asarray(want != got)).any():
        return None
    error = wrong.astype(float) if is_text(want) else np.abs(widened(want) - widened(got))
    return Mismatch(
        example(want, got, wrong, error + wrong), float(error.max()), float(wrong.mean())
    )


def _float_mismatch(
    want: Array, got: Array, tolerance: Tolerance, least_size: float, finite_only: bool
) -> Mismatch | None:
    a, b = widened(want), widened(got)
    finite = np.isfinite(a) & np.isfinite(b)
    special = ~finite & differing(a, b)
    if finite_only:
        special &= np.isfinite(a)
    if special.any():
        return Mismatch(example(want, got, special, special))
    error, size = np.where(finite, np.abs(a - b), 0), np.where(finite, np.abs(a), 0)
    if not error.any():
        return None
    own = _RTOL_8_BITS if dtype_of(want).bits <= 8 else _RTOL.get(want.dtype.name, _RTOL_32_BITS)
    rtol = own if tolerance.rtol is None else tolerance.rtol
    atol = tolerance.atol
    if atol is None:
        atol = min(own, rtol) * max(typical_size(want), least_size)
    unit = max(size.max(), error.max())  # squares must not overflow
    relative = SquaredNorms().plus(error / unit, size / unit).relative_error(if_zero=1)
    wrong = error > atol + rtol * size if tolerance.norm is None else error > 0
    if not wrong.any() or (tolerance.norm is not None and relative <= tolerance.norm):
        return None
    largest = float(error.max())
    summary = f"is off by up to {largest:.3g} (relative error {relative:.2g})"
    return Mismatch(f"{summary}: it {example(want, got, wrong, error * wrong)}", largest, relative)


def example(want: Array, got: Array, wrong: Array, weight: Array) -> str:
    index = tuple(map(int, np.unravel_index(np.argmax(weight), want.shape)))
    where = f"at {list(index)}, " if index else ""
    count = f"differs in {np.count_nonzero(wrong)} of {want.size} elements"
    return f"{count}; {where}{want[index]!s} became {got[index]!s}"
