"""Engines that take tokens and give logits, timed in turn and scored against PyTorch."""

import json
import os
import time
from collections.abc import Callable, Hashable, Mapping
from pathlib import Path
from typing import Protocol

import numpy as np

PROMPT = 512
_ROUNDS, _STEPS = 7, 8
SPARE = _ROUNDS * _STEPS
"""How far past a context the timed tokens may go."""
_SCORED_FROM = 32


class Engine(Protocol):
    def feed(self, tokens: np.ndarray) -> np.ndarray:
        """Returns the logits after the last of the tokens."""

    def restart(self) -> None: ...


class GenaiEngine:
    def __init__(self, folder: Path, room: int, threads: int) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read on import
        import onnxruntime_genai as genai

        # Its threads would otherwise go on spinning while the next engine is timed.
        session = {"intra_op_num_threads": threads, "session.force_spinning_stop": "1"}
        session["enable_mem_pattern"] = False  # as in Planish's folders, where it saves a twentieth
        config = genai.Config(str(folder))
        config.overlay(json.dumps({"model": {"decoder": {"session_options": session}}}))
        self._model = genai.Model(config)
        parameters = genai.GeneratorParams(self._model)
        parameters.set_search_options(max_length=room)
        self._generator = genai.Generator(self._model, parameters)

    def feed(self, tokens: np.ndarray) -> np.ndarray:
        self._generator.append_tokens(tokens.astype(np.int32))
        return self._generator.get_logits().ravel()

    def restart(self) -> None:
        self._generator.rewind_to(0)


def divergence(engine: Engine, texts: np.ndarray, expected: np.ndarray) -> float:
    """The mean KL from the `expected` log-probabilities, after a prompt and each later token."""
    found = []
    for text, wanted in zip(texts, expected, strict=True):
        engine.restart()
        for end in range(_SCORED_FROM, len(text) + 1):
            logits = engine.feed(text[end - 1 if end > _SCORED_FROM else 0 : end]).astype(float)
            own = logits - np.logaddexp.reduce(logits)
            found.append(np.exp(wanted[end - 1]) @ (wanted[end - 1] - own))
    return float(np.mean(found))


def milliseconds(
    engines: Mapping[Hashable, Engine], text: np.ndarray, contexts: list[int], threads: int
) -> dict[Hashable, list[float]]:
    """By engine: the time of a prompt, and of a token at each context.

    One thread is timed in CPU time, which other work disturbs least. More need the wall clock.
    """
    clock = time.process_time if threads == 1 else time.perf_counter

    def timed(work: Callable[[Engine], object]) -> list[float]:
        times = []
        for engine in engines.values():
            start = clock()
            work(engine)
            times.append(1e3 * (clock() - start))
        return times

    def prompt() -> list[float]:
        for engine in engines.values():
            engine.restart()
        return timed(lambda engine: engine.feed(text[:PROMPT]))

    def tokens(start: int) -> list[float]:
        singles = text[start : start + _STEPS, None]
        return timed(lambda engine: list(map(engine.feed, singles)))

    columns, length = [np.median([prompt() for _ in range(3)], 0)], 0
    for engine in engines.values():
        engine.restart()
    for context in contexts:
        first = context - SPARE // 2  # the timed tokens lie on both sides of it
        for engine in engines.values():
            for chunk in np.array_split(text[length:first], -(-(first - length) // PROMPT)):
                engine.feed(chunk)
        length = first + SPARE
        columns.append(np.median(list(map(tokens, range(first, length, _STEPS))), 0) / _STEPS)
    return dict(zip(engines, np.transpose(columns).tolist(), strict=True))
