"""Writing files so that a failure leaves the old ones.

New contents go to a temporary file, which is then renamed. So an output may be the input, and an
output that is a symbolic link is replaced rather than written through.
"""

import io
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, Literal, cast

from planish.support.errors import PlanishError
from planish.support.overwrites import check_writable, register_input
from planish.support.paths import is_open_as, is_special
from planish.support.termination import removing

TEMPORARY_PREFIX = ".planish-"

_sizes: ContextVar[dict[Path, int] | None] = ContextVar("sizes", default=None)


@contextmanager
def written_sizes() -> Iterator[dict[Path, int]]:
    """Collects the size of each file that the block writes, even of a pipe."""
    token = _sizes.set(sizes := dict[Path, int]())
    try:
        yield sizes
    finally:
        _sizes.reset(token)


def _record_size(path: Path, size: int) -> None:
    if (sizes := _sizes.get()) is not None:
        sizes[path] = size


@dataclass
class Draft:
    """Keeps written files under their temporary names, so that they can be tried first."""

    cleanup: ExitStack
    """Closing it removes the files, unless `commit` has put them in place."""
    path: Path | None = None
    """Where the model can be read meanwhile."""
    commit: Callable[[], object] = lambda: None


_draft: ContextVar[Draft | None] = ContextVar("draft", default=None)


@contextmanager
def drafting(cleanup: ExitStack) -> Iterator[Draft]:
    """The one regular file that the block writes, and any data file of it, stay a draft."""
    token = _draft.set(draft := Draft(cleanup))
    try:
        yield draft
    finally:
        _draft.reset(token)


@contextmanager
def reporting(path: Path | str, action: Literal["read", "write"]) -> Iterator[None]:
    """Turns an operating-system error into one that names `path`.

    A file that is read counts as an input from then on, so the command cannot overwrite it.
    """
    try:
        if action == "read":
            register_input(Path(path))
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise PlanishError(f"cannot {action}: {error.strerror or error}", str(path)) from error


@contextmanager
def replacing(path: Path, *, permissions_of: Path | None = None) -> Iterator[BinaryIO]:
    """A stream whose contents become `path` when the block ends without an error."""
    with reporting(path, "write"), _cleanup() as cleanup:
        check_writable(path)
        if is_special(path):
            # Opening standard output anew would empty a file that `>>` appends to.
            is_stdout = is_open_as(path, 1)
            with open(1 if is_stdout else path, "wb", closefd=not is_stdout) as device:
                yield cast(BinaryIO, sequential := _Sequential(device))
            _record_size(path, sequential.size)
            return
        temporary = _temporary(path, cleanup)
        with _create(temporary, permissions_of or path) as stream:
            yield stream
        _record_size(path, temporary.stat().st_size)
        if draft := _draft.get():
            draft.path, draft.commit = temporary, partial(temporary.replace, path)
        else:
            temporary.replace(path)


class _Sequential(io.RawIOBase):
    """Hides `seek`, which NumPy and zipfile would trust although /dev/null and `>>` ignore it."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream, self.size = stream, 0

    def write(self, data: Any) -> int:
        self.size += (count := self._stream.write(data))
        return count


def replace_pair(
    path: Path,
    data_file: Path,
    write_model: Callable[[BinaryIO, str], object],
    write_data: Callable[[BinaryIO], object],
) -> None:
    """Writes a model, and its data file as `choose_data_file` named it.

    `write_data` runs first. `write_model` gets the name to refer to, and may run several times.

    Two files cannot be renamed at once. So while an old data file is replaced, `path` refers to a
    spare copy of the new one, and it is whole at every moment. (A hard link would save the
    copying, but `onnx` refuses data that has two.)
    """
    with reporting(path, "write"), _cleanup() as cleanup:
        check_writable(path)

        def staged(write: Callable[[BinaryIO], object]) -> Path:
            temporary = _temporary(path, cleanup)
            with _create(temporary, path) as stream:
                write(stream)
            return temporary

        data = staged(write_data)
        final = staged(lambda stream: write_model(stream, data_file.name))
        _record_size(data_file, data.stat().st_size)
        _record_size(path, final.stat().st_size)

        def refer_to_spare() -> None:
            spare = path.with_name(f"planish-{os.urandom(6).hex()}{data_file.suffix}")
            interim = staged(lambda stream: write_model(stream, spare.name))

            def remove_spare_unless_in_use() -> None:
                if interim.exists() or not final.exists():
                    spare.unlink(missing_ok=True)

            cleanup.enter_context(removing(remove_spare_unless_in_use))
            with data.open("rb") as source, _create(spare, path) as copy:
                shutil.copyfileobj(source, copy)
            interim.replace(path)

        def commit() -> None:
            if path.exists() and data_file.exists():
                refer_to_spare()
            data.replace(data_file)
            final.replace(path)

        if draft := _draft.get():
            draft.path = staged(lambda stream: write_model(stream, data.name))
            draft.commit = commit
        else:
            commit()


def _cleanup() -> AbstractContextManager[ExitStack]:
    return nullcontext(draft.cleanup) if (draft := _draft.get()) else ExitStack()


def _temporary(beside: Path, cleanup: ExitStack) -> Path:
    suffix = beside.suffix if _draft.get() else ""  # a draft's readers go by it
    path = beside.with_name(f"{TEMPORARY_PREFIX}{os.urandom(6).hex()}.tmp{suffix}")
    cleanup.enter_context(removing(partial(path.unlink, missing_ok=True)))
    return path


@contextmanager
def _create(path: Path, permissions_of: Path) -> Iterator[BinaryIO]:
    """A new file that is at no moment more open than `permissions_of`, if that exists."""
    old = permissions_of.stat() if permissions_of.exists() else None
    mode = old.st_mode & 0o700 if old else 0o666
    with open(path, "xb", opener=partial(os.open, mode=mode)) as stream:
        if old:
            # Only root may give a file away, and only a member may give it to a group.
            with suppress(OSError, AttributeError):  # Windows has no `chown`
                os.chown(path, -1, old.st_gid)
                os.chown(path, old.st_uid, -1)
            path.chmod(old.st_mode & 0o777)
        yield stream
