"""Safetensors files, streamed: the library itself would hold each tensor in memory.

A file is the length of a JSON header, the header, and the data. A tensor of a type that the format
lacks is stored as bytes, in ONNX's layout; strings each follow their length, in 8 bytes.
"""

import json
import math
import struct
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from planish.dialects.dtypes import BY_NAME, STRING, U8, Array, DType
from planish.dialects.weights import Chunk, InMemory, Stored, Weights
from planish.support.errors import PlanishError, located
from planish.support.files import reporting

METADATA = "__metadata__"
"""The one key that cannot name a tensor."""

_MAX_HEADER_BYTES = 100_000_000  # the library's own limit
_LENGTH = struct.Struct("<Q")
_TYPE_NAMES = {
    BY_NAME["bool"]: "BOOL",
    BY_NAME["bfloat16"]: "BF16",
    BY_NAME["float8_e4m3fn"]: "F8_E4M3",
    BY_NAME["float8_e5m2"]: "F8_E5M2",
    **{BY_NAME[f"float{bits}"]: f"F{bits}" for bits in (16, 32, 64)},
    **{BY_NAME[f"int{bits}"]: f"I{bits}" for bits in (8, 16, 32, 64)},
    **{BY_NAME[f"uint{bits}"]: f"U{bits}" for bits in (8, 16, 32, 64)},
}
_DTYPES = {name: dtype for dtype, name in _TYPE_NAMES.items()}


def chunks(tensors: Mapping[str, Weights]) -> Iterator[Chunk]:
    """Yields the file in pieces. Wide elements come first, so that every tensor is aligned."""
    stored = {key: _packed_strings(w) if w.dtype is STRING else w for key, w in tensors.items()}
    order = sorted(stored.items(), key=lambda item: -item[1].dtype.bits)
    entries, end = {}, 0
    for key, weights in order:
        start, end = end, end + weights.nbytes
        shape = weights.shape if weights.dtype in _TYPE_NAMES else (weights.nbytes,)
        name = _TYPE_NAMES.get(weights.dtype, "U8")
        entries[key] = {"dtype": name, "shape": shape, "data_offsets": (start, end)}
    header = json.dumps(entries, separators=(",", ":")).encode()
    header += b" " * (-len(header) % 8)
    yield _LENGTH.pack(len(header)) + header
    for _, weights in order:
        yield from weights.pieces()


def _packed_strings(weights: Weights) -> Weights:
    data = b"".join(_LENGTH.pack(len(item)) + item for item in weights.array().flat)
    return InMemory(np.frombuffer(data, np.uint8))


@dataclass(eq=False)
class Entry(Stored):
    """A tensor of a safetensors file."""

    key: str

    def read_as(self, dtype: DType, shape: tuple[int, ...]) -> Weights | None:
        """Returns the tensor that was stored as this entry, or None for another type or shape."""
        if dtype in _TYPE_NAMES:
            return self if (dtype, shape) == (self.dtype, self.shape) else None
        if self.dtype is not U8:
            return None
        if dtype is STRING:
            return self._strings(shape)
        entry = Entry(dtype, shape, self.path, self.offset, self.key)
        return entry if entry.nbytes == self.nbytes else None

    def _strings(self, shape: tuple[int, ...]) -> Weights | None:
        data, items, end = b"".join(self.chunks()), [], 0
        while end + _LENGTH.size <= len(data):
            start = end + _LENGTH.size
            end = start + _LENGTH.unpack_from(data, end)[0]
            items.append(data[start:end])
        if end != len(data) or len(items) != math.prod(shape):
            return None
        return _Strings(np.array(items, object).reshape(shape), self.key)


class _Strings(InMemory):
    def __init__(self, data: Array, key: str) -> None:
        super().__init__(data)
        self.key = key


def read(path: Path) -> dict[str, Entry]:
    """Returns the file's tensors by key. Only the header is read."""
    with located(path), reporting(path, "read"), path.open("rb") as file:
        size, length = path.stat().st_size, int.from_bytes(file.read(_LENGTH.size), "little")
        start = _LENGTH.size + length
        if length > _MAX_HEADER_BYTES or start > size:
            raise PlanishError("this is not a whole safetensors file: its header is cut short")
        try:
            fields = json.loads(file.read(length)).items()
            entries = {k: _entry(path, start, k, v) for k, v in fields if k != METADATA}
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
            raise PlanishError("this is not a safetensors file: its header is damaged") from error
        for entry in entries.values():
            if entry.offset + entry.nbytes > size:
                raise PlanishError(f"the file is cut short: it ends before '{entry.key}' does")
        return entries


def _entry(path: Path, start: int, key: str, fields: Any) -> Entry:
    shape, (first, last) = tuple(fields["shape"]), fields["data_offsets"]
    are_sizes = all(type(n) is int and 0 <= n < 1 << 63 for n in (*shape, first, last))
    if not are_sizes or len(shape) > 64:
        raise ValueError(key)
    if (dtype := _DTYPES.get(fields["dtype"])) is None:
        dtype, shape = U8, (last - first,)
    entry = Entry(dtype, shape, path, start + first, key)
    if not 0 <= entry.nbytes == last - first:
        raise ValueError(key)
    return entry
