"""What quantising changes in a published model's answers and time, without Planish's own code."""

import difflib
import math
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.inference import median_seconds
from benchmarks.preparation import unfinished
from benchmarks.published import source
from benchmarks.published.catalog import Built
from benchmarks.quantization.samples import each_of
from benchmarks.quantization.scoring import cosine_distance, divergence, log_softmax, pooled
from benchmarks.sessions import Session, cpu_session

Results = Sequence[Sequence[np.ndarray]]
"""By set of inputs, then by output."""

_ENCODERS = ("minilm", "distilbert")
_CLEAR_GAIN = 0.9


class Score(NamedTuple):
    """The defaults are a failure's, so that it meets no target."""

    changed: float = math.inf
    """How many of the `answers` differ. Each is the largest along the first output's last axis."""
    answers: int = 1
    relative: float = math.inf
    """By norm over all sets of inputs, for the worst output."""
    distance: float = math.inf
    """1 - cosine of an encoder's mean embedding, and else the KL divergence of the first output."""

    @property
    def share_changed(self) -> float:
        return self.changed / self.answers


def score(expected: Results, found: Results, *, is_encoder: bool = False) -> Score:
    pairs = [list(zip(*results, strict=True)) for results in zip(expected, found, strict=True)]
    if any(a.shape != b.shape or not np.isfinite(b).all() for row in pairs for a, b in row):
        return Score()
    squares = np.sum([[(_energy(a - b), _energy(a)) for a, b in row] for row in pairs], 0)
    first = [np.atleast_1d(*row[0]) for row in pairs]
    differs = np.concatenate([np.ravel(a.argmax(-1) != b.argmax(-1)) for a, b in first])
    if is_encoder:
        distance = cosine_distance((pooled(a[0]), pooled(b[0])) for a, b in first)
    else:
        distance = divergence((log_softmax(a), log_softmax(b)) for a, b in first)
    relative = max(math.sqrt(error / (size or 1)) for error, size in squares)
    return Score(int(differs.sum()), differs.size, relative, distance)


def _energy(values: np.ndarray) -> float:
    return np.square(values, dtype=float).sum()


class Judge:
    """Holds a model's test inputs, and keeps its float results in the folder `kept`."""

    def __init__(self, model: Built, kept: Path) -> None:
        self._model, self._feeds = model, each_of(model.test)
        path = kept / f"{model.name}.float.npz"
        if not path.exists():
            results = self._results(cpu_session(model.path))
            with unfinished(path) as partial:
                np.savez(partial, *(output for outputs in results for output in outputs))
        flat = list(np.load(path).values())
        count = len(flat) // len(self._feeds)
        self._expected = [flat[start : start + count] for start in range(0, len(flat), count)]

    def _results(self, session: Session) -> Results:
        return [session.run(None, feeds) for feeds in self._feeds]

    def score(self, session: Session) -> Score:
        is_encoder = self._model.name in _ENCODERS
        return score(self._expected, self._results(session), is_encoder=is_encoder)


def time_ratio(model: Built, before: Session, after: Session) -> float:
    """A ratio near 1 is held to a close limit, so a longer measurement takes its place."""
    feeds = dict(np.load(min(model.test.iterdir())))
    start = time.process_time()
    before.run(None, feeds)
    rounds = int(np.clip(0.2 / (time.process_time() - start), 3, 500))
    old, new = median_seconds(before, after, feeds, rounds)
    if new / old > _CLEAR_GAIN:
        old, new = median_seconds(before, after, feeds, 4 * rounds)
    return new / old


def transcripts(encoder: Path, decoder: Path) -> list[list[str]]:
    """The words that Whisper hears in each recording."""
    hear, write = cpu_session(encoder), cpu_session(decoder)
    heard = (hear.run(None, source.log_mel(audio))[0] for audio in source.recordings())
    return [source.words_of(source.greedy_steps(write, each)["input_ids"][0]) for each in heard]


def score_words(expected: list[list[str]], found: list[list[str]]) -> Score:
    """Counts the words that are replaced, lost or added."""
    changed = sum(
        max(old_end - old, new_end - new)
        for want, got in zip(expected, found, strict=True)
        for edit, old, old_end, new, new_end in difflib.SequenceMatcher(a=want, b=got).get_opcodes()
        if edit != "equal"
    )
    return Score(changed, sum(map(len, expected)))
