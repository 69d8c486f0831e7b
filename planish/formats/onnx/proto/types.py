"""ONNX types as MLIR types, and back."""

from collections.abc import Callable

from xdsl.ir import Attribute

from planish.dialects import dims
from planish.dialects.attributes import MapType, OptionalType, SequenceType, SparseType
from planish.dialects.dims import Dim
from planish.dialects.dtypes import BY_MLIR, BY_ONNX, UNKNOWN
from planish.dialects.size_names import is_no_name
from planish.dialects.tensor import LARGEST_RANK, Tensor, tensor_from_type, type_of
from planish.formats.onnx.proto.bindings import pb
from planish.support.errors import PlanishError


def by_name(name: str) -> Dim:
    return dims.unknown() if is_no_name(name) else dims.named(name)


def read_type(proto: pb.TypeProto, name_to_dim: Callable[[str], Dim] = by_name) -> Attribute:
    def read_tensor(tensor: pb.TypeProto.Tensor | pb.TypeProto.SparseTensor) -> Attribute:
        if len(tensor.shape.dim) > LARGEST_RANK:
            rank = len(tensor.shape.dim)
            raise PlanishError(f"a value has rank {rank}, past the limit of {LARGEST_RANK}")
        shape = tuple(
            d.dim_value
            if d.HasField("dim_value") and d.dim_value >= 0
            else name_to_dim(d.dim_param)
            for d in tensor.shape.dim
        )
        dtype = BY_ONNX.get(tensor.elem_type, UNKNOWN)
        return type_of(Tensor(dtype, shape if tensor.HasField("shape") else None))

    match proto.WhichOneof("value"):
        case "tensor_type":
            return read_tensor(proto.tensor_type)
        case "sparse_tensor_type":
            return SparseType(read_tensor(proto.sparse_tensor_type))
        case "sequence_type":
            return SequenceType(read_type(proto.sequence_type.elem_type, name_to_dim))
        case "optional_type":
            return OptionalType(read_type(proto.optional_type.elem_type, name_to_dim))
        case "map_type":
            key = BY_ONNX.get(proto.map_type.key_type, UNKNOWN).mlir
            return MapType(key, read_type(proto.map_type.value_type, name_to_dim))
    return type_of(Tensor(UNKNOWN))


def write_type(
    proto: pb.TypeProto, type: Attribute, dim_to_name: Callable[[dims.Expr], str] = dims.label
) -> None:
    """Leaves `proto` empty for a type that ONNX does not have, or that is not known."""
    match type:
        case SequenceType():
            write_type(proto.sequence_type.elem_type, type.element, dim_to_name)
        case OptionalType():
            write_type(proto.optional_type.elem_type, type.element, dim_to_name)
        case MapType():
            proto.map_type.key_type = BY_MLIR.get(type.key, UNKNOWN).onnx
            write_type(proto.map_type.value_type, type.element, dim_to_name)
        case SparseType():
            _write_tensor(proto.sparse_tensor_type, tensor_from_type(type.element), dim_to_name)
        case _ if tensor_from_type(type).dtype is not UNKNOWN:
            _write_tensor(proto.tensor_type, tensor_from_type(type), dim_to_name)


def _write_tensor(
    proto: pb.TypeProto.Tensor | pb.TypeProto.SparseTensor,
    tensor: Tensor,
    dim_to_name: Callable[[dims.Expr], str],
) -> None:
    proto.elem_type = tensor.dtype.onnx
    if tensor.shape is not None:
        proto.shape.SetInParent()
        for size in tensor.shape:
            if isinstance(size, int):
                proto.shape.dim.add(dim_value=size)
            else:
                proto.shape.dim.add(dim_param=None if size.serial else dim_to_name(size))
