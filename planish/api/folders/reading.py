"""The commands that only read a folder."""

from collections.abc import Callable
from filecmp import cmp
from pathlib import Path
from typing import TypeVar

from planish.api.folders.job import FolderJob, FolderOutcome
from planish.api.folders.parts import ModelPart
from planish.execution.child_process import workspace
from planish.formats.model_folder import ModelFolder
from planish.support.errors import PlanishError, first_few
from planish.support.files import reporting
from planish.support.options import Given

_R = TypeVar("_R")


def describe_folder(
    folder: ModelFolder, given: Given, describe: Callable[[Path, Given], _R]
) -> FolderOutcome[_R]:
    """It describes the quantised models too, since it changes nothing."""
    job, outcome = FolderJob(ModelPart.all_of(folder), given), FolderOutcome[_R]()
    found = job.each("Models", lambda part, own: describe(part.path, own))
    outcome.models = {part.name: each for part, each in found.items()}
    job.finish(outcome, None)
    if quantized := ", ".join(part.name for part in job.parts if part.is_quantized):
        outcome.notes.append(f"quantised already: {quantized}")
    return outcome


def compare_folders(
    before: Path, after: Path, given: Given, compare: Callable[[Path, Given, Path], _R]
) -> FolderOutcome[_R]:
    """Compares the models that have one name in both. One of the two may be a lone model."""
    old, new = _models(before, after), _models(after, before)
    if len(old) == len(new) == 1:
        new = dict(zip(old, new.values(), strict=True))
    outcome, parts = FolderOutcome[_R](), []
    for name in old | new:
        if name not in old or name not in new:
            outcome.skipped[name] = f"only in {before if name in old else after}"
        elif (part := ModelPart.read(name, old[name])).is_quantized and cmp(
            old[name], new[name], False
        ):
            outcome.skipped[name] = "quantised already, and the same file in both"
        else:
            parts.append(part)
    if not parts and old.keys().isdisjoint(new):
        sides = (f"{path} has {first_few(each, 3)}" for path, each in ((before, old), (after, new)))
        raise PlanishError(f"no model has the same name in both: {', and '.join(sides)}")
    with workspace():
        job = FolderJob(parts, given)
        found = job.each("Models", lambda part, own: compare(part.path, own, new[part.name]))
        outcome.models = {part.name: each for part, each in found.items()}
        job.finish(outcome, {part.path: new[part.name] for part in parts})
    return outcome


def _models(path: Path, other: Path) -> dict[str, Path]:
    """Against a lone model, a folder has only its namesake, at any depth."""
    if not path.is_dir():
        with reporting(path, "read"):
            path.stat()
        return {path.name: path}
    folder = ModelFolder.at(path)
    namesakes = [model for model in folder.models if model.name == other.name]
    if len(namesakes) == 1 and not other.is_dir():
        return {other.name: namesakes[0]}
    return {folder.name_of(model): model for model in folder.models}
