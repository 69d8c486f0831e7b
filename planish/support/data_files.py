"""Names a model's data file so that no other model loses its weights."""

import mmap
import os
import sys
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import TypeAlias

from planish.support.diagnostics import Diagnostic
from planish.support.errors import PlanishError
from planish.support.files import TEMPORARY_PREFIX, reporting
from planish.support.overwrites import is_in_place, is_input
from planish.support.paths import file_id, is_special, real_path

FindReferences: TypeAlias = Callable[[Path, mmap.mmap], Iterable[bytes]]
"""The data files that a file names, if it is a model. It gets any file, and must read little."""


def choose_data_file(model: Path, suffix: str, find_references: FindReferences) -> Path:
    """Returns `model` with `suffix` added or, with a warning, a numbered name if that is in use."""
    with reporting(model, "write"):
        if is_special(model) or is_special(usual := model.with_name(model.name + suffix)):
            place = model if is_special(model) else usual
            raise PlanishError("a model with a weights file needs ordinary files", str(place))
        own = _referenced(model, find_references)
        users = {
            key: other
            for other in _other_files(model)
            for key in _referenced(other, find_references)
        }

        def why_in_use(path: Path) -> str | None:
            if (key := file_id(path)) in users:
                return f"holds the weights of {users[key].name}"
            if is_input(path) and not (key in own and is_in_place(model)):
                return "is an input of this command"
            return None

        if (reason := why_in_use(usual)) is None:
            return usual
        numbered = (model.with_name(f"{model.name}.{number}{suffix}") for number in count(1))
        # Nobody asked for a numbered name, so only this model's own earlier file may be replaced.
        available = (path for path in numbered if file_id(path) in own or not os.path.lexists(path))
        chosen = next(path for path in available if not why_in_use(path))
    message = f"{usual.name} {reason}, so the new weights go to {chosen.name}"
    print(Diagnostic("warning", message, str(model)), file=sys.stderr)
    return chosen


def _other_files(model: Path) -> list[Path]:
    """The files in the model's folder, less the links that will lead to the new model."""
    replaced = real_path(model.parent) / model.name
    try:
        with os.scandir(model.parent) as entries:
            return sorted(
                Path(entry)
                for entry in entries
                if entry.name != model.name
                and not entry.name.startswith(TEMPORARY_PREFIX)
                and not (entry.is_symlink() and real_path(Path(entry)) == replaced)
            )
    except OSError:  # a folder may allow writing but not listing
        return []


def _referenced(path: Path, find_references: FindReferences) -> set[Hashable]:
    """A file that is damaged or cannot be read refers to nothing."""
    found = set()
    with suppress(OSError, ValueError):
        if path.is_file():
            with path.open("rb") as f, mmap.mmap(f.fileno(), 0, access=mmap.ACCESS_READ) as data:
                for name in set(find_references(path, data)):
                    found.add(file_id(path.parent / os.fsdecode(name)))
    return found
