"""Turns a folder into one that stands in for it."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeAlias, TypeVar

from planish.api.folders.budget import SizeBudget
from planish.api.folders.job import FolderJob, FolderOutcome
from planish.api.folders.parts import ModelPart, OtherFiles
from planish.api.optimize import optimize_model
from planish.api.options import DATA_SUFFIX
from planish.execution.child_process import workspace
from planish.formats import models
from planish.formats.model_folder import ModelFolder
from planish.quantization.options import QuantizeOptions
from planish.support.diagnostics import warn
from planish.support.errors import Inapplicable, PlanishError, first_few
from planish.support.folders import RecordedFolder
from planish.support.option_names import option
from planish.support.options import Given, filled
from planish.support.overwrites import register_input
from planish.support.paths import real_path
from planish.transforms.rewrite.options import Options
from planish.transforms.rewrite.target import TargetKind, target_kind
from planish.transforms.surgery import Surgery

_R = TypeVar("_R")

Convert: TypeAlias = Callable[[Path, Given, Path], _R]
"""Writes a model to the last path. If it writes nothing, no folder appears."""


def lone_model(source: Path, given: Given) -> Path | None:
    """A target that writes a folder of its own takes one model of `source`. Others get None."""
    if _target(given).packaging is None:
        return None
    parts = _float_parts(source, ModelPart.all_of(ModelFolder.at(source)))
    main = [part for part in parts if part.path.stem.lower() == "model"] or parts
    if len(main) > 1:
        listed = first_few((part.name for part in main), 4)
        cause = f"{option('target', given['target'])} takes one model, so name one of {listed}"
        raise PlanishError(cause, str(source))
    if len(parts) > 1:
        warn(f"{option('target', given['target'])} takes only {main[0].name}", str(source))
    return main[0].path


def convert_folder(
    source: Path,
    output: Path,
    given: Given,
    convert: Convert[_R],
    *,
    calibrates: bool = False,
) -> FolderOutcome[_R]:
    """Converts each float model under its own name, and copies the other files."""
    _require_apart(source, output)
    folder, result = ModelFolder.at(source), RecordedFolder(output)
    for path in folder.files:
        register_input(path)
    result.check()
    every = ModelPart.all_of(folder)
    parts = _float_parts(source, every)
    outcome = FolderOutcome[_R](
        skipped={p.name: "quantised already" for p in every if p.is_quantized}
    )
    with workspace():
        job = FolderJob(parts, given, calibrates=calibrates)
        if calibrates:
            _require_data(job, given)
        budget = SizeBudget(job, given.get("max_size"))
        with result.drafting() as draft:
            # They come first, so that no new data file takes the name of one that is still needed.
            others = OtherFiles.copy(folder, every, draft)
            writing = _Writing(job, budget, draft, _target(given).writes_onnx)
            with _naming(output, draft):
                if not writing.write_all(convert, outcome):
                    return replace(outcome, has_failed=True)
                _measure_chains(writing, outcome, given)
            result.commit(draft)
    outcome.others = others
    return outcome


class _CheckFailed(Exception):
    """The command has said why."""


@dataclass
class _Writing:
    job: FolderJob
    budget: SizeBudget
    draft: Path
    is_onnx: bool

    def path(self, part: ModelPart) -> Path:
        path = self.draft / part.name
        return path if self.is_onnx else path.with_suffix(".mlir")

    def write_all(self, convert: Convert[_R], outcome: FolderOutcome[_R]) -> bool:
        plain = list[ModelPart]()

        def write(part: ModelPart, given: Given) -> None:
            self.path(part).unlink(missing_ok=True)  # the copy of an older lowering
            try:
                outcome.models[part.name] = self._write(convert, part, given)
            except Inapplicable as error:
                if error.keyword or len(plain) == len(self.job.parts) - 1:
                    raise
                self._write(_only_optimize, part, given)
                plain.append(part)
                outcome.skipped[part.name] = "nothing to quantise, so only optimized"
            if not self.path(part).exists():
                raise _CheckFailed

        try:
            done = self.job.each("Models", write)
        except _CheckFailed:
            return False
        outcome.models = {
            part.name: outcome.models[part.name] for part in done if part not in plain
        }
        return True

    def _write(self, convert: Convert[_R], part: ModelPart, given: Given) -> _R:
        if self.is_onnx:
            given = {**given, DATA_SUFFIX: part.data_suffix}
            given |= {"save_as_external_data": True} if part.data_files else {}
        with self.budget.share(part, self.draft) as share:
            return convert(part.path, {**given, **share}, self.path(part))


def _require_data(job: FolderJob, given: Given) -> None:
    """Refuses at once what the last model might refuse after an hour."""
    validate = partial(filled(QuantizeOptions, given).validate, filled(Options, given))
    validate(has_data="data" in given)
    for part in job.unfed:
        try:
            validate(has_data=False)
        except PlanishError as error:
            cause = f"{error.message}, but the data has no inputs for this model"
            raise PlanishError(cause, str(part.path)) from None


def _measure_chains(writing: _Writing, outcome: FolderOutcome[_R], given: Given) -> None:
    job, options, surgery = writing.job, filled(Options, given), filled(Surgery, given)
    of_ports = replace(surgery, dim=(), skip_padding=False, kv_cache=False)
    if of_ports.is_asked_for or options.convert_interface or not writing.is_onnx:
        job.finish(outcome, None)
        return
    # Surgery and a target's own types may keep the parts from generating as they did.
    must_run = not surgery.is_asked_for and options.target == Options.target
    job.finish(outcome, {part.path: writing.path(part) for part in job.parts}, must_run=must_run)
    for chain in outcome.chains:
        if given.get("check") and options.dtype is None and not chain.is_same:
            raise PlanishError(f"{option('check')} failed, so nothing was written\n  {chain}")
        if chain.warning:
            warn(chain.warning, None)


def _only_optimize(model: Path, given: Given, path: Path) -> None:
    given = {key: value for key, value in given.items() if key not in ("data", "convert_interface")}
    optimize_model(model, given, path, lambda _: nullcontext([]))


@contextmanager
def _naming(output: Path, draft: Path) -> Iterator[None]:
    """An error names a file as the user would find it."""
    try:
        yield
    except PlanishError as error:
        if error.place and (place := Path(error.place)).is_relative_to(draft):
            error.place = str(output / place.relative_to(draft))
        raise


def _target(given: Given) -> TargetKind:
    return target_kind(filled(Options, given).target)


def _float_parts(source: Path, every: Sequence[ModelPart]) -> list[ModelPart]:
    if parts := [part for part in every if not part.is_quantized]:
        return parts
    cause = "every model of the folder is quantised already, so there is nothing to do"
    raise PlanishError(cause, str(source))


def _require_apart(source: Path, output: Path) -> None:
    if models.is_model_file(output):
        cause = f"{source} is a folder, and so is the result; name that, and not a model's file"
        raise PlanishError(cause, str(output))
    # A link in the input may lead out of it, and the other way round.
    places = output, *Path(os.path.normpath(output.absolute())).parents
    if any(real_path(place).is_relative_to(real_path(source)) for place in places):
        cause = f"cannot write: the result would change {source}; choose a place outside it"
        raise PlanishError(cause, str(output))
