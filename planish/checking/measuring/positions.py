"""Gets the results at every position from a decoder that returns only those of the last token."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from xdsl.ir import SSAValue

from planish.analysis.input_roles import roles_of
from planish.analysis.origins import source_of
from planish.checking.inputs.padding import PaddingDetector
from planish.dialects import dims, nn
from planish.dialects.cache_ports import LENGTH_AXIS, PAST, PRESENT, next_pasts
from planish.dialects.inference import facts, walk
from planish.execution.loaded_model import LoadedModel
from planish.execution.values import Feeds

_MOST_WORK = 2 * 10**12
"""The weights times the tokens that one model may run, which takes some ten seconds in 8 bits."""
_TOKENS_FOR_A_RUN = 16
"""Reading the weights once takes about as long as computing so many tokens."""
_MOST_RUNS = 4096
_SMALLEST_VOCABULARY, _PADDED_VOCABULARY = 16, 1.05


def next_token_scores(model: LoadedModel) -> set[str]:
    """The outputs that are as wide as a table of tokens is long."""
    roles = roles_of(model.function, model.inputs, sizes_depend_on_data=False)
    tables = [table.size for role in roles.values() for table in role.tables]
    widths = {port.name: (facts(port.value).shape or [0])[-1] for port in model.outputs}
    return {
        output
        for output, width in widths.items()
        for rows in tables
        if isinstance(width, int) and isinstance(rows, int)
        if _SMALLEST_VOCABULARY <= rows <= width <= _PADDED_VOCABULARY * rows
    }


def _takes_the_last(value: SSAValue) -> bool:
    """Whether `value` is the last position of another, as `--output-slice` leaves it."""
    op = source_of(value, nn.Cast | nn.Identity | nn.Reshaping).owner
    return isinstance(op, nn.Gather | nn.Slice) and facts(op.operands[1]).ints == (-1,)


@dataclass(frozen=True)
class Prefixes:
    """Runs a text up to each of its tokens: token by token with a cache, else from its start."""

    text: str
    scores: Sequence[str]
    """The outputs that may hold only the last position."""
    along_text: Sequence[str]
    """The inputs whose second axis may hold the text, or the past and the text."""
    has_cache: bool
    weights: int
    padding: PaddingDetector

    @staticmethod
    def of(
        model: LoadedModel, next_token: Iterable[str], padding: PaddingDetector
    ) -> "Prefixes | None":
        """`next_token` names the outputs that score the next token."""
        sliced = (port.name for port in model.outputs if _takes_the_last(port.value))
        scores = list(dict.fromkeys([*next_token, *sliced]))
        tensors = {port.name: facts(port.value) for port in model.inputs}
        text = next((name for name in padding.texts if name in tensors), None)
        if not scores or text is None or len(shape := tensors[text].shape or ()) != 2:
            return None
        if not isinstance(length := shape[1], dims.Expr):
            return None
        # The mask of an encoder's states shares its length with those.
        wide = (t.shape for t in tensors.values() if t.shape and len(t.shape) == 3)
        others = {each[1] for each in wide} - {length}
        along = [
            name
            for name, t in tensors.items()
            if t.shape and len(t.shape) > 1 and isinstance(t.shape[1], dims.Expr)
            if t.shape[1] not in others
        ]
        outputs = {port.name for port in model.outputs}
        presents = {PRESENT + n.removeprefix(PAST) for n in tensors if n.startswith(PAST)}
        has_cache = bool(presents) and presents <= outputs
        weights = sum(op.value.size for op in walk(model.module) if isinstance(op, nn.Constant))
        return Prefixes(text, scores, along, has_cache, weights, padding)

    def are_needed(self, feeds: Feeds, outputs: Feeds) -> bool:
        """Whether a run on a whole text gave only one position."""
        batch, length = feeds[self.text].shape
        return length > 1 and all(math.prod(outputs[n].shape[:-1]) <= batch for n in self.scores)

    def ends(self, samples: Sequence[Feeds]) -> tuple[list[list[int]], int]:
        """The lengths to run each sample at, and the step between them, which bounds the work."""
        every = [self._real_lengths(feeds) for feeds in samples]
        lengths = [length for each in every for length in each]
        tokens = _TOKENS_FOR_A_RUN * len(lengths) + (0 if self.has_cache else sum(lengths))
        step = math.ceil(max(self.weights * tokens / _MOST_WORK, len(lengths) / _MOST_RUNS))
        return [each[::-step][::-1] for each in every], step

    def _real_lengths(self, feeds: Feeds) -> list[int]:
        lengths = np.indices(feeds[self.text].shape)[1, ..., None] + 1
        real = self.padding.real_tokens(feeds).of(lengths)
        found, texts = np.unique(real, return_counts=True)
        return list(map(int, found[texts == texts.max(initial=0)]))

    def run(self, run: Callable[[Feeds], Feeds], feeds: Feeds, ends: Sequence[int]) -> Feeds:
        """The outputs of the last run, but with the scores of all runs along the first axis."""
        length, start, step = feeds[self.text].shape[1], 0, dict(feeds)
        pasts = (x.shape[LENGTH_AXIS] for name, x in feeds.items() if name.startswith(PAST))
        past = next(pasts, 0)
        scores: dict[str, list[Any]] = {name: [] for name in self.scores}
        for end in ends or [length]:
            for name in filter(feeds.__contains__, self.along_text):
                is_mask = "mask" in name.lower()
                if is_mask and feeds[name].shape[1] == past + length:
                    step[name] = feeds[name][:, : past + end].copy()
                elif feeds[name].shape[1] == length:
                    step[name] = feeds[name][:, start:end].copy()
            outputs = run(step)
            step |= next_pasts(outputs) if self.has_cache else {}
            start = end if self.has_cache else 0
            for name, found in scores.items():
                found.append(np.atleast_2d(outputs[name]))
        return {**outputs, **{name: np.concatenate(found) for name, found in scores.items()}}
