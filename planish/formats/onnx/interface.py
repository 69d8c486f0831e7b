"""A model's inputs and outputs, exactly as it declares them."""

from pathlib import Path

from xdsl.dialects.builtin import ArrayAttr, IntegerAttr, StringAttr
from xdsl.ir import Attribute, SSAValue

from planish.dialects.inference import facts
from planish.dialects.model import DIMS, EXTRAS, Port
from planish.dialects.nn import Opaque
from planish.dialects.tensor import is_tensor_type, type_of
from planish.formats.onnx import messages
from planish.formats.onnx.library import pb
from planish.formats.onnx.types import write_type


def best_type(value: SSAValue) -> Attribute:
    """The value's type, with all that inference knows."""
    if is_tensor_type(value.type) and not isinstance(value.owner, Opaque):
        return type_of(facts(value))
    return value.type


def _sizes(type: pb.TypeProto) -> list[int | str]:
    dims = type.tensor_type.shape.dim
    return [dim.dim_value if dim.HasField("dim_value") else dim.dim_param for dim in dims]


def read_port(info: pb.ValueInfoProto, value: SSAValue, path: Path | None) -> Port:
    """Keeps whatever of `info` the value's type does not say."""
    derived = pb.TypeProto()
    write_type(derived, best_type(value))
    tensor = info.type.tensor_type
    has_shape = tensor.HasField("shape")
    is_plain = derived.tensor_type.elem_type == tensor.elem_type != 0 and not info.type.denotation
    is_plain = is_plain and not any(dim.denotation for dim in tensor.shape.dim)
    handled = ("name", "type") if is_plain or derived == info.type else ("name",)
    attributes = messages.extras(info, handled, path)
    if has_shape and (
        _sizes(derived) != _sizes(info.type) or not derived.tensor_type.HasField("shape")
    ):
        attributes[DIMS] = ArrayAttr(messages.scalar_attribute(s, path) for s in _sizes(info.type))
    return Port(info.name, value, attributes)


def write_port(info: pb.ValueInfoProto, port: Port) -> None:
    """A declared dimension stays, unless inference shows its size or it has no name."""
    messages.restore(info, port.attributes.get(EXTRAS))
    info.name = port.name
    kept = pb.TypeProto()
    kept.CopyFrom(info.type)
    if kept.WhichOneof("value") not in (None, "tensor_type"):
        return
    info.type.ClearField("tensor_type")
    write_type(info.type, best_type(port.value))
    if not info.type.WhichOneof("value"):
        info.type.CopyFrom(kept)
    declared = port.attributes.get(DIMS)
    if isinstance(declared, ArrayAttr):
        _declare(info.type.tensor_type, declared.data)
    for dim, old in zip(info.type.tensor_type.shape.dim, kept.tensor_type.shape.dim, strict=False):
        if old.denotation:
            dim.denotation = old.denotation


def _declare(tensor: pb.TypeProto.Tensor, declared: tuple[Attribute, ...]) -> None:
    if not tensor.HasField("shape"):
        tensor.shape.SetInParent()
        tensor.shape.dim.extend(pb.TensorShapeProto.Dimension() for _ in declared)
    if len(tensor.shape.dim) == len(declared):
        for dim, size in zip(tensor.shape.dim, declared, strict=True):
            if dim.HasField("dim_value"):
                continue
            if isinstance(size, IntegerAttr):
                dim.dim_value = size.value.data
            elif isinstance(size, StringAttr) and size.data:
                dim.dim_param = size.data
