"""Writing a folder so that it appears whole or not at all, and no other file is lost.

As with files, an output that is a symbolic link is replaced rather than written through.
"""

import hashlib
import json
import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from planish.support.errors import PlanishError, first_few
from planish.support.files import TEMPORARY_PREFIX, reporting
from planish.support.overwrites import is_input
from planish.support.paths import real_path
from planish.support.termination import removing

_FOLDER = "folder"


@dataclass(frozen=True)
class OutputFolder:
    """An existing folder is replaced only if it is empty, or is an earlier result and no more."""

    path: Path
    marker: str
    """The file that every result has, by which an earlier one is known."""
    names: Collection[str]
    """The other files that the result may have."""

    def check(self) -> None:
        """Refuses an output that `commit` would. Call it before any long work."""
        with reporting(self.path, "write"):
            if cause := self._why_not():
                raise PlanishError(f"cannot write: {cause}", str(self.path))

    def _why_not(self) -> str | None:
        path, advice = self.path, "choose another name for the output"
        if not path.exists():
            return None if self._place.parent.is_dir() else "the folder above it does not exist"
        if not path.is_dir():
            return f"the result is a folder, and this is a file; {advice}"
        if real_path(path) == real_path(Path.cwd()):
            return f"the current folder cannot be replaced; {advice}"
        if others := [f"'{each.relative_to(path).as_posix()}'" for each in self._others()]:
            return f"the folder holds {first_few(others, 3)}, which would be lost; {advice}"
        if inputs := [each for each in path.rglob("*") if is_input(each) and not each.is_symlink()]:
            return f"'{inputs[0].name}' in it is an input of this command; {advice}"
        return None

    def _others(self) -> Iterator[Path]:
        """What the folder holds besides an earlier result."""
        own = {self.marker, *self.names} if (self.path / self.marker).is_file() else ()
        return (x for x in sorted(self.path.iterdir()) if x.name not in own or x.is_dir())

    @property
    def _place(self) -> Path:
        """The path by a name of its own, which `a/..` lacks."""
        return real_path(self.path) if self.path.name in ("", "..") else self.path.absolute()

    def _temporary(self) -> Path:
        return self._place.with_name(f"{TEMPORARY_PREFIX}{os.urandom(6).hex()}.tmp")

    @contextmanager
    def drafting(self) -> Iterator[Path]:
        """Gives a new folder beside the output, which goes with the block unless committed."""
        draft = self._temporary()
        with reporting(self.path, "write"), removing(partial(shutil.rmtree, draft, True)):
            draft.mkdir()
            if self.path.is_dir():
                shutil.copymode(self.path, draft)
            yield draft

    def commit(self, draft: Path) -> None:
        self.check()  # files may have come meanwhile
        place, old = self._place, self._temporary()

        def settle() -> None:
            if not os.path.lexists(old):
                return
            if not os.path.lexists(place):
                old.rename(place)
            elif old.is_symlink():
                old.unlink()
            elif not draft.exists():
                shutil.rmtree(old, ignore_errors=True)

        with reporting(self.path, "write"), removing(settle):
            if os.path.lexists(place):
                place.rename(old)
            draft.rename(place)


@dataclass(frozen=True)
class RecordedFolder(OutputFolder):
    """A result whose names do not tell it from an original, so its marker lists what was written.

    A file that has changed since then is the user's.
    """

    marker: str = f"{TEMPORARY_PREFIX}result.json"
    names: Collection[str] = ()

    def commit(self, draft: Path) -> None:
        with reporting(self.path, "write"):
            held = sorted(draft.rglob("*"))
            record = {path.relative_to(draft).as_posix(): _digest(path) for path in held}
            (draft / self.marker).write_text(json.dumps(record, indent=2) + "\n", "ascii")
        super().commit(draft)

    def _others(self) -> Iterator[Path]:
        record = dict[str, str]()
        with suppress(OSError, ValueError, TypeError, RecursionError):
            record = dict(json.loads((self.path / self.marker).read_bytes()))

        def changed(folder: Path) -> Iterator[Path]:
            for path in sorted(folder.iterdir()):
                name = path.relative_to(self.path).as_posix()
                if name not in record or record[name] != _digest(path):
                    yield from [path] * (name != self.marker)
                elif record[name] == _FOLDER:
                    yield from changed(path)

        return changed(self.path)


def _digest(path: Path) -> str:
    if path.is_symlink():
        return f"link to {path.readlink()}"
    if not path.is_file():
        return _FOLDER if path.is_dir() else "special"
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
