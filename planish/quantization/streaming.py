"""Large arrays a slab at a time, read from a model's file and written to temporary ones."""

import mmap
import os
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from planish.dialects.dtypes import Array, DType
from planish.dialects.weights import InMemory, Stored, Weights, pack
from planish.execution.child_process import workspace_folder
from planish.support.files import reporting

_SLAB_ELEMENTS = 1 << 22
_MOST_BYTES_IN_MEMORY = 1 << 14


def slabs(weights: Weights, axis: int = 0) -> Iterator[Array]:
    """Copies of consecutive parts along `axis`, which comes first in each."""
    data = np.moveaxis(weights.array(), axis, 0)
    # A multiple of 8, so that each slab of narrow elements packs into whole bytes.
    step = max(_SLAB_ELEMENTS * len(data) // max(data.size, 1) // 8 * 8, 8)
    outermost = int(np.argmax(np.abs(data.strides) * (np.array(data.shape) > 1)))
    pieces = 1 if outermost == 0 else -(-len(data) // step)
    for start in range(0, len(data), step):
        part = data[start : start + step]
        slab = np.empty(part.shape, part.dtype)
        # A slab across the file's rows touches every page, so it is read in pieces.
        split = (np.array_split(each, pieces, outermost) for each in (slab, part))
        for destination, source in zip(*split, strict=True):
            destination[...] = source
            _release_pages(data)
        yield slab


def _release_pages(data: Any) -> None:
    while isinstance(data, np.ndarray | memoryview):
        data = data.base if isinstance(data, np.ndarray) else data.obj
    if isinstance(data, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
        data.madvise(mmap.MADV_DONTNEED)


class Spool:
    """An array that grows along its first axis, in a file that goes when nothing refers to it."""

    def __init__(self, dtype: DType) -> None:
        self._dtype = dtype
        self._pending: list[Array] = []
        self._path: Path | None = None
        self._row_shape: tuple[int, ...] = ()
        self._length = 0

    def __len__(self) -> int:
        return self._length

    def append(self, rows: Array) -> None:
        self._length, self._row_shape = self._length + len(rows), rows.shape[1:]
        self._pending.append(np.ascontiguousarray(rows, self._dtype.numpy))
        if self._path or sum(each.nbytes for each in self._pending) > _MOST_BYTES_IN_MEMORY:
            with reporting(Path(tempfile.gettempdir()), "write"), self._file().open("ab") as file:
                file.writelines(pack(each, self._dtype) for each in self._pending)
            self._pending = []

    def _file(self) -> Path:
        if self._path is None:
            descriptor, name = tempfile.mkstemp(prefix="planish-", dir=workspace_folder())
            os.close(descriptor)
            self._path = Path(name)
            weakref.finalize(self, self._path.unlink, missing_ok=True)
        return self._path

    def weights(self) -> Weights:
        if self._path is None:
            return InMemory(np.concatenate(self._pending))
        stored = _Spooled(self._dtype, (self._length, *self._row_shape), self._path, 0)
        stored.spool = self
        return stored


class _Spooled(Stored):
    spool: Spool
    """Keeps the file."""


def spooled(parts: Iterable[Array], dtype: DType) -> Weights:
    spool = Spool(dtype)
    for part in parts:
        spool.append(part)
    return spool.weights()
