"""ONNX tensors as weights, and back."""

import math
from pathlib import Path

import numpy as np

from planish.dialects.dtypes import BY_ONNX, STRING, UNKNOWN, Array, DType
from planish.dialects.tensor import LARGEST_RANK
from planish.dialects.weights import InMemory, Stored, Weights, derive, unpack
from planish.formats.onnx.library import pb
from planish.formats.onnx.wire import THIS_FILE
from planish.support.errors import PlanishError


def read_tensor(tensor: pb.TensorProto, model_path: Path | None) -> Weights:
    """Large data in a file stays there."""
    dtype, shape = BY_ONNX.get(tensor.data_type, UNKNOWN), tuple(tensor.dims)
    if dtype is UNKNOWN:
        raise PlanishError(f"tensor '{tensor.name}' has the unknown type {tensor.data_type}")
    if len(shape) > LARGEST_RANK or min(shape, default=0) < 0:
        raise PlanishError(f"tensor '{tensor.name}' has a negative size or too many axes")
    entries = {entry.key: entry.value for entry in tensor.external_data}
    try:
        if tensor.data_location == tensor.EXTERNAL or entries.get("location") == THIS_FILE:
            stored = _stored(tensor.name, entries, dtype, shape, model_path)
            return InMemory(stored.array().copy()) if stored.is_small else stored
        return InMemory(_embedded(tensor, dtype, shape))
    except (ValueError, OverflowError):
        raise PlanishError(f"the data of tensor '{tensor.name}' does not fit its shape") from None


def _embedded(tensor: pb.TensorProto, dtype: DType, shape: tuple[int, ...]) -> Array:
    if dtype is STRING:
        return np.array(list(tensor.string_data), object).reshape(shape)
    if tensor.HasField("raw_data") or 0 in shape:
        return unpack(tensor.raw_data, dtype, shape)
    if dtype.name in ("float32", "complex64"):
        return np.array(tensor.float_data, np.float32).view(dtype.numpy).reshape(shape)
    if dtype.name in ("float64", "complex128"):
        return np.array(tensor.double_data, np.float64).view(dtype.numpy).reshape(shape)
    if dtype.name in ("int64", "uint32", "uint64"):
        return np.array(tensor.int64_data or tensor.uint64_data).astype(dtype.numpy).reshape(shape)
    # The other types keep their bits in 32-bit integers: one element each, or one packed byte.
    words = np.array(tensor.int32_data, np.int32).astype(f"u{max(dtype.bits // 8, 1)}")
    if dtype.bits == 6 and words.size == math.prod(shape):
        return words.view(dtype.numpy).reshape(shape)
    return unpack(words.tobytes(), dtype, shape)


def _stored(
    name: str, entries: dict[str, str], dtype: DType, shape: tuple[int, ...], model: Path | None
) -> Stored:
    location = entries.get("location", "")
    if model is None:
        raise PlanishError(f"tensor '{name}' has external data; pass the model's path, or load it")
    path = model if location == THIS_FILE else _data_path(name, location, model)
    stored = Stored(dtype, shape, path.resolve(), int(entries.get("offset") or 0))
    if (
        dtype is STRING
        or stored.offset < 0
        or int(entries.get("length") or stored.nbytes) != stored.nbytes
    ):
        raise ValueError("the length is wrong")
    if not path.is_file():
        raise PlanishError(f"the data of tensor '{name}' is missing: there is no file {path}")
    if (size := path.stat().st_size) < stored.offset + stored.nbytes:
        needed = stored.offset + stored.nbytes
        raise PlanishError(f"{path} is too short for tensor '{name}': {size} bytes, not {needed}")
    return stored


def _data_path(name: str, location: str, model: Path) -> Path:
    """In a Hugging Face cache, the model and its data are links into one other folder."""
    path = model.parent / location
    leaves = Path(location).is_absolute() or ".." in Path(location).parts
    folders = model.parent.resolve(), model.resolve().parent
    if leaves or not any(map(path.resolve().is_relative_to, folders)):
        raise PlanishError(
            f"the data of tensor '{name}' lies outside the model's folder: {location}"
        )
    return path


def read_sparse_tensor(tensor: pb.SparseTensorProto, model_path: Path | None) -> Weights:
    """The dense tensor, which is built only when it is read."""
    values, where = (read_tensor(part, model_path) for part in (tensor.values, tensor.indices))
    shape = tuple(tensor.dims)

    def dense(values: Array, where: Array) -> Array:
        array = np.full(shape, b"" if values.dtype == object else 0, values.dtype)
        array.flat[where if where.ndim == 1 else np.ravel_multi_index(tuple(where.T), shape)] = (
            values
        )
        return array

    return derive(values.dtype, shape, dense, values, where)


def write_tensor(tensor: pb.TensorProto, weights: Weights, *, with_data: bool = True) -> None:
    tensor.data_type = weights.dtype.onnx
    tensor.dims.extend(weights.shape)
    if weights.dtype is STRING:
        tensor.string_data.extend(weights.array().flat)
    elif with_data:
        tensor.raw_data = b"".join(weights.chunks())
