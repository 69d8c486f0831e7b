"""How far one model's output is from another's, over any number of runs."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from planish.dialects.dtypes import Array, dtype_of
from planish.execution.values import describe


@dataclass
class OutputError:
    """Floats of any width are compared as numbers. A figure that does not apply is None."""

    elements: int = 0
    differing: int = 0
    """The elements that are not exactly equal. Two NaNs are equal."""
    non_finite: int = 0
    """Those of them that are NaN or infinite on either side, which the other figures leave out."""
    max_error: float | None = None
    why_incomparable: str | None = None
    _squared_error: float = 0
    _squared_before: float = 0
    _squared_after: float = 0
    _dot: float = 0

    def add(self, before: Any, after: Any) -> None:
        """Takes in the values of one run."""
        if isinstance(before, np.ndarray) and isinstance(after, np.ndarray):
            if before.shape == after.shape and _is_text(before) == _is_text(after):
                self._add_arrays(before, after)
                return
        elif isinstance(before, dict) and isinstance(after, dict):
            if before.keys() == after.keys():
                self.add(
                    *(np.array([entries[key] for key in before]) for entries in (before, after))
                )
            else:
                self.why_incomparable = "has other keys"
            return
        elif describe(before) == describe(after):
            for pair in zip(before or (), after or (), strict=True):
                self.add(*pair)
            return
        self.why_incomparable = f"was {describe(before)} and is {describe(after)}"

    def _add_arrays(self, before: Array, after: Array) -> None:
        self.elements += before.size
        kinds = {dtype_of(before).kind, dtype_of(after).kind}
        if kinds.isdisjoint("fc"):  # labels and indices are right or wrong, not near
            self.differing += int(np.count_nonzero(before != after))
            return
        a, b = (x.astype(complex if "c" in kinds else float).ravel() for x in (before, after))
        differs = (a != b) & ~(np.isnan(a) & np.isnan(b))
        finite = np.isfinite(a) & np.isfinite(b)
        self.differing += int(differs.sum())
        self.non_finite += int((differs & ~finite).sum())
        if not finite.any():
            return
        a, b = a[finite], b[finite]
        with np.errstate(over="ignore", invalid="ignore"):
            error = np.abs(a - b)
            self.max_error = max(self.max_error or 0, float(error.max()))
            self._squared_error += float(error @ error)
            self._squared_before += float(np.vdot(a, a).real)
            self._squared_after += float(np.vdot(b, b).real)
            self._dot += float(np.vdot(a, b).real)

    @property
    def relative_error(self) -> float | None:
        """The error's length over that of the first model's output."""
        if self.max_error == 0:
            return 0
        return _ratio(math.sqrt(self._squared_error), math.sqrt(self._squared_before))

    @property
    def cosine(self) -> float | None:
        lengths = math.sqrt(self._squared_before) * math.sqrt(self._squared_after)
        return None if (cosine := _ratio(self._dot, lengths)) is None else max(-1, min(cosine, 1))

    def as_data(self) -> dict[str, Any]:
        return {
            "max_error": self.max_error if math.isfinite(self.max_error or 0) else None,
            "relative_error": self.relative_error,
            "cosine": self.cosine,
            "elements": self.elements,
            "differing": self.differing,
            "non_finite": self.non_finite,
            "why_incomparable": self.why_incomparable,
        }


def _is_text(array: Array) -> bool:
    return array.dtype.kind in "OSU"


def _ratio(a: float, b: float) -> float | None:
    return a / b if 0 < b < math.inf and math.isfinite(a) else None
