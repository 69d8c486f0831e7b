"""Gives each part of a model what it takes in use, and measures the parts together."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import islice, pairwise
from pathlib import Path

from planish.checking.inputs.sources import InputSet, PreparedData
from planish.execution.child_process import workspace
from planish.execution.loaded_model import LoadedModel
from planish.raw_data import library
from planish.raw_data.choices import TokenChoices
from planish.raw_data.files import RawFiles, raw_files, spread
from planish.raw_data.options import ImageOptions
from planish.raw_data.parts import ChainPart, ChainParts, Route, names_of
from planish.raw_data.preparing import RawSettings
from planish.raw_data.results import ChainResult, TextsResult
from planish.raw_data.samples import RawSamples
from planish.raw_data.stages import StagesResult, carried, feeds
from planish.raw_data.writing import TextWriter, WrittenText
from planish.support.errors import PlanishError, first_few
from planish.support.options import Given

_MOST_STEPS = 1000
_CHANGING_PIXELS = "mean", "scale", "reverse_channels"


class Chain:
    """For calibration, a decoder also goes on with the texts that it is given."""

    def __init__(
        self, files: RawFiles, given: Given, calibrates: bool, models: Sequence[Path] | None = None
    ) -> None:
        self._settings, self._parts = RawSettings(given, calibrates), ChainParts(models)
        self._raw = RawSamples(files, self._settings)
        self._unchanged: dict[Hashable, RawSamples] = {}
        if given.keys().isdisjoint(_CHANGING_PIXELS):
            self._unchanged[frozenset()] = self._raw
        self._route_through = cache(self._parts.route_through)
        self._written: dict[Hashable, list[WrittenText]] = {}
        self._fed: dict[Path, list[ChainPart]] = {}
        """The models that get data, each with the stages before it. A decoder has a route."""

    @staticmethod
    def open(models: Sequence[Path], given: Given, *, calibrates: bool) -> Chain | None:
        """Reads the data for the models of a folder. It returns None unless that is raw."""
        if not (files := raw_files(given)):
            return None
        chain, refusals = Chain(files, given, calibrates, models), []
        for path in models:
            try:
                chain._read_for(path)
            except library.Unsuited as error:
                refusals.append(error)
        if refusals and not chain._fed:
            raise refusals[0]
        for path in (ends := list(chain._fed)):
            line = [*chain._fed[path], chain._parts.at(path)]
            for part in chain._parts.beside(path):
                if (own := part.model.path) and own not in chain._fed and feeds(line, part):
                    chain._fed[own] = line
                    ends.append(own)
        return chain

    def given_for(self, model: Path) -> Given:
        """The options for one of the folder's models, with its data if it can have any."""
        given = self.with_data_for(model)
        return {key: x for key, x in given.items() if key != "data" or model in self._fed}

    def with_data_for(self, model: Path | None) -> Given:
        others = {k: x for k, x in self._settings.given.items() if k not in vars(ImageOptions())}
        return others | {"data": _PartData(self, model)}

    def _read_for(self, path: Path) -> None:
        """Reads all samples, so that a damaged file shows before any long work."""
        route = self._route(path, part := self._parts.at(path))
        entry = route.entry if route else part
        first, *_ = self._raw.sets(entry.model, path)
        if missing := sorted(entry.required - first.arrays.keys()):
            listed = first_few((f"'{name}'" for name in missing), 3)
            cause = f"the data gives nothing for {listed}; a model of images and texts needs both, "
            cause += "and any other input needs arrays"
            raise library.Unsuited(cause, str(entry.model.path))
        if route:
            self._writer(route, path)
        self._fed[path] = []

    def _route(self, path: Path | None, part: ChainPart) -> Route | None:
        """For a check, a decoder that takes texts by itself gets them as they are."""
        if not part.ports and part.names_an_encoder:
            cause = "this decoder fixes its lengths, so it cannot write its own data; give arrays"
            raise library.Unsuited(cause, str(path) if path else None)
        if not (part.ports and path and path.is_file()):
            return None
        continues = self._settings.calibrates and not part.is_padded
        if not (continues or part.states or part.only_continues):
            return None
        route = self._route_through(path)
        if route is None and (part.states or part.lacks_cache):
            cause = "this decoder needs an encoder and a first step, which no model beside it gives"
            raise library.Unsuited(cause, str(path))
        return route if route and (continues or route.entry is not route.later) else None

    def _writer(self, route: Route, path: Path, *, samples: bool = False) -> TextWriter:
        return TextWriter(route, TokenChoices.beside(path, self._settings), samples=samples)

    def _before_surgery(self, old: ChainPart, new: ChainPart) -> RawSamples:
        """The samples for the original parts, in the sizes that are fixed in `new`."""
        sizes = old.sizes_fixed_in(new)
        if (key := frozenset(sizes.items())) not in self._unchanged:
            given = {k: x for k, x in self._settings.given.items() if k not in _CHANGING_PIXELS}
            given["dims"] = {**(given.get("dims") or {}), **sizes}
            self._unchanged[key] = RawSamples(self._raw.files, replace(self._settings, given=given))
        return self._unchanged[key]

    def sets(self, path: Path | None, model: LoadedModel, most: int) -> Sequence[InputSet]:
        """`model` is the one at `path`, perhaps after surgery."""
        part = ChainPart(model)
        if path and (line := self._fed.get(path)):
            own = self._parts.at(path)
            samples = self._before_surgery(own, part).sets(line[0].model, path)
            with workspace():
                sets = islice(carried(line, samples), most)
                return [replace(x, arrays={n: x.arrays[n] for n in own.required}) for x in sets]
        writing = self._parts.at(path) if path and path.is_file() and part.length else part
        if path and (route := self._route(path, writing)):
            return spread(self._written_sets(route, path, part, most), min(most, _MOST_STEPS))
        return list(islice(self._raw.sets(model, path), most))

    def _written_sets(self, route: Route, path: Path, part: ChainPart, most: int) -> list[InputSet]:
        is_first = route.first is route.later or self._parts.at(path) is route.first
        is_first &= not part.takes_one_token
        keeps_steps = bool(route.encoder) or not is_first or part.has_branch
        # The decoders of one encoder are variants, so one writes for all.
        samples = self._before_surgery(own := self._parts.at(path), part)
        key = route.entry, frozenset(route.later.pasts), keeps_steps, most, id(samples)
        if key not in self._written:
            # The likeliest tokens of a model without an encoder soon repeat.
            writer = self._writer(route, path, samples=route.encoder is None)
            given = islice(samples.sets(route.entry.model, path), most)
            with workspace():
                self._written[key] = writer.enough(given, keeps_steps=keeps_steps)
        texts = self._written[key]
        if part.length:
            texts, part = [text.repeated_to(part.length) for text in texts], own
        sets = [each for text in texts for each in text.sets_for(part, is_first=is_first)]
        if is_first and not route.encoder:
            sets += islice(self._raw.sets(part.model, path), len(texts), most)
        return sets

    def measure(self, results: Mapping[Path, Path]) -> list[ChainResult]:
        """`results` has the new file for each part that was changed."""
        self._written.clear()
        new = partial(self._parts.replaced, results=results)
        starts = (path for path, earlier in self._fed.items() if not earlier)
        found = ((self._route(path, self._parts.at(path)), path) for path in starts)
        measured = list[ChainResult]()
        with workspace():
            for old, path in dict(found).items():
                route = old and Route(old.encoder and new(old.encoder), *map(new, old[1:]))
                if old and route and route != old and (old.encoder or not route.first.is_padded):
                    measured.append(self._texts_changed(old, route, path))
            for path, earlier in self._fed.items():
                line = [*earlier, self._parts.at(path)]
                if earlier and (changed := list(map(new, line))) != line:
                    before, after, is_held_out = self._trial_sets(line[0], changed[0], path)
                    pairs = zip(carried(line, before), carried(changed, after), strict=False)
                    measured.append(StagesResult.of(line, pairs, is_held_out))
        for earlier_result, result in pairwise(measured):
            result.follows(earlier_result)
        return measured

    def _trial_sets(
        self, old: ChainPart, new: ChainPart, path: Path
    ) -> tuple[list[InputSet], list[InputSet], bool]:
        """The same samples for the two, and whether those were held out."""
        originals = self._before_surgery(old, new).sets(old.model, path)
        both = list(originals), list(self._raw.sets(new.model, path))
        if [x.place for x in both[0]] != [x.place for x in both[1]]:
            raise PlanishError("the two take batches or windows of different sizes")
        is_held_out = self._settings.calibrates and any(each.is_held_out for each in both[0])
        before, after = ([x for x in each if x.is_held_out or not is_held_out] for each in both)
        return before, after, is_held_out

    def _texts_changed(self, old: Route, new: Route, path: Path) -> TextsResult:
        before, after, is_held_out = self._trial_sets(old.entry, new.entry, path)
        file = library.found(path, library.TOKENIZER)
        tokenizer = self._settings.loaded("AutoTokenizer", file) if file else None
        unit = "words" if file and old.encoder else "tokens"
        result = TextsResult(names_of(old), is_held_out, 0, unit)
        originals = (writer := self._writer(old, path)).enough(before, keeps_steps=False)
        for pair in zip(originals, map(self._writer(new, path).written, after), strict=False):
            for rows in zip(*map(writer.answers, pair), strict=False):
                result.add(rows[0], rows[1], tokenizer)
        return result


@dataclass(frozen=True)
class _PartData(PreparedData):
    chain: Chain
    path: Path | None

    def sets(self, model: LoadedModel, most: int) -> Sequence[InputSet]:
        return self.chain.sets(self.path, model, most)
