"""The data of constants: in memory, in a file, or computed when it is needed."""

import math
import mmap
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from planish.dialects.dtypes import STRING, Array, DType, dtype_of
from planish.support.errors import PlanishError
from planish.support.files import reporting

SMALL_BYTES = 1024
"""Data up to this size is held in memory and printed in the text."""

CHUNK_BYTES = 1 << 18
"""A chunk is small enough to stay in the processor's cache between two files."""

Chunk: TypeAlias = bytes | memoryview


@dataclass(eq=False)
class Weights:
    """A read-only tensor. `==` compares type, shape and bits."""

    dtype: DType
    shape: tuple[int, ...]

    def array(self) -> Array:
        """The data. Large data is read or computed on each call, so drop it after use."""
        raise NotImplementedError

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        if self.dtype is STRING:
            return sum(len(item) + 1 for item in self.array().flat)
        return (self.size * self.dtype.bits + 7) // 8

    @property
    def stored_bytes(self) -> int:
        """What the data adds to a model's file."""
        return self.nbytes

    @property
    def is_small(self) -> bool:
        return self.nbytes <= SMALL_BYTES

    def chunks(self) -> Iterator[Chunk]:
        """The bytes in ONNX's layout: little-endian, row-major, narrow elements packed."""
        data = pack(self.array(), self.dtype)
        for start in range(0, len(data), CHUNK_BYTES):
            yield data[start : start + CHUNK_BYTES]

    def pieces(self) -> Iterator[Chunk]:
        """Yields the bytes of `chunks`, cut wherever that takes the least memory."""
        return self.chunks()

    @cached_property
    def first(self) -> Any:
        """The first element, as a Python number."""
        return self.array().item(0)

    @cached_property
    def _fingerprint(self) -> tuple[DType, tuple[int, ...], bytes]:
        """The type, the shape and the first bytes, which for small data are all of it."""
        return self.dtype, self.shape, self._sample()

    def _sample(self) -> bytes:
        return bytes(next(self.chunks(), b"")[:SMALL_BYTES])

    def __hash__(self) -> int:
        return hash(self._fingerprint)

    def __eq__(self, other: object) -> bool:
        if self is other or not isinstance(other, Weights):
            return self is other
        if (self.dtype, self.shape) != (other.dtype, other.shape):
            return False
        if self._fingerprint != other._fingerprint or isinstance(other, Unresolved):
            return False
        if len(self._fingerprint[2]) < SMALL_BYTES:
            return True
        pairs = zip(self.chunks(), other.chunks(), strict=False)
        return all(bytes(a) == bytes(b) for a, b in pairs)


class InMemory(Weights):
    def __init__(self, data: Array) -> None:
        super().__init__(dtype_of(data), data.shape)
        self._data = data.view()
        self._data.flags.writeable = False

    def array(self) -> Array:
        return self._data


@dataclass(eq=False)
class Stored(Weights):
    """A range of a file."""

    path: Path
    offset: int

    def array(self) -> Array:
        # A mapping of its own, so that the pages are given back when the array goes.
        skipped = self.offset % mmap.ALLOCATIONGRANULARITY if self.nbytes else self.offset
        start, length = self.offset - skipped, skipped + self.nbytes
        with reporting(self.path, "read"), self.path.open("rb") as file:
            try:
                mapping = mmap.mmap(file.fileno(), length, access=mmap.ACCESS_READ, offset=start)
            except ValueError:
                raise self._cut_short() from None
        return unpack(memoryview(mapping)[skipped:length], self.dtype, self.shape)

    def chunks(self) -> Iterator[Chunk]:
        return self._read(self.nbytes)

    def _sample(self) -> bytes:
        return b"".join(self._read(min(self.nbytes, SMALL_BYTES)))

    def _read(self, total: int) -> Iterator[bytes]:
        with reporting(self.path, "read"), self.path.open("rb") as file:
            file.seek(self.offset)
            for start in range(0, total, CHUNK_BYTES):
                length = min(CHUNK_BYTES, total - start)
                if len(data := file.read(length)) < length:
                    raise self._cut_short()
                yield data

    def _cut_short(self) -> PlanishError:
        return PlanishError("the file became shorter while it was in use", str(self.path))


@dataclass(eq=False)
class Derived(Weights):
    """A function of other weights, so that a rewrite holds no large result in memory."""

    function: Callable[..., Array]
    sources: tuple[Weights, ...]

    @cached_property
    def depth(self) -> int:
        return 1 + max((s.depth for s in self.sources if isinstance(s, Derived)), default=0)

    def array(self) -> Array:
        with np.errstate(all="ignore"):
            data = self.function(*(source.array() for source in self.sources))
            return np.asarray(data).astype(self.dtype.numpy, copy=False).reshape(self.shape)


class Stacked(Derived):
    """Weights joined along the first axis, whose sources are written one by one."""

    def pieces(self) -> Iterator[Chunk]:
        return chain.from_iterable(source.pieces() for source in self.sources)


@dataclass(eq=False)
class Sparse(Weights):
    """Zeros, but for `values` at the row-major `positions`."""

    values: Weights
    positions: Weights

    @property
    def stored_bytes(self) -> int:
        return self.values.nbytes + self.positions.nbytes

    def array(self) -> Array:
        array = np.zeros(self.size, self.dtype.numpy)
        if self.dtype is STRING:
            array.fill(b"")
        array[self.positions.array()] = self.values.array()
        return array.reshape(self.shape)


@dataclass(eq=False)
class Unresolved(Weights):
    """A key into a weights file that is not open."""

    key: str

    def array(self) -> Array:
        raise PlanishError(f"the data of '{self.key}' is needed, but the text has no weights file")

    def _sample(self) -> bytes:
        return self.key.encode()

    def __hash__(self) -> int:
        return hash(self._fingerprint)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Unresolved) and hash(self) == hash(other) and self.key == other.key


_DEEPEST_DERIVATION = 8


def derive(
    dtype: DType, shape: tuple[int, ...], function: Callable[..., Array], *sources: Weights
) -> Weights:
    """`function` of the arrays of `sources`: computed now if it is small, else when it is read."""
    derived = Derived(dtype, shape, function, sources)
    if dtype is STRING or derived.is_small or derived.depth > _DEEPEST_DERIVATION:
        return InMemory(derived.array().copy())
    return derived


def pack(array: Array, dtype: DType) -> Chunk:
    if dtype is STRING:
        return repr(array.tolist()).encode()
    data = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    if dtype.bits == 4 and not len(data) % 2:
        data = np.asarray(data[::2] & 15 | data[1::2] << 4, np.uint8)
    elif dtype.bits < 8:
        bits = np.unpackbits(data[:, None], axis=1, count=dtype.bits, bitorder="little")
        data = np.packbits(bits, bitorder="little")
    return data.data


def unpack(data: Chunk, dtype: DType, shape: tuple[int, ...]) -> Array:
    if dtype.bits >= 8:
        return np.frombuffer(data, dtype.numpy).reshape(shape)
    count = math.prod(shape) * dtype.bits
    if len(data) != (count + 7) // 8:
        raise ValueError("the data does not fit the shape")
    bits = np.unpackbits(np.frombuffer(data, np.uint8), count=count, bitorder="little")
    elements = np.packbits(bits.reshape(-1, dtype.bits), axis=1, bitorder="little")
    return elements.view(dtype.numpy).reshape(shape)
