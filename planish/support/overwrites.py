"""Keeps a command from writing over a file that it reads, or from writing one file twice.

Readers register each file as they open it, so this also covers the files that no flag names, such
as a model's external data. Outside `tracking_files`, nothing is recorded or refused.
"""

import os
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path

from planish.support.errors import PlanishError
from planish.support.paths import file_id, is_special


@dataclass
class _Files:
    inputs: dict[Hashable, str] = field(default_factory=dict)
    """The files that were read, each with the reason why it must stay."""
    outputs: dict[Hashable, Path] = field(default_factory=dict)
    in_place: Hashable = None
    """The input that the user asked to replace."""


_files: ContextVar[_Files | None] = ContextVar("files", default=None)


@contextmanager
def tracking_files() -> Iterator[None]:
    token = _files.set(_Files())
    try:
        yield
    finally:
        _files.reset(token)


def register_outputs(paths: Iterable[Path], replaceable: Path | None = None) -> None:
    """Records the outputs before anything is read. One may be the input `replaceable`."""
    files = _files.get() or _Files()
    for path in paths:
        if (key := file_id(path)) in files.outputs and path != Path(os.devnull):
            raise PlanishError("cannot write two outputs to one file", str(path))
        files.outputs[key] = path
        # A special file is written through, which would empty the input while it is in use.
        if replaceable and key == file_id(replaceable) and not is_special(path):
            files.in_place = key


def register_input(path: Path, reason: str = "it is an input of this command") -> None:
    if (files := _files.get()) is not None and path.is_file():
        files.inputs.setdefault(key := file_id(path), reason)
        if key in files.outputs:
            check_writable(files.outputs[key])


def is_input(path: Path) -> bool:
    return (files := _files.get()) is not None and file_id(path) in files.inputs


def is_in_place(path: Path) -> bool:
    return (files := _files.get()) is not None and file_id(path) == files.in_place


def check_writable(path: Path) -> None:
    files = _files.get() or _Files()
    if (reason := files.inputs.get(file_id(path))) and not is_in_place(path):
        raise PlanishError(f"cannot write: {reason}; choose another name for the output", str(path))
