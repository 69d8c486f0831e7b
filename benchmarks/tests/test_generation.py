"""The benchmark of generation compares the right figures. It measures nothing here."""

import numpy as np
import pytest

from benchmarks.generation import section, timing


class Echo:
    """Gives all the weight to the token that it was fed last, and counts what it holds."""

    held = 0

    def feed(self, tokens):
        self.held += len(tokens)
        self.last = tokens[-1]

    def logits(self):
        return np.where(np.arange(2) == self.last, np.log(0.75), np.log(0.25))

    def restart(self):
        self.held = 0


def test_each_ratio_is_against_the_faster_peer():
    times = {
        section.OURS: [1, 2, 3, 40],
        section.NARROW: [9, 9, 9, 5],
        section.FOUR: [99, 2, 6, 2],
        section.Q8: [10, 4, 20, 20],
        section.BUILDER: [5, 8, 10, 25],
        section.Q4: [1, 2, 4, 4],
    }
    arrays = {label: np.array(row, float) for label, row in times.items()}
    figures = [target.figure for target in section._targets("", arrays, [128, 512, 2048])]
    assert figures == [0.2, 0.5, 0.3, 0.25, 1.5]


def test_each_step_is_scored_against_its_own_position():
    texts = np.random.default_rng(0).integers(0, 2, (2, 40))
    expected = np.log(np.where(texts[..., None] == np.arange(2), 0.75, 0.25))
    assert timing.divergence(Echo(), texts, expected) == pytest.approx(0, abs=1e-12)
    assert timing.divergence(Echo(), 1 - texts, expected) == pytest.approx(np.log(3) / 2)


def test_the_timed_tokens_lie_around_each_context():
    times = timing.milliseconds({"echo": (echo := Echo())}, np.zeros(1200, int), [128, 1100], 1)
    assert (len(times["echo"]), echo.held) == (3, 1100 + timing.SPARE // 2)
