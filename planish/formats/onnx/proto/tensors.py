"""ONNX tensors as weights, and back."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from onnx import numpy_helper

from planish.dialects.dtypes import BOOL, BY_ONNX, STRING, UNKNOWN, Array, DType
from planish.dialects.tensor import LARGEST_RANK
from planish.dialects.weights import SMALL_BYTES, InMemory, Sparse, Stored, Weights, pack, unpack
from planish.formats.onnx.proto.bindings import pb
from planish.formats.onnx.proto.source import Source
from planish.formats.onnx.proto.wire import THIS_FILE
from planish.support.errors import PlanishError

_MOST_SHARED = 8
_MOST_SPARSE_STRINGS = 2**20
MOST_ELEMENTS = 2**48
MOST_SPARSE_ELEMENTS = 2**30
"""A sparse tensor costs its file nothing for its size, but a rule may have to build it."""


class SparseInitializer(Sparse):
    """Sparse weights that are written as an initializer again, and not as a Constant node."""


def checked_shape(sizes: Sequence[int], what: str, most: int = MOST_ELEMENTS) -> tuple[int, ...]:
    if len(sizes) > LARGEST_RANK:
        raise PlanishError(f"{what} has rank {len(sizes)}, past the limit of {LARGEST_RANK}")
    shape = tuple(sizes)
    if min(shape, default=0) < 0:
        raise PlanishError(f"{what} has a negative size: {list(shape)}")
    if math.prod(filter(None, shape)) > most:
        limit = f"past the limit of 2^{most.bit_length() - 1} elements"
        raise PlanishError(f"{what} has the shape {list(shape)}, {limit}")
    return shape


def read_tensor(tensor: pb.TensorProto, source: Source | None) -> Weights:
    """Returns the tensor's weights. Large data in a file stays there."""
    what = f"tensor '{tensor.name}'"
    dtype, shape = BY_ONNX.get(tensor.data_type, UNKNOWN), checked_shape(tensor.dims, what)
    if dtype is UNKNOWN:
        raise PlanishError(f"{what} has the unknown type {tensor.data_type}")
    entries = {entry.key: entry.value for entry in tensor.external_data}
    try:
        if tensor.data_location == tensor.EXTERNAL or entries.get("location") == THIS_FILE:
            stored = _stored(tensor.name, entries, dtype, shape, source)
            if stored.is_small:
                return InMemory(unpack(b"".join(stored.chunks()), dtype, shape))
            return stored
        if dtype is not STRING and math.prod(shape) <= _MOST_SHARED and tensor.HasField("raw_data"):
            return _shared(tensor.raw_data, dtype, shape)
        return InMemory(_embedded(tensor, dtype, shape))
    except (ValueError, OverflowError):
        raise PlanishError(f"the data of {what} does not fit its shape {list(shape)}") from None


@lru_cache(maxsize=256)
def _shared(data: bytes, dtype: DType, shape: tuple[int, ...]) -> Weights:
    """Exporters repeat a few short constants thousands of times."""
    return InMemory(unpack(data, dtype, shape))


def _embedded(tensor: pb.TensorProto, dtype: DType, shape: tuple[int, ...]) -> Array:
    if dtype is STRING:
        return np.array(list(tensor.string_data), object).reshape(shape)
    if tensor.HasField("raw_data"):
        return unpack(tensor.raw_data, dtype, shape)
    if dtype is BOOL:  # onnx would keep a 2 as it is, which is neither true nor false to NumPy
        return np.array(tensor.int32_data, bool).reshape(shape)
    if dtype.bits in (2, 4):  # onnx would drop the data that is past the shape
        return unpack(np.array(tensor.int32_data).astype(np.uint8).tobytes(), dtype, shape)
    return numpy_helper.to_array(tensor)


def typed_elements(weights: Weights) -> Array:
    """The numbers that ONNX's typed fields, and so its text, hold for these weights."""
    array, dtype = np.ascontiguousarray(weights.array()).reshape(-1), weights.dtype
    if dtype.kind == "c":
        return array.view(array.real.dtype)
    if dtype.bits in (2, 4):
        return np.frombuffer(pack(array, dtype), np.uint8)
    as_bits = dtype.kind == "b" or (dtype.is_float and dtype.bits < 32)
    return array.view(f"u{array.itemsize}") if as_bits else array


def _stored(
    name: str, entries: dict[str, str], dtype: DType, shape: tuple[int, ...], source: Source | None
) -> Stored:
    if source is None:
        raise PlanishError(f"tensor '{name}' has external data; pass the model's path, or load it")
    location = entries.get("location", "")
    path, size = source.find(location, name)
    stored = Stored(dtype, shape, path, int(entries.get("offset") or 0))
    if dtype is STRING or stored.offset < 0:
        raise ValueError("no file can hold it")
    if int(entries.get("length") or stored.nbytes) != stored.nbytes:
        raise ValueError("the length is wrong")
    if size < (needed := stored.offset + stored.nbytes):
        file = source.path.parent / location
        raise PlanishError(f"{file} is too short for tensor '{name}': {size} bytes, not {needed}")
    return stored


def read_sparse_tensor(
    tensor: pb.SparseTensorProto, source: Source | None, kind: type[Sparse] = Sparse
) -> Weights:
    """Returns a sparse tensor's weights, which are dense if they are small."""
    what = f"sparse tensor '{tensor.values.name}'"
    shape = checked_shape(tensor.dims, what, MOST_SPARSE_ELEMENTS)
    values = read_tensor(tensor.values, source)
    has_indices = tensor.HasField("indices")
    where = read_tensor(tensor.indices, source).array() if has_indices else np.zeros(0, np.int64)
    forms = (values.shape, (*values.shape, len(shape)))
    if len(values.shape) != 1 or where.shape not in forms or where.dtype.kind != "i":
        raise PlanishError(f"{what} needs a list of values and an integer index for each")
    where = where.astype(np.int64)
    if ((where < 0) | (where >= (math.prod(shape) if where.ndim == 1 else shape))).any():
        raise PlanishError(f"{what} has an index outside its shape {list(shape)}")
    if where.ndim == 2:
        where = where @ np.array([math.prod(shape[i + 1 :]) for i in range(len(shape))], np.int64)
    if values.dtype is STRING:
        checked_shape(shape, what, _MOST_SPARSE_STRINGS)
    sparse = kind(values.dtype, shape, values, InMemory(where))
    return InMemory(sparse.array()) if sparse.nbytes <= SMALL_BYTES else sparse


def write_tensor(tensor: pb.TensorProto, weights: Weights, *, with_data: bool = True) -> None:
    tensor.data_type = weights.dtype.onnx
    tensor.dims.extend(weights.shape)
    if weights.dtype is STRING:
        items = weights.array().ravel().tolist()
        tensor.string_data.extend(i.encode() if isinstance(i, str) else i for i in items)
    elif with_data:
        tensor.raw_data = b"".join(weights.chunks())


def write_sparse_tensor(tensor: pb.SparseTensorProto, weights: Sparse) -> None:
    tensor.dims.extend(weights.shape)
    write_tensor(tensor.values, weights.values)
    write_tensor(tensor.indices, weights.positions)
