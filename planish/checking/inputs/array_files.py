"""Files of arrays. NumPy's stay on disk, and only the samples that are used are read."""

import math
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from onnx import OptionalProto, SequenceProto
from xdsl.ir import Attribute

from planish.dialects.attributes import OptionalType, SequenceType
from planish.dialects.dtypes import Array
from planish.formats.onnx.proto.bindings import pb
from planish.formats.onnx.proto.tensors import read_tensor
from planish.support.errors import PlanishError, located
from planish.support.files import reporting


@contextmanager
def _reading(path: Path) -> Iterator[IO[bytes]]:
    try:
        with located(path), reporting(path, "read"), path.open("rb") as file:
            yield file
    except PlanishError:
        raise
    except Exception as error:  # NumPy evaluates a header as Python, and zipfile has many kinds
        raise PlanishError(f"the file is damaged: {error}", str(path)) from error


class StoredArray:
    """A `.npy` file, or a member of a `.npz` file. Nothing is read until it is asked for."""

    def __init__(self, path: Path, member: str | None = None) -> None:
        self._path, self._member = path, member

    @contextmanager
    def _opened(self) -> Iterator[tuple[IO[bytes], int]]:
        """Gives a stream and its length."""
        with _reading(self._path) as file:
            if self._member is None:
                yield file, self._path.stat().st_size
                return
            with zipfile.ZipFile(file) as archive, archive.open(self._member) as member:
                yield member, archive.getinfo(self._member).file_size

    @cached_property
    def _header(self) -> tuple[tuple[int, ...], bool, np.dtype[Any], int]:
        with self._opened() as (stream, length):
            is_first = npy.read_magic(stream) == (1, 0)
            read = npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0
            shape, by_columns, dtype = read(stream)
            if dtype.hasobject:
                cause = "it holds pickled Python objects, which are never loaded"
                raise PlanishError(f"{cause}; save plain arrays, in a file for each size")
            stored = length - stream.tell()
            if min(shape, default=0) < 0 or math.prod(shape) * max(dtype.itemsize, 1) > stored:
                raise ValueError(f"{stored} bytes do not hold {dtype}{list(shape)}")
            return tuple(map(int, shape)), by_columns, dtype, stream.tell()

    @property
    def shape(self) -> tuple[int, ...]:
        return self._header[0]

    def checked(self) -> "StoredArray":
        """Raises if the header is damaged, or promises more than there is."""
        _ = self._header
        return self

    def whole(self) -> Array:
        shape, by_columns, dtype, start = self._header
        with self._opened() as (stream, _):
            stream.seek(start)
            array = _read(stream, shape[::-1] if by_columns else shape, dtype)
        return array.T if by_columns else array

    def parts(self, rows: int, count: int) -> Iterator[Array]:
        """Yields the first `count` parts of so many rows."""
        (length, *rest), by_columns, dtype, start = self._header
        with self._opened() as (stream, _):
            stream.seek(start)
            if not by_columns:
                yield from (_read(stream, (rows, *rest), dtype) for _ in range(count))
                return
            front = np.empty((math.prod(rest), rows * count), dtype)  # pandas gives this order
            for index, column in enumerate(front):
                stream.seek(start + index * length * dtype.itemsize)
                column[...] = _read(stream, column.shape, dtype)
            yield from np.split(front.reshape(*rest[::-1], rows * count).T, count)


def _read(stream: Any, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    data = np.empty(math.prod(shape) * dtype.itemsize, np.uint8)
    if stream.readinto(data) != len(data):
        raise ValueError("it ends early")
    return data.view(dtype).reshape(shape)


def numpy_file(path: Path) -> StoredArray | dict[str, StoredArray]:
    """Opens a `.npy` or a `.npz` file, by its contents."""
    with _reading(path) as file:
        if (start := file.read(len(npy.MAGIC_PREFIX))) == npy.MAGIC_PREFIX:
            return StoredArray(path).checked()
        if not start.startswith(b"PK"):
            raise PlanishError("this is not a .npy or .npz file")
        with zipfile.ZipFile(file) as archive:
            return {n.removesuffix(".npy"): StoredArray(path, n) for n in archive.namelist()}


def onnx_file(path: Path, type: Attribute | None) -> tuple[str, Any]:
    """Reads a `.pb` file's name and value. Only its input's type tells which message it holds."""
    with _reading(path) as file:
        data = file.read()
        if isinstance(type, OptionalType):
            optional = OptionalProto.FromString(data)
            if optional.HasField("sequence_value"):
                return optional.name, list(map(_array, optional.sequence_value.tensor_values))
            has_value = optional.HasField("tensor_value")
            return optional.name, _array(optional.tensor_value) if has_value else None
        if isinstance(type, SequenceType):
            sequence = SequenceProto.FromString(data)
            return sequence.name, list(map(_array, sequence.tensor_values))
        tensor = pb.TensorProto.FromString(data)
        return str(tensor.name), _array(tensor)


def _array(tensor: pb.TensorProto) -> Array:
    return np.array(read_tensor(tensor, None).array())
