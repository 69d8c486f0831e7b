"""Gives each part of a model what it takes in use, and measures the parts together."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

from planish.checking.inputs.sources import InputSet, PreparedData
from planish.execution.child_process import workspace
from planish.execution.loaded_model import LoadedModel
from planish.raw_data import library
from planish.raw_data.choices import TokenChoices
from planish.raw_data.files import RawFiles, raw_files, spread
from planish.raw_data.options import ImageOptions
from planish.raw_data.parts import ChainPart, ChainParts, Route
from planish.raw_data.preparing import RawSettings
from planish.raw_data.results import ChainResult
from planish.raw_data.samples import RawSamples
from planish.raw_data.writing import TextWriter, WrittenText
from planish.support.options import Given

_FEWEST_FOR_CALIBRATION = 8


class Chain:
    """For calibration, a decoder also goes on with the texts that it is given."""

    def __init__(
        self, files: RawFiles, given: Given, calibrates: bool, models: Sequence[Path] | None = None
    ) -> None:
        self._settings, self._calibrates = RawSettings(given), calibrates
        self._raw, self._parts = RawSamples(files, self._settings), ChainParts(models)
        self._route_through = cache(self._parts.route_through)
        self._written: dict[Hashable, list[WrittenText]] = {}
        self._fed: list[Path] = []

    @staticmethod
    def open(models: Sequence[Path], given: Given, *, calibrates: bool) -> Chain | None:
        """Reads the data for the models of a folder. It returns None unless that is raw."""
        if not (files := raw_files(given)):
            return None
        chain, refusals = Chain(files, given, calibrates, models), []
        for path in models:
            try:
                chain._read_for(path)
                chain._fed.append(path)
            except library.Unsuited as error:
                refusals.append(error)
        if refusals and not chain._fed:
            raise refusals[0]
        return chain

    def given_for(self, model: Path) -> Given:
        """The options for one of the folder's models, with its data if it can have any."""
        given = self.with_data_for(model)
        return {key: x for key, x in given.items() if key != "data" or model in self._fed}

    def with_data_for(self, model: Path | None) -> Given:
        others = {k: x for k, x in self._settings.given.items() if k not in vars(ImageOptions())}
        return others | {"data": _PartData(self, model)}

    def _read_for(self, path: Path) -> None:
        route = self._route(path, part := self._parts.at(path))
        entry = (route.encoder or route.first) if route else part
        first, *_ = self._entry_sets(entry, path)
        if missing := sorted(entry.required - first.arrays.keys()):
            cause = f"the data gives nothing for the input '{missing[0]}'"
            raise library.Unsuited(cause, str(entry.model.path))
        if route:
            self._writer(route, path)

    def _route(self, path: Path | None, part: ChainPart) -> Route | None:
        """A decoder that can do without others needs no route for a check."""
        if not (part.ports and path and path.is_file()):
            return None
        is_needed = part.states is not None or part.only_continues
        is_padded = isinstance(batch := part.ports.batch, int) and batch > 1
        if not is_needed and (is_padded or not self._calibrates):
            return None
        route = self._route_through(path)
        if route is None and (part.states or not part.pasts <= part.presents):
            cause = "this decoder needs an encoder and a first step, which no model beside it gives"
            raise library.Unsuited(cause, str(path))
        return route

    def _entry_sets(self, entry: ChainPart, path: Path | None) -> Iterator[InputSet]:
        return self._raw.sets(entry.model, path)

    def _writer(self, route: Route, path: Path, *, samples: bool = False) -> TextWriter:
        return TextWriter(route, TokenChoices.beside(path, self._settings), samples=samples)

    def sets(self, path: Path | None, model: LoadedModel, most: int) -> Sequence[InputSet]:
        """`model` is the one at `path`, perhaps after surgery."""
        route = self._route(path, part := ChainPart(model))
        if not (route and path):
            sets = list(islice(self._raw.sets(model, path), most))
            self._warn_of_few(len(sets), most)
            return sets
        texts = self._texts(route, path, most)
        is_first = route.first is route.later or self._parts.at(path) is route.first
        sets = [each for text in texts for each in text.sets_for(part, is_first=is_first)]
        if is_first and not route.encoder:
            sets += islice(self._raw.sets(model, path), len(texts), most)
        self._warn_of_few(len(texts), most)
        return spread(sets, most - 1 if self._calibrates else most)

    def _warn_of_few(self, count: int, most: int) -> None:
        if self._calibrates and count < min(_FEWEST_FOR_CALIBRATION, most):
            samples = f"{count} sample{'s' * (count != 1)}"
            self._settings.say(f"the data has only {samples}; some tens give a safer result")

    def _texts(self, route: Route, path: Path, most: int) -> list[WrittenText]:
        """The decoders of one encoder are variants, so one writes for all."""
        key = route.encoder or route.first, frozenset(route.later.pasts), most
        if key not in self._written:
            # The likeliest tokens of a model without an encoder soon repeat.
            writer = self._writer(route, path, samples=route.encoder is None)
            sets = islice(self._entry_sets(route.encoder or route.first, path), most)
            with workspace():
                self._written[key] = writer.enough(sets, keeps_steps=bool(route.later.pasts))
        return self._written[key]

    def measure(self, results: Mapping[Path, Path]) -> list[ChainResult]:
        """`results` has the new file for each part that was changed."""
        self._written.clear()
        found = ((self._route(path, self._parts.at(path)), path) for path in self._fed)
        routes = {route: path for route, path in found if route and route.paths}
        with workspace():
            return [
                self._measured(route, self._parts.replaced(route, results), path)
                for route, path in routes.items()
                if not results.keys().isdisjoint(route.paths)
            ]

    def _measured(self, old: Route, new: Route, path: Path) -> ChainResult:
        before, after = (list(self._entry_sets(r.encoder or r.first, path)) for r in (old, new))
        is_held_out = self._calibrates and any(each.is_held_out for each in before)
        sets = [[x for x in each if x.is_held_out or not is_held_out] for each in (before, after)]
        file = library.found(path, library.TOKENIZER)
        tokenizer: Any = file and self._settings.loaded("AutoTokenizer", file)
        result = ChainResult(
            [x.name for x in old.paths], "words" if file else "tokens", is_held_out
        )
        texts, writer = (
            self._writer(old, path).enough(sets[0], keeps_steps=False),
            self._writer(new, path),
        )
        for pair in zip(texts, map(writer.written, sets[1]), strict=False):
            for rows in zip(*(t.tokens[:, t.prompt :].tolist() for t in pair), strict=False):
                decoded = [
                    tokenizer.decode(x, skip_special_tokens=True) if file else " ".join(map(str, x))
                    for x in rows
                ]
                result.add(rows[0], rows[1], decoded)
        return result


@dataclass(frozen=True)
class _PartData(PreparedData):
    chain: Chain
    path: Path | None

    def sets(self, model: LoadedModel, most: int) -> Sequence[InputSet]:
        return self.chain.sets(self.path, model, most)
