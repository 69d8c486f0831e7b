"""Runs a command on the models of a folder, one at a time."""

from __future__ import annotations

import gc
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Generic, TypeVar

from planish.api.folders.data import SharedArrays
from planish.api.folders.parts import ModelPart, OtherFiles
from planish.api.folders.shared_options import SharedOptions
from planish.api.optimizer import Optimizer
from planish.formats import models
from planish.formats.onnx.emission import onnx_terms
from planish.support.errors import Inapplicable, PlanishError, located
from planish.support.option_names import option
from planish.support.options import Given
from planish.support.progress import progress
from planish.transforms.rewrite.run import Run

if TYPE_CHECKING:
    from planish.raw_data.results import ChainResult

_R = TypeVar("_R")


@dataclass
class FolderOutcome(Generic[_R]):
    """What a command made of a folder. Models go by their names in it."""

    models: dict[str, _R] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    """The reason for each."""
    others: OtherFiles | None = None
    chains: list[ChainResult] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    has_failed: bool = False
    """Whether a check kept the result from being written."""


class FolderJob:
    """It needs a workspace. It refuses wrong names and wrong data before any long work."""

    def __init__(
        self, parts: Sequence[ModelPart], given: Given, *, calibrates: bool = False
    ) -> None:
        self.parts, self._options = parts, SharedOptions(given, parts)
        self._chain = self._arrays = None
        if given.get("data"):
            from planish.raw_data.chain import Chain

            paths = [part.path for part in parts]
            with onnx_terms():
                self._chain = Chain.open(paths, given, calibrates=calibrates)
            if self._chain is None and len(parts) > 1:
                self._arrays = SharedArrays(given, needs_all_inputs=calibrates)
        self._data = self._chain or self._arrays
        if len(parts) > 1:
            self._each("Reading", self._rehearse)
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

    def each(self, title: str, work: Callable[[ModelPart, Given], _R]) -> dict[ModelPart, _R]:
        """Calls `work` with each part's own options and data."""

        def with_own_data(part: ModelPart, given: Given) -> _R:
            fed = self._data.given_for(part.path) if self._data else given
            own = {key: fed[key] if key == "data" else given[key] for key in given if key in fed}
            result = work(part, own)
            if len(self.parts) > 1:
                gc.collect()  # a graph is full of cycles, and holds its runtime's sessions
            return result

        return self._each(title, with_own_data)

    def _each(self, title: str, work: Callable[[ModelPart, Given], _R]) -> dict[ModelPart, _R]:
        """A part that lacks a name waits for the others, so a mistyped one costs no long work."""
        results = dict[ModelPart, _R]()
        while waiting := [part for part in self.parts if part not in results]:
            with progress(title, len(waiting)) as begin:
                for part in waiting:
                    begin(part.name)
                    try:
                        with located(part.path):
                            results[part] = work(part, self._options.of(part))
                    except Inapplicable as error:
                        self._options.leave_out(part, error)
        return {part: results[part] for part in self.parts}

    @property
    def unfed(self) -> list[ModelPart]:
        """The models for which the given data has no inputs."""
        data = self._data
        return [part for part in self.parts if data and "data" not in data.given_for(part.path)]

    def finish(
        self,
        outcome: FolderOutcome[_R],
        results: Mapping[Path, Path] | None,
        *,
        must_run: bool = False,
    ) -> None:
        """Adds the notes, and measures the chains with `results` in the originals' places.

        None stands for results that cannot take those places.
        """
        outcome.notes = self._options.notes()
        if unfed := ", ".join(part.name for part in self.unfed):
            outcome.notes.append(f"{option('data')} has no inputs for {unfed}")
        if self._chain and results is not None:
            try:
                with progress("Measuring the chain"), onnx_terms():
                    outcome.chains = self._chain.measure(results)
            except PlanishError as error:
                if must_run:
                    raise
                outcome.notes.append(f"the whole chain was not measured: {error.message}")
        elif self._chain and len(self.parts) > 1:
            outcome.notes.append("no chain was measured, since the models' interfaces changed")
