"""Writing files so that a failure leaves the old ones.

New contents go to a temporary file, which is then renamed. So an output may be the input, and an
output that is a symbolic link is replaced rather than written through.
"""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from planish.support.errors import PlanishError


@contextmanager
def reporting(path: Path | str, action: str) -> Iterator[None]:
    """Turns an operating-system error into one that names `path`."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise PlanishError(f"cannot {action}: {error.strerror or error}", str(path)) from error


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A stream whose contents become `path` when the block ends without an error."""
    with reporting(path, "write"), ExitStack() as cleanup:
        if _is_special(path):
            with path.open("wb") as stream:
                yield stream
            return
        temporary = _temporary(path, cleanup)
        with temporary.open("wb") as stream:
            yield stream
        _rename(temporary, path)


def replace_pair(
    path: Path,
    companion: Path,
    write_main: Callable[[BinaryIO, str], object],
    write_companion: Callable[[BinaryIO], object],
) -> None:
    """Writes a file and the companion in its folder that it refers to, such as its weights.

    `write_companion` runs first. `write_main` gets the name to refer to, and may run twice.

    Two files cannot be renamed at once. So while an old companion is replaced, `path` refers to a
    spare copy of the new one, and it is whole at every moment. (A hard link would save the
    copying, but `onnx` refuses data that has two.)
    """
    with reporting(path, "write"), ExitStack() as cleanup:
        for target in (path, companion):
            if _is_special(target):
                raise PlanishError("a model with a weights file needs ordinary files", str(target))

        def staged(write: Callable[[BinaryIO], object]) -> Path:
            temporary = _temporary(path, cleanup)
            with temporary.open("wb") as stream:
                write(stream)
            return temporary

        data = staged(write_companion)
        final = staged(lambda stream: write_main(stream, companion.name))
        if path.exists() and companion.exists():
            spare = path.with_name(f"planish-{os.urandom(6).hex()}{companion.suffix}")
            interim = staged(lambda stream: write_main(stream, spare.name))

            @cleanup.callback
            def remove_spare_unless_in_use() -> None:
                if interim.exists() or not final.exists():
                    spare.unlink(missing_ok=True)

            shutil.copyfile(data, spare)
            _rename(interim, path)
        _rename(data, companion)
        _rename(final, path)


def _is_special(path: Path) -> bool:
    """A device, a pipe or an open descriptor such as /dev/stdout cannot be renamed over."""
    is_descriptor = path.parent.resolve() in (Path("/dev"), Path("/dev/fd").resolve())
    return path.exists() and (is_descriptor or not path.is_file())


def _temporary(beside: Path, cleanup: ExitStack) -> Path:
    path = beside.with_name(f".planish-{os.urandom(6).hex()}.tmp")
    cleanup.callback(path.unlink, missing_ok=True)
    return path


def _rename(temporary: Path, path: Path) -> None:
    if path.exists():
        shutil.copymode(path, temporary)
    temporary.replace(path)
