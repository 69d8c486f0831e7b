"""The inputs and outputs of a model and of its subgraphs, as it declares them."""

from collections.abc import Sequence
from copy import deepcopy

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, IntegerAttr, StringAttr
from xdsl.ir import Attribute, OpResult, SSAValue

from planish.dialects.inference import facts
from planish.dialects.model import DIMS, EXTRAS, NAME, Port
from planish.dialects.nn import INPUTS, OUTPUTS, Opaque, Yield
from planish.dialects.tensor import is_tensor_type, type_of
from planish.formats.onnx import messages
from planish.formats.onnx.proto.bindings import pb
from planish.formats.onnx.proto.source import Source
from planish.formats.onnx.proto.types import write_type


def best_type(value: SSAValue) -> Attribute:
    """The value's type, with all that inference knows."""
    return (
        type_of(facts(value)) if is_tensor_type(value.type) and not is_claim(value) else value.type
    )


def is_claim(value: SSAValue) -> bool:
    """Whether the sizes in the value's type are only declared by the model, not inferred."""
    return isinstance(value.owner, Opaque) and value.owner.unchecked


def _sizes(type: pb.TypeProto) -> list[int | str]:
    dims = type.tensor_type.shape.dim
    return [dim.dim_value if dim.HasField("dim_value") else dim.dim_param for dim in dims]


def read_port(info: pb.ValueInfoProto, value: SSAValue, source: Source | None) -> Port:
    """Keeps the parts of `info` that the value's type does not express."""
    derived = pb.TypeProto()
    write_type(derived, best_type(value))
    tensor = info.type.tensor_type
    has_shape = tensor.HasField("shape")
    is_plain = derived.tensor_type.elem_type == tensor.elem_type != 0
    is_plain = is_plain and not has_denotations(info.type)
    handled = ("name", "type") if is_plain or derived == info.type else ("name",)
    attributes = messages.extras(info, handled, source)
    # A rewrite may infer another expression for a computed size, which must not rename it.
    may_change = isinstance(value, OpResult) and any(dim.dim_param for dim in tensor.shape.dim)
    differs = _sizes(derived) != _sizes(info.type) or not derived.tensor_type.HasField("shape")
    if has_shape and (differs or may_change):
        attributes[DIMS] = ArrayAttr(
            messages.scalar_attribute(s, source) for s in _sizes(info.type)
        )
    return Port(info.name, value, attributes)


def write_port(info: pb.ValueInfoProto, port: Port) -> None:
    """A declared dimension stays, unless inference shows its size or it has no name."""
    messages.restore(info, port.attributes.get(EXTRAS))
    info.name = port.name
    kept = deepcopy(info.type)
    if kept.WhichOneof("value") not in (None, "tensor_type"):
        return
    info.type.ClearField("tensor_type")
    write_type(info.type, best_type(port.value))
    declared = port.attributes.get(DIMS)
    if not info.type.WhichOneof("value"):
        info.type.CopyFrom(kept)
        if declared is not None:  # which surgery keeps up to date
            info.type.tensor_type.ClearField("shape")
    if isinstance(declared, ArrayAttr):
        _apply_declared_dims(info.type.tensor_type, declared.data)
    copy_denotations(kept, info.type)
    if not info.type.ByteSize():
        info.ClearField("type")


def missing_part(port: Port) -> str | None:
    """What ONNX's checker would miss in the port's type."""
    write_port(info := pb.ValueInfoProto(), port)
    kind, tensor = info.type.WhichOneof("value"), info.type.tensor_type
    if kind is None or (kind == "tensor_type" and not tensor.elem_type):
        return "type"
    return "rank" if kind == "tensor_type" and not tensor.HasField("shape") else None


def has_denotations(type: pb.TypeProto) -> bool:
    return bool(type.denotation) or any(dim.denotation for dim in type.tensor_type.shape.dim)


def copy_denotations(source: pb.TypeProto, target: pb.TypeProto) -> None:
    if source.denotation:
        target.denotation = source.denotation
    for dim, old in zip(target.tensor_type.shape.dim, source.tensor_type.shape.dim, strict=False):
        if old.denotation:
            dim.denotation = old.denotation


def _apply_declared_dims(tensor: pb.TypeProto.Tensor, declared: tuple[Attribute, ...]) -> None:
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


def keep_region_ports(
    end: Yield,
    inputs: Sequence[pb.ValueInfoProto],
    outputs: Sequence[pb.ValueInfoProto],
    *,
    exactly: bool,
) -> None:
    """A vendor's op may look up the ports of its subgraphs by name, and read their sizes.

    ONNX's own ops need just the sizes of outputs: a loop that never runs takes its shapes there.
    """
    assert end.parent is not None
    for key, infos, values in ((INPUTS, inputs, end.parent.args), (OUTPUTS, outputs, end.values)):
        entries = []
        for info, value in zip(infos, values, strict=True):
            kept = read_port(info, value, None).attributes
            if exactly:
                kept[NAME] = StringAttr(info.name)
            elif key == INPUTS or not _has_more_static_sizes(info.type, value):
                kept.pop(DIMS, None)
            entries.append(DictionaryAttr(kept))
        if any(entry.data for entry in entries):
            end.attributes[key] = ArrayAttr(entries)


def _has_more_static_sizes(declared: pb.TypeProto, value: SSAValue) -> bool:
    shape = facts(value).shape
    pairs = zip(_sizes(declared), shape or (), strict=False)
    return shape is None or any(isinstance(a, int) and not isinstance(b, int) for a, b in pairs)


def region_ports(end: Yield) -> tuple[list[Port], list[Port]]:
    """Returns a region's inputs and outputs. A port has a name only where that must stay."""
    assert end.parent is not None
    inputs = _ports(end.attributes.get(INPUTS), end.parent.args)
    return inputs, _ports(end.attributes.get(OUTPUTS), end.values)


def _ports(stored: Attribute | None, values: Sequence[SSAValue]) -> list[Port]:
    ports = [Port("", value) for value in values]
    if isinstance(stored, ArrayAttr) and len(stored) == len(ports):
        for port, entry in zip(ports, stored, strict=True):
            port.attributes = dict(entry.data) if isinstance(entry, DictionaryAttr) else {}
            if isinstance(name := port.attributes.pop(NAME, None), StringAttr):
                port.name = name.data
    return ports
