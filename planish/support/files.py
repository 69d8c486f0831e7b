"""Writing a file so that a failure leaves the old one."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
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
    with reporting(path, "write"):
        if path.exists() and not path.is_file():  # a device or a pipe cannot be renamed over
            with path.open("wb") as stream:
                yield stream
            return
        temporary = path.with_name(f".planish-{os.urandom(6).hex()}.tmp")
        try:
            with temporary.open("xb") as stream:
                yield stream
            if path.exists():
                shutil.copymode(path, temporary)
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)
