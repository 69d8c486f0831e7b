"""Compares what two models declare: inputs, outputs and metadata."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from planish.checking.options import CheckOptions
from planish.dialects.dtypes import BY_ONNX, UNKNOWN
from planish.dialects.model import Port
from planish.dialects.size_names import is_no_name, plain_name
from planish.execution.loaded_model import LoadedModel
from planish.formats.onnx.interface import write_port
from planish.formats.onnx.proto.bindings import pb

_METADATA = ("domain", "model_version")


@dataclass(frozen=True)
class InterfaceChange:
    description: str
    breaks_calls: bool = True
    """Whether the models no longer take the same inputs, so that values cannot be compared."""


def interface_changes(
    before: LoadedModel, after: LoadedModel, options: CheckOptions
) -> list[InterfaceChange]:
    """Lists what AFTER declares differently. Under a mapping, every change is on purpose."""
    if options.mapping:
        return []
    changes = [*_port_changes(before, after, "input"), *_port_changes(before, after, "output")]
    required = {port.name for port in after.inputs if port.default is None}
    for port in before.inputs:
        if port.default is not None and port.name in required:
            changes.append(InterfaceChange(f"the input '{port.name}' lost its default value"))
    if before.proto is not None and after.proto is not None:
        old, new = before.proto, after.proto
        entries = {entry.key: entry.value for entry in new.metadata_props}
        keys = ("doc_string", *_METADATA) if options.keeps_doc_string else _METADATA
        lost = [key for key in keys if getattr(old, key) and getattr(old, key) != getattr(new, key)]
        lost += [e.key for e in old.metadata_props if entries.get(e.key) != e.value]
        if lost:
            changes.append(
                InterfaceChange(f"metadata was lost or changed: {', '.join(lost)}", False)
            )
    return changes


def _port_changes(before: LoadedModel, after: LoadedModel, side: str) -> Iterator[InterfaceChange]:
    old, new = _declared(before, side), _declared(after, side)
    yield from (InterfaceChange(f"the {side} '{name}' is gone") for name in old if name not in new)
    yield from (InterfaceChange(f"the {side} '{name}' is new") for name in new if name not in old)
    if old.keys() == new.keys() and list(old) != list(new):
        yield InterfaceChange(
            f"the order of the {side}s changed from {list(old)} to {list(new)}", False
        )
    for name in (name for name in old if name in new):
        # Only ONNX declares an output's sizes; text gives whatever inference finds.
        is_declared = before.proto is not None and after.proto is not None
        if (breaks := _type_change(old[name], new[name], side, is_declared)) is not None:
            cause = (
                f"the {side} '{name}' was {_type_text(old[name])} and is {_type_text(new[name])}"
            )
            yield InterfaceChange(cause, breaks)


def _declared(model: LoadedModel, side: str) -> dict[str, pb.TypeProto]:
    ports: Sequence[Port] = getattr(model, f"{side}s")
    if model.proto is not None:
        types = {info.name: info.type for info in getattr(model.proto.graph, side)}
        return {port.name: types[port.name] for port in ports}
    infos = [pb.ValueInfoProto() for _ in ports]
    for info, port in zip(infos, ports, strict=True):
        write_port(info, port)
    return {info.name: info.type for info in infos}


def _type_change(old: pb.TypeProto, new: pb.TypeProto, side: str, is_declared: bool) -> bool | None:
    """Returns None if `new` is compatible with `old`, and else whether the change breaks calls."""
    kind = old.WhichOneof("value")
    if kind is None:
        return None
    if kind != new.WhichOneof("value"):
        return True
    if kind in ("sequence_type", "optional_type"):
        a, b = getattr(old, kind).elem_type, getattr(new, kind).elem_type
        return _type_change(a, b, side, is_declared)
    if kind != "tensor_type":
        return None
    if old.tensor_type.elem_type not in (0, new.tensor_type.elem_type):
        return True
    was, now = _sizes(old), _sizes(new)
    if side == "output" and (was is None or not is_declared):
        return None
    if was is None or now is None or len(was) != len(now):
        return None if was == now else side == "input" and now is not None
    pairs = [(a, b) for a, b in zip(was, now, strict=True) if not _is_same_size(a, b)]
    if side == "input":
        if any(isinstance(b, int) for _, b in pairs):
            return True
        return False if any(a is not None for a, _ in pairs) else None
    # An output's named size may become a number, which the values then have to confirm.
    is_kept = all(a is None or (isinstance(a, str) and isinstance(b, int)) for a, b in pairs)
    return None if is_kept else False


def _is_same_size(old: int | str | None, new: int | str | None) -> bool:
    """A target may respell a name that its runtime cannot parse."""
    if old != new and isinstance(old, str) and isinstance(new, str) and plain_name(old) != old:
        return plain_name(old).rstrip("_") == new.rstrip("_")
    return old == new


def _sizes(type: pb.TypeProto) -> list[int | str | None] | None:
    if not type.tensor_type.HasField("shape"):
        return None
    return [
        dim.dim_value if dim.HasField("dim_value") and dim.dim_value >= 0 else _name(dim.dim_param)
        for dim in type.tensor_type.shape.dim
    ]


def _name(text: str) -> str | None:
    return None if is_no_name(text) else text


def _type_text(type: pb.TypeProto) -> str:
    kind = type.WhichOneof("value") or "untyped"
    if kind in ("sequence_type", "optional_type"):
        return f"{kind.removesuffix('_type')}({_type_text(getattr(type, kind).elem_type)})"
    if kind != "tensor_type":
        return kind.removesuffix("_type")
    sizes = _sizes(type)
    shape = "..." if sizes is None else ", ".join("?" if s is None else str(s) for s in sizes)
    return f"{BY_ONNX.get(type.tensor_type.elem_type, UNKNOWN).name}[{shape}]"
