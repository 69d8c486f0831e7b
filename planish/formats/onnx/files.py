"""ONNX files. Weights go from file to file without being loaded."""

import os
import re
from pathlib import Path

from google.protobuf.message import DecodeError, EncodeError
from onnx import parser

from planish.formats.onnx.external_data import save_with_data_file
from planish.formats.onnx.proto import wire
from planish.formats.onnx.proto.bindings import pb
from planish.formats.onnx.validation import other_format
from planish.formats.onnx.writer import Written
from planish.support.errors import PlanishError
from planish.support.files import replacing, reporting

LARGEST_MESSAGE = 2**31 - 1
"""Protobuf's limit."""

_GRAPH = pb.ModelProto.GRAPH_FIELD_NUMBER
_INITIALIZER = pb.GraphProto.INITIALIZER_FIELD_NUMBER
_RAW_DATA = pb.TensorProto.RAW_DATA_FIELD_NUMBER


def load_binary(path: Path) -> pb.ModelProto:
    """Returns the model, with references into the file in place of its large tensors."""
    with reporting(path, "read"), path.open("rb") as file:
        if not (start := file.peek()[:256]):
            raise PlanishError("the file is empty")
        try:
            if not path.resolve().is_file():  # a pipe can be read only once
                return pb.ModelProto.FromString(file.read(LARGEST_MESSAGE))
            data, size = wire.FileBytes(file), file.seek(0, os.SEEK_END)
            skeleton = wire.without_weights(data, 0, size, pb.ModelProto.DESCRIPTOR)
            return pb.ModelProto.FromString(skeleton)
        except (wire.Malformed, DecodeError) as error:
            _refuse_other_formats(start)
            if b"ir_version" in start:
                raise PlanishError("this is ONNX's text form; name it .onnxtxt") from error
            raise PlanishError(f"this is not a whole ONNX model: {error}") from error


def _refuse_other_formats(start: bytes) -> None:
    if what := other_format(start):
        raise PlanishError(f"this is not an ONNX model but {what}")


def save_binary(
    written: Written, path: Path, *, external_data: bool = False, data_suffix: str = ".data"
) -> None:
    """With `external_data`, and above 2 GB, the large initializers go to a data file."""
    outer, graph = _serialized_parts(written.proto)
    headers = [_initializer_header(written, name) for name in written.large]
    size = len(graph) + sum(map(len, headers)) + sum(w.nbytes for w in written.large.values())
    outer += wire.header(_GRAPH, size)
    if written.large and (external_data or len(outer) + size > LARGEST_MESSAGE):
        save_with_data_file(written, path, data_suffix)
        return
    with replacing(path) as stream:
        # Fields may come in any order, so the large initializers follow the rest of the graph.
        stream.writelines((outer, graph))
        for header, weights in zip(headers, written.large.values(), strict=True):
            stream.write(header)
            stream.writelines(weights.pieces())


def _serialized_parts(proto: pb.ModelProto) -> tuple[bytes, bytes]:
    """Serializes the model without its graph, and the graph."""
    outer = pb.ModelProto(**{f.name: v for f, v in proto.ListFields() if f.name != "graph"})
    try:
        parts = outer.SerializeToString(), proto.graph.SerializeToString()
        if sum(map(len, parts)) < LARGEST_MESSAGE:
            return parts
    except EncodeError:
        pass
    raise PlanishError("the model is above 2 GB even without its initializers")


def _initializer_header(written: Written, name: str) -> bytes:
    """The serialized initializer, up to where its raw data starts."""
    length = written.large[name].nbytes
    tensor = written.without_data(name).SerializeToString() + wire.header(_RAW_DATA, length)
    return wire.header(_INITIALIZER, len(tensor) + length) + tensor


_LINE_END = re.compile(r"(?<!\\)\r\n?")  # a string keeps a carriage return that is escaped
_PARSE_ERROR = re.compile(r"line: (\d+) column: (\d+)\)\]\nError context: [^\n]*\n(.*)", re.DOTALL)


def parse_text(text: str, path: Path | None = None) -> pb.ModelProto:
    """Reads ONNX's textual syntax. `path` is for the place of an error."""
    if not text.strip():
        raise PlanishError("the file is empty")
    if "\0" in text:  # where the parser would stop
        raise PlanishError("this is not ONNX's text form: it holds a zero byte")
    text = _LINE_END.sub("\n", text)
    try:
        return parser.parse_model(text)
    except DecodeError as error:
        raise PlanishError("subgraphs or types are nested too deeply") from error
    except parser.ParseError as error:
        message = error.args[0].decode(errors="replace")
    _refuse_other_formats(text[:256].encode())
    if not (found := _PARSE_ERROR.search(message)):
        raise PlanishError(" ".join(message.split()))
    line, offset = int(found[1]), int(found[2]) - 1
    column = len(text.split("\n")[line - 1].encode()[:offset].decode(errors="ignore")) + 1
    cause = re.sub(r"Expected character (.) not found", r"expected '\1'", found[3]).rstrip(".")
    cause = " ".join((cause[:1].lower() + cause[1:]).split())
    raise PlanishError(cause, f"{path or '<text>'}:{line}:{column}")


def save_text(written: Written, path: Path) -> None:
    from planish.formats.onnx.text import print_model, report_losses

    report_losses(written.proto, str(path))
    with replacing(path) as stream:
        stream.write(print_model(written.whole()).encode())
