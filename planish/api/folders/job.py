"""Runs a command on the models of a folder, one at a time."""

from __future__ import annotations

import gc
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Generic, TypeVar

from planish.api.folders.data import SharedArrays
from planish.api.folders.parts import ModelPart, OtherFiles
from planish.api.folders.shared_options import SharedOptions
from planish.api.optimizer import Optimizer
from planish.formats import models
from planish.support.option_names import option
from planish.support.options import Given
from planish.support.progress import progress
from planish.transforms.rewrite.run import Run

_R = TypeVar("_R")


@dataclass
class FolderOutcome(Generic[_R]):
    """What a command made of a folder. Models go by their names in it."""

    models: dict[str, _R] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    """The reason for each."""
    others: OtherFiles | None = None
    notes: list[str] = field(default_factory=list)
    has_failed: bool = False
    """Whether a check kept the result from being written."""


class FolderJob:
    """It needs a workspace. It refuses wrong names and wrong data before any long work."""

    def __init__(
        self, parts: Sequence[ModelPart], given: Given, *, calibrates: bool = False
    ) -> None:
        self.parts, self._given = parts, given
        self._options = SharedOptions(given, parts)
        self._arrays = None
        if len(parts) > 1 and given.get("data"):
            self._arrays = SharedArrays(given["data"], needs_all_inputs=calibrates)
        if len(parts) > 1:
            for part in parts:
                self._options.attempt(part, partial(self._rehearse, part))
        if self._arrays:
            self._arrays.require_all_taken()

    def _rehearse(self, part: ModelPart, given: Given) -> None:
        optimizer = Optimizer.of(part.path, given)
        surgery = replace(optimizer.surgery, convert_interface=False)
        if surgery.is_asked_for or self._arrays:
            with models.terms_for(part.path):
                record = surgery.apply(module := optimizer.load(), Run(), optimizer.options)
            if self._arrays:
                self._arrays.offer(part, module, record)

    def attempt(self, part: ModelPart, work: Callable[[ModelPart, Given], _R]) -> _R:
        """Calls `work` with the part's own options and data."""

        def with_own_data(given: Given) -> _R:
            if self._arrays:
                data = self._arrays.of(part)
                given = {k: v for k, v in given.items() if k != "data"} | (
                    {"data": data} if data else {}
                )
            return work(part, given)

        return self._options.attempt(part, with_own_data)

    def each(self, title: str) -> Iterator[ModelPart]:
        with progress(title, len(self.parts)) as begin:
            for part in self.parts:
                begin(part.name)
                yield part
                if len(self.parts) > 1:
                    gc.collect()  # a graph is full of cycles, and holds its runtime's sessions

    @property
    def notes(self) -> list[str]:
        notes = self._options.notes()
        if self._arrays and (unfed := [p.name for p in self.parts if not self._arrays.of(p)]):
            notes.append(f"{option('data')} has no inputs for {', '.join(unfed)}")
        return notes
