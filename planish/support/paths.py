"""Which file a path stands for."""

import os
from collections.abc import Hashable
from pathlib import Path


def real_path(path: Path) -> Path:
    return Path(os.path.realpath(path))  # `resolve` raises on a loop of links


def file_id(path: Path) -> Hashable:
    """Returns a key that all paths and links to a file share, even before the file exists."""
    try:
        status = path.stat()
    except OSError:
        return real_path(path)
    return status.st_dev, status.st_ino


def is_open_as(path: Path, descriptor: int) -> bool:
    """Whether `path` is the file or the pipe behind a descriptor, such as standard output."""
    try:
        return path != Path(os.devnull) and os.path.samestat(path.stat(), os.fstat(descriptor))
    except OSError:
        return False


def is_special(path: Path) -> bool:
    """Whether `path` is a device, a pipe or a descriptor, which cannot be renamed over."""
    if real_path(path.parent) in (Path("/dev"), real_path(Path("/dev/fd"))):
        return os.path.lexists(path)
    return path.exists() and (not path.is_file() or (path.is_symlink() and is_open_as(path, 1)))
