"""Runs a route on raw samples, and keeps what its decoders take on the way."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice

import numpy as np

from planish.checking.inputs.conversion import converted
from planish.checking.inputs.generation import (
    GenerationStep,
    RunningDecoder,
    drawn,
    generated,
    step_feeds,
)
from planish.checking.inputs.sources import InputSet
from planish.dialects.dtypes import Array
from planish.dialects.ops.activation import softmax
from planish.execution.engine_names import is_installed
from planish.execution.engines import Builtin
from planish.execution.errors import Failed, Unsupported
from planish.execution.runtime import OnnxRuntimeRunner
from planish.execution.session_setup import SessionSetup
from planish.execution.values import Feeds
from planish.raw_data.choices import TokenChoices
from planish.raw_data.library import GENERATION, Unsuited
from planish.raw_data.parts import ChainPart, Route, names_of
from planish.support.errors import PlanishError, located
from planish.support.progress import progress

_LONGEST_ANSWER, _LONGEST_CONTINUATION = 128, 32
_ENOUGH_TOKENS, _ENOUGH_BYTES, _FEWEST_TEXTS = 1024, 1 << 30, 6
_SHORTEST_TABLE = 8
_EARLY_STEPS, _LATER_STRIDE = 16, 4
"""Each step holds a cache of its own, so the later ones are thinned."""
_STRIDE_WHEN_MERGED = 3
"""A merged decoder's branches share their weights, which the whole text also calibrates."""


@dataclass(frozen=True)
class WrittenText:
    sample: InputSet
    encoded: Feeds
    """An encoder's `states` and their `mask`, or nothing."""
    prompt: int
    """How many of the tokens were given."""
    tokens: Array
    steps: list[GenerationStep]
    """Some of those that were taken with a cache."""

    @property
    def nbytes(self) -> int:
        held = (x for each in (self.encoded, *(s.cache for s in self.steps)) for x in each.values())
        return sum({id(x): x.nbytes for x in held}.values())

    def repeated_to(self, length: int) -> "WrittenText":
        """For a decoder that reads so many tokens. Padding would calibrate it on what none uses."""
        return replace(self, tokens=self.tokens.take(range(length + 1), 1, mode="wrap"))

    def sets_for(self, part: ChainPart, *, is_first: bool) -> Iterator[InputSet]:
        """Single steps for a part that takes only those or has a branch for them, and the whole."""
        assert part.ports is not None
        context, steps = _context(part, self.encoded), self.steps
        if is_first:
            steps = steps[::_STRIDE_WHEN_MERGED] if part.has_branch else []
        for text, known in steps:
            place = f"{self.sample.place}, token {text.shape[1]}"
            arrays = step_feeds(part.ports, text, context, known)
            yield replace(self.sample, arrays=arrays, place=place)
        if is_first:  # the last token was never read
            yield replace(self.sample, arrays=step_feeds(part.ports, self.tokens[:, :-1], context))


def _context(part: ChainPart, encoded: Feeds) -> Feeds:
    assert part.ports is not None
    if not encoded:
        return {}
    masks = {p.name: encoded["mask"] for p in part.ports.others if p.rank == 2 and "mask" in p.name}
    return masks | ({part.states.name: encoded["states"]} if part.states else {})


def runner(part: ChainPart) -> Callable[[Feeds], Feeds]:
    if is_installed(OnnxRuntimeRunner.engine):
        return OnnxRuntimeRunner(part.model, setup=SessionSetup(optimized=True)).run
    return Builtin(part.model).run


def in_own_types(part: ChainPart, arrays: Feeds) -> Feeds:
    return {p.name: converted(p, arrays[p.name]) for p in part.model.inputs if p.name in arrays}


class TextWriter:
    """Takes the likeliest tokens, or with `samples` draws them. Use it inside a `workspace`."""

    def __init__(self, route: Route, choices: TokenChoices, *, samples: bool = False) -> None:
        self._route, self._choices, self._runner = route, choices, cache(runner)
        self._rng = np.random.default_rng(0) if samples else None
        if route.encoder and choices.start is None:
            cause = f"no {GENERATION[0]} beside the decoder names the token that starts a text"
            raise Unsuited(cause, str(route.first.model.path))

    def enough(self, sets: Iterable[InputSet], *, keeps_steps: bool) -> list[WrittenText]:
        """Writes for one set after another, until there are tokens enough or memory is short."""
        texts, tokens, held = list[WrittenText](), 0, 0
        with progress("Writing text") as begin:
            for sample in sets:
                begin(sample.place)
                texts.append(text := self.written(sample, keeps_steps=keeps_steps))
                tokens, held = tokens + text.tokens.shape[1] - text.prompt, held + text.nbytes
                is_enough = tokens >= _ENOUGH_TOKENS or held > _ENOUGH_BYTES
                if is_enough and len(texts) >= _FEWEST_TEXTS:
                    break
        return texts

    def written(self, sample: InputSet, *, keeps_steps: bool = False) -> WrittenText:
        try:
            with located(sample.place):
                return self._written(sample, keeps_steps)
        except (Failed, Unsupported) as error:
            names = " and ".join(names_of(self._route)) or "the model"
            cause = f"{names} cannot write on it: {error.message}"
            raise PlanishError(cause, sample.place) from error

    def answers(self, text: WrittenText) -> Iterator[list[int]]:
        """Each row's own tokens. One that ended before the others went on repeating its end."""
        for row in text.tokens[:, text.prompt :].tolist():
            while len(row) > 1 and row[-1] == row[-2] and row[-1] in self._choices.ends:
                row.pop()
            yield row

    def _written(self, sample: InputSet, keeps_steps: bool) -> WrittenText:
        encoder, first, later = self._route
        if not (first.ports and later.ports):
            raise Unsupported("the decoder does not take texts of any length")
        choices, encoded = self._choices, self._encoded(encoder, sample.arrays) if encoder else {}
        if encoded:
            text, most = np.full((len(encoded["states"]), 1), choices.start), _LONGEST_ANSWER
        else:
            text, most = sample.arrays[first.ports.tokens.name], _LONGEST_CONTINUATION
            choices = replace(choices, prefix=[])
        prompt, steps, last = text.shape[1], list[GenerationStep](), None
        has_ended = np.zeros(len(text), bool)

        def choose(text: Array, scores: Array) -> Array:
            scores = choices.allowed(scores, written := text.shape[1] - prompt)
            tokens = drawn(softmax(scores, 1), self._rng) if self._rng else scores.argmax(1)
            tokens = np.where(has_ended, text[:, -1], tokens)
            has_ended[:] = np.isin(tokens, choices.ends) & (written >= len(choices.prefix))
            return tokens

        decoders = [RunningDecoder(p.ports, self._runner(p)) for p in (first, later) if p.ports]
        context = {**_context(first, encoded), **_context(later, encoded)}
        coming = generated(decoders[0], decoders[1], text, choose, context)
        try:
            for count, step in enumerate(islice(coming, most)):
                if last and keeps_steps and (count <= _EARLY_STEPS or count % _LATER_STRIDE == 0):
                    steps.append(last)
                last = step
                if has_ended.all():
                    break
        except Failed:  # a table of positions may end
            if last is None or last.text.shape[1] < _SHORTEST_TABLE:
                raise
        assert last is not None
        return WrittenText(sample, encoded, prompt, last.text, steps)

    def _encoded(self, encoder: ChainPart, arrays: Feeds) -> Feeds:
        states = self._runner(encoder)(in_own_types(encoder, arrays))[encoder.model.outputs[0].name]
        masks = (x for name, x in arrays.items() if "mask" in name and x.shape == states.shape[:2])
        return {"states": states, "mask": next(masks, np.ones(states.shape[:2], bool))}
