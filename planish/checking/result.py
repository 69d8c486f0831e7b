"""The outcome of a check."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from planish.checking.tolerance import Mismatch
from planish.support.errors import printable

_HEADINGS = {"same": "same", "different": "different", "unknown": "could not tell"}


@dataclass(frozen=True)
class CheckResult:
    """The outcome of a check: true only if the models are the same. `str` gives the report."""

    verdict: Literal["same", "different", "unknown"]
    reason: str
    details: tuple[str, ...] = ()
    engine: str | None = None
    trials: int = 0
    """How many sets of inputs were compared."""
    output: str | None = None
    """The output that differs; or that differs most, though within the original's sensitivity."""
    max_error: float | None = None
    relative_error: float | None = None
    """Both errors are infinite where a type, a shape, a NaN or an infinity differs."""
    sensitivity: float | None = None
    """The relative error that rounding causes in the original, where that explains a difference."""
    first_departure: str | None = None
    """The name of the first value that differs, on the way to `output`."""
    inputs: Mapping[str, Any] | None = field(default=None, repr=False, compare=False)
    """The inputs that show the difference."""

    def __bool__(self) -> bool:
        return self.verdict == "same"

    def __str__(self) -> str:
        lines = f"{_HEADINGS[self.verdict]}: {self.reason}", *self.details
        return "\n  ".join(map(printable, lines))


def as_data(result: CheckResult) -> dict[str, Any]:
    """Returns the fields for JSON. That has no infinity, so an infinite error is None."""
    fields = {name: value for name, value in vars(result).items() if name != "inputs"}
    return {name: None if value == math.inf else value for name, value in fields.items()}


def with_error(result: CheckResult, output: str, found: Mismatch) -> CheckResult:
    return replace(result, output=output, max_error=found.largest, relative_error=found.relative)


def wrong_output(output: str, found: Mismatch, *details: str, prefix: str = "") -> CheckResult:
    reason = f"{prefix}the output '{output}' {found.description}"
    return with_error(CheckResult("different", reason, details), output, found)


def with_details(result: CheckResult, *details: str | None) -> CheckResult:
    return replace(result, details=(*result.details, *filter(None, details)))
