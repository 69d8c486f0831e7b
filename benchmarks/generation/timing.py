"""Engines that take tokens and give logits, timed in turn and scored against PyTorch."""

import json
import os
import time
from collections.abc import Hashable, Mapping
from functools import partial
from pathlib import Path
from typing import Protocol

import numpy as np

from benchmarks.measure import on_all_cores

PROMPT = 512
_ROUNDS, _STEPS = 8, 7
_WARMING = 2
"""The first tokens of a turn are not counted: they wake the threads and fill the caches."""
SPARE = _ROUNDS * _STEPS
"""How far past a context the timed tokens may go."""
_SCORED_FROM = 32
_NAP = 0.01


class Engine(Protocol):
    def feed(self, tokens: np.ndarray) -> None:
        """Computes the logits after the last of the tokens, and leaves them in the library."""

    def logits(self) -> np.ndarray: ...

    def restart(self) -> None: ...


class GenaiEngine:
    def __init__(self, folder: Path, room: int, threads: int) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read on import
        import onnxruntime_genai as genai

        session = {"intra_op_num_threads": threads}
        session["enable_mem_pattern"] = False  # as in Planish's folders, where it saves a twentieth
        config = genai.Config(str(folder))
        config.overlay(json.dumps({"model": {"decoder": {"session_options": session}}}))
        self._model = genai.Model(config)
        parameters = genai.GeneratorParams(self._model)
        parameters.set_search_options(max_length=room)
        self._generator = genai.Generator(self._model, parameters)

    def feed(self, tokens: np.ndarray) -> None:
        self._generator.append_tokens(tokens.astype(np.int32))

    def logits(self) -> np.ndarray:
        return self._generator.get_logits().ravel()

    def restart(self) -> None:
        self._generator.rewind_to(0)


def divergence(engine: Engine, texts: np.ndarray, expected: np.ndarray) -> float:
    """The mean KL from the `expected` log-probabilities, after a prompt and each later token."""
    found = []
    for text, wanted in zip(texts, expected, strict=True):
        engine.restart()
        for end in range(_SCORED_FROM, len(text) + 1):
            engine.feed(text[end - 1 if end > _SCORED_FROM else 0 : end])
            logits = engine.logits().astype(float)
            own = logits - np.logaddexp.reduce(logits)
            found.append(np.exp(wanted[end - 1]) @ (wanted[end - 1] - own))
    return float(np.mean(found))


def _wait_for_rest() -> None:
    """An engine's threads spin on after its turn, on the cores that the next one needs."""
    while True:
        start = time.process_time()
        time.sleep(_NAP)
        if time.process_time() - start < _NAP / 10:
            return


def milliseconds(
    engines: Mapping[Hashable, Engine], text: np.ndarray, contexts: list[int], threads: int
) -> dict[Hashable, list[float]]:
    """By engine: the time of a prompt, and of a token at each context.

    One thread is timed in CPU time, which other work disturbs least. More need the wall clock.
    """
    clock, rng = time.process_time if threads == 1 else time.perf_counter, np.random.default_rng(0)
    listed = list(engines.values())

    def turns(chunks: np.ndarray) -> np.ndarray:
        """Returns [chunks, engines]. The order changes, so that none always follows another."""
        times = np.zeros((len(chunks), len(listed)))
        for number in rng.permutation(len(listed)):
            _wait_for_rest()
            for row, chunk in zip(times, chunks, strict=True):
                start = clock()
                listed[number].feed(chunk)
                row[number] = 1e3 * (clock() - start)
        return times

    def prompt() -> np.ndarray:
        times = turns(text[None, :PROMPT])[0]
        for engine in listed:
            engine.restart()
        return times

    def fill(tokens: np.ndarray, engine: Engine) -> None:
        for chunk in np.array_split(tokens, -(-len(tokens) // PROMPT)):
            engine.feed(chunk)

    columns, length = [np.median([prompt() for _ in range(3)], 0)], 0
    for context in contexts:
        first = context - SPARE // 2  # the timed tokens lie on both sides of it
        list((on_all_cores if threads == 1 else map)(partial(fill, text[length:first]), listed))
        length = first + SPARE
        # Threads take as long to rest as twenty tokens do, so they get fewer and longer turns.
        rounds = text[first:length].reshape(_ROUNDS if threads == 1 else _ROUNDS // 2, -1, 1)
        columns.append(np.median([turns(tokens)[_WARMING:] for tokens in rounds], (0, 1)))
    return dict(zip(engines, np.transpose(columns).tolist(), strict=True))
