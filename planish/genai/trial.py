"""Generates from a folder step by step, against the original on each whole text alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import distributions
from importlib.util import find_spec
from typing import TypeAlias

import numpy as np

from planish.checking.metrics import Metric, Quality
from planish.checking.result import CheckResult, wrong_output
from planish.checking.tolerance import Tolerance, mismatch
from planish.dialects.dtypes import Array, widened
from planish.execution.child_process import ChildSession
from planish.execution.engines import ModelRunner, engines_for
from planish.execution.errors import Failed, Unsupported
from planish.execution.loaded_model import LoadedModel
from planish.execution.session_setup import as_deployed
from planish.genai.ports import GenaiPorts
from planish.repair.report import TrialReport

LIBRARY = "onnxruntime-genai"
_SESSION = "planish.execution.genai_session:GenaiSession"
_MOST_STEPS = 24

_Chunks: TypeAlias = list[Array | None]
"""The tokens of each step as [batch, length], or None where the model chooses them."""


@dataclass
class GenerationTrial:
    original: LoadedModel
    result: LoadedModel
    """Its path is in the folder."""
    padding: int

    def run(
        self, texts: Sequence[Array], tolerance: Tolerance, *, is_rounded: bool
    ) -> tuple[CheckResult, TrialReport]:
        """Feeds each text as a prompt, single tokens and a second turn, and then all as a batch."""
        quality, count, worst = Quality(Metric.KL), 0, None
        try:
            self._expected(texts[0], len(texts[0]))
        except (Failed, Unsupported) as error:
            cause = f"the original does not run: {error.message}"
            return CheckResult("unknown", cause), TrialReport(self._title, notes=(cause,))
        try:
            for text, end, got in (row for each in self._plans(texts) for row in self._rows(each)):
                want, count = self._expected(text, end), count + 1
                quality.add(want, got)
                if worst is None and (found := mismatch(want, got, tolerance, finite_only=True)):
                    where = f"after {end} tokens of {text.tolist()}"
                    worst = wrong_output(self._ports.logits.name, found, where)
        except Failed as error:
            worst = CheckResult("different", f"{self._title} fails on the result: {error.message}")
        reason = f"{count} steps on {self._title} give the original's logits on each whole text"
        notes = [f"KL from the original: {quality.error:.2g}, over {count} steps"] * is_rounded
        notes += filter(None, [self._why_no_library])
        packages = distributions(name=LIBRARY) if self._has_library else ()
        release = next((each.version for each in packages), None)
        reference = None if is_rounded else "the original"
        report = TrialReport(self._title, release, True, True, len(texts), reference, tuple(notes))
        same = CheckResult("same", reason, trials=len(texts))
        return same if worst is None else worst, report

    @cached_property
    def _ports(self) -> GenaiPorts:
        return GenaiPorts.of(self.result.inputs, self.result.outputs)

    @cached_property
    def _why_no_library(self) -> str | None:
        if find_spec("onnxruntime_genai") is None:
            return f"{LIBRARY} is not installed (pip install 'planish[{LIBRARY}]')"
        try:
            self._session  # noqa: B018
        except Unsupported as error:
            return f"{LIBRARY} does not start: {error.message}"
        except Failed:
            pass  # the first step says why
        return None

    @property
    def _has_library(self) -> bool:
        return self._why_no_library is None

    @property
    def _title(self) -> str:
        return LIBRARY if self._has_library else engines_for("auto")[0].title

    def _plans(self, texts: Sequence[Array]) -> Iterator[_Chunks]:
        batch, pad = self._ports.batch, self.padding
        for text in texts if batch == 1 or not isinstance(batch, int) else ():
            prompt = max(len(text) // 2, len(text) - _MOST_STEPS, 1)
            ends = [prompt, *range(prompt + 3, len(text))]
            yield [*np.split(text[None], ends, 1)] if len(text) > 1 else [text[None]]
        if batch != 1:
            count = batch if isinstance(batch, int) else 3
            # Releases of the library differ on whether padding inside a text counts.
            plain = [np.where(text == pad, int(pad == 0), text) for text in texts]
            rows = [plain[row % len(texts)][: _MOST_STEPS // (row % 3 + 1)] for row in range(count)]
            width = max(map(len, rows))
            padded = [np.pad(row, (0, width - len(row)), constant_values=pad) for row in rows]
            yield [np.stack(padded), None, None]

    def _rows(self, chunks: _Chunks) -> Iterator[tuple[Array, int, Array]]:
        """Yields a text's real tokens, how many of them a step has seen, and its logits."""
        steps = self._on_library(chunks) if self._has_library else list(self._on_engine(chunks))
        tokens = np.hstack([chunk for chunk, _ in steps])
        is_real, end = self._mask(tokens, steps[0][0].shape[1]), 0
        for chunk, logits in steps:
            end += chunk.shape[1]
            for row, real, got in zip(tokens, is_real, logits, strict=True):
                if seen := int(real[:end].sum()):
                    yield row[real], seen, widened(got).ravel().astype(np.float32)

    def _mask(self, tokens: Array, prompt: int) -> Array:
        """The library takes a token for padding only in the prompt of a batch."""
        is_real = tokens != self.padding
        return np.asarray(is_real | (np.arange(tokens.shape[1]) >= prompt) | (len(tokens) == 1))

    def _on_library(self, chunks: _Chunks) -> Sequence[tuple[Array, Array]]:
        room = sum(1 if chunk is None else chunk.shape[1] for chunk in chunks) + 1
        return self._session.run((), {"chunks": chunks, "room": room})

    @cached_property
    def _session(self) -> ChildSession:
        assert self.result.path is not None
        return ChildSession(_SESSION, self.result.path.parent, as_deployed())

    def _on_engine(self, chunks: _Chunks) -> Iterator[tuple[Array, Array]]:
        ports, fed, cache, logits = self._ports, list[Array](), dict[str, Array](), np.zeros(0)
        for chunk in chunks:
            fed.append(logits.argmax(-1) if chunk is None else chunk)
            mask = self._mask(np.hstack(fed), fed[0].shape[1])
            results = self._runners[1].run(ports.feeds(fed[-1], mask) | cache)
            cache = ports.next_cache(results)
            yield fed[-1], (logits := results[ports.logits.name])

    @cached_property
    def _runners(self) -> list[ModelRunner]:
        engine = engines_for("auto")[0]
        return [engine(each) for each in (self.original, self.result)[: 2 - self._has_library]]

    @cached_property
    def _known(self) -> dict[bytes, Array]:
        return {}

    def _expected(self, text: Array, end: int) -> Array:
        """The original's logits after `end` tokens of a text."""
        if (key := text.tobytes()) not in self._known:
            ports = GenaiPorts.of(self.original.inputs, self.original.outputs)
            rows = np.tile(text, (ports.batch if isinstance(ports.batch, int) else 1, 1))
            logits = self._runners[0].run(ports.feeds(rows))[ports.logits.name][0]
            self._known[key] = widened(logits).astype(np.float32).reshape(-1, logits.shape[-1])
        known = self._known[key]
        if len(known) < len(text) and end < len(text):  # it gives only the last token's
            return self._expected(text[:end], end)
        return np.asarray(known[end - 1 - len(text)])
