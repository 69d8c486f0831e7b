"""What a check of one rewrite can find."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

from planish.dialects.dtypes import Array


class Verdict(Enum):
    PROVED = "proved"
    """It holds for all values, at these shapes and constants."""
    TESTED = "only tested"
    """It holds on the inputs that were tried, and the solver had no say."""
    UNDECIDED = "undecided"
    """No input that can occur was found to break it, but the search for one did not end."""
    UNCHECKED = "not checked"
    """Nothing was compared."""
    WRONG = "wrong"


@dataclass(frozen=True)
class Difference:
    """An input on which the two sides of a rewrite differ."""

    inputs: Sequence[Array]
    """An array for each leaf."""
    effect: str
    """What goes wrong, as in `element [0] is 1.0 before, and nan after`."""
    position: tuple[int, ...] | None = None
    """The element of the result, where one is at fault."""


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    reason: str = ""
    """Why it is no proof. A summary counts the rewrites that share a reason."""
    difference: Difference | None = None
