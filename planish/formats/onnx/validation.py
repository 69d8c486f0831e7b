"""What is checked of a whole model before any of it is read."""

from functools import cache
from itertools import chain
from typing import Any

from planish.formats.onnx.proto.bindings import pb
from planish.support.errors import PlanishError

_OTHER_FORMATS = (
    (b"version https://git-lfs", "a Git LFS pointer; fetch the model with `git lfs pull`"),
    (b"<!doctype", "a web page; download the file that it links to"),
    (b"<html", "a web page; download the file that it links to"),
    (b"<?xml", "an XML document"),
    (b"pk\x03\x04", "a zip archive, such as a PyTorch checkpoint; export it to ONNX first"),
    *(
        (bytes([0x80, protocol]), "a pickle, such as a PyTorch checkpoint; export it to ONNX first")
        for protocol in range(2, 6)
    ),
    (b"\x1f\x8b", "a gzip archive; unpack it first"),
    (b"gguf", "a GGUF file"),
    (b"\x89hdf", "an HDF5 file, such as a Keras model"),
)
_MARKS = ((4, b"ORTM", "ONNX Runtime's own format"), (4, b"TFL3", "a TensorFlow Lite model"))


def other_format(start: bytes) -> str | None:
    """What a file that does not parse is instead, going by its first bytes."""
    for offset, mark, what in (*_MARKS, (8, b'{"', "a safetensors file, which has no graph")):
        if start[offset:].startswith(mark) and b"\0" in start[:offset]:
            return what
    start = start.removeprefix(b"\xef\xbb\xbf").lstrip().lower()
    return next((what for mark, what in _OTHER_FORMATS if start.startswith(mark)), None)


def check_model(proto: pb.ModelProto) -> None:
    if not proto.HasField("graph"):
        raise PlanishError("this is not a whole ONNX model: it has no graph")
    if not proto.opset_import:
        raise PlanishError("this is not a whole ONNX model: it imports no opset")
    if proto.training_info:
        raise PlanishError("the model has a training graph, which Planish does not read")
    _check_text(proto)
    for entry in chain(proto.opset_import, *(f.opset_import for f in proto.functions)):
        if not 0 <= entry.version < 2**31:
            raise PlanishError(f"{entry.version} is not a version of opset '{entry.domain}'")


@cache
def _fields_with_text(descriptor: Any) -> list[tuple[str, bool, bool]]:
    wanted = (field for field in descriptor.fields if field.type == field.TYPE_STRING)
    inner = (field for field in descriptor.fields if field.message_type)
    return [(f.name, f.is_repeated, f.message_type is not None) for f in (*wanted, *inner)]


def _check_text(message: Any) -> None:
    """Protobuf gives bytes for a string that is not UTF-8."""
    for name, is_repeated, is_message in _fields_with_text(message.DESCRIPTOR):
        if is_repeated or message.HasField(name):
            value = getattr(message, name)
            for item in value if is_repeated else (value,):
                if is_message:
                    _check_text(item)
                elif isinstance(item, bytes):
                    kind, text = message.DESCRIPTOR.name, repr(item[:80])[1:]
                    raise PlanishError(f"the {name} of a {kind} is not UTF-8: {text}")
