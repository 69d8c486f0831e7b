"""The parts of a model for which ONNX's text form has no syntax."""

from collections.abc import Iterator
from typing import Any

from planish.formats.onnx.proto.bindings import pb
from planish.support.diagnostics import warn
from planish.support.errors import PlanishError

_READ_BY_TOOLS = {
    "quantization_annotation": "quantization annotations",
    "configuration": "sharding specs",
    "device_configurations": "sharding specs",
}
_DESCRIPTIONS = {
    "doc_string": "doc strings",
    "metadata_props": "metadata",
    "denotation": "denotations",
}
_PRINTED = {
    ("ModelProto", "doc_string"),
    ("ModelProto", "metadata_props"),
    ("FunctionProto", "doc_string"),
}


def report_losses(model: pb.ModelProto, place: str) -> None:
    """Refuses to drop what changes how a model is deployed, and warns of dropped descriptions."""
    fields = {name for kind, name in _set_fields(model) if (kind, name) not in _PRINTED}
    for name, what in _READ_BY_TOOLS.items():
        if name in fields:
            raise PlanishError(f"ONNX's text form cannot hold {what}; write .onnx instead")
    if lost := [what for name, what in _DESCRIPTIONS.items() if name in fields]:
        warn(f"ONNX's text form leaves out the graph's {' and '.join(lost)}", place)


def _set_fields(message: Any) -> Iterator[tuple[str, str]]:
    """The kind of message and the name of each field that holds something, at any depth."""
    for field, value in message.ListFields():
        if value != "":
            yield message.DESCRIPTOR.name, field.name
        if field.message_type is not None:
            for inner in [value] if hasattr(value, "ListFields") else value:
                yield from _set_fields(inner)
