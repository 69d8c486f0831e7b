"""Times two models in turns, so that a busy machine slows both alike."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import median, quantiles
from time import monotonic
from typing import TypeAlias

from planish.support.progress import progress

Timer: TypeAlias = Callable[[float], Sequence[float]]
"""Runs a model for about this many seconds, but at least once, and gives the time of each run."""

_TURN, _BUDGET = 0.01, 3.0
"""The seconds of one model's turn, and the most seconds for rounds past the fewest."""
_FEWEST_ROUNDS, _FEWEST_SLOW_ROUNDS, _MOST_ROUNDS = 5, 3, 31
_STEADY = 1.03
"""Once the middle half of the ratios is within this factor, more rounds would tell nothing."""


@dataclass(frozen=True)
class Timing:
    before: float
    after: float
    """The seconds of a run, in the round whose ratio is the median."""
    ratio_range: tuple[float, float]
    """The range of `after / before` over the middle half of the rounds."""
    rounds: int

    @property
    def ratio(self) -> float:
        return self.after / self.before


def interleaved(before: Timer, after: Timer) -> Timing:
    old: list[float] = []
    new: list[float] = []
    turns = [(before, old), (after, new)]
    with progress("Timing"):
        for timer, _ in turns:
            timer(_TURN)  # the first runs allocate memory
        end = monotonic() + _BUDGET
        while True:
            for timer, times in turns:
                times.append(median(timer(_TURN)))
            turns.reverse()  # going first may help or harm
            if len(old) >= (_FEWEST_ROUNDS if monotonic() < end else _FEWEST_SLOW_ROUNDS):
                ratios = (b / a for a, b in zip(old, new, strict=True))
                low, _, high = quantiles(ratios, method="inclusive")
                if high <= low * _STEADY or len(old) == _MOST_ROUNDS or monotonic() >= end:
                    # The two medians could come from a busy moment and from a quiet one.
                    rounds = sorted(zip(old, new, strict=True), key=lambda pair: pair[1] / pair[0])
                    return Timing(*rounds[len(rounds) // 2], (low, high), len(rounds))
