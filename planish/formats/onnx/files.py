"""ONNX files. Weights go from file to file without being loaded."""

import mmap
from pathlib import Path
from typing import BinaryIO

from google.protobuf.message import DecodeError

from planish.formats.onnx import wire
from planish.formats.onnx.library import pb
from planish.formats.onnx.tensors import write_tensor
from planish.formats.onnx.writer import Written
from planish.support.errors import PlanishError
from planish.support.files import replacing, reporting

_GRAPH = pb.ModelProto.GRAPH_FIELD_NUMBER
_INITIALIZER = pb.GraphProto.INITIALIZER_FIELD_NUMBER
_RAW_DATA = pb.TensorProto.RAW_DATA_FIELD_NUMBER


def load_binary(path: Path) -> pb.ModelProto:
    """The model, with references into the file in place of its large tensors."""
    with reporting(path, "read"), path.open("rb") as file:
        if not file.peek(1):
            raise PlanishError("the file is empty")
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            try:
                light = wire.without_weights(data, 0, len(data), pb.ModelProto.DESCRIPTOR)
                return pb.ModelProto.FromString(light)
            except (wire.Malformed, DecodeError) as error:
                raise PlanishError(f"this is not a whole ONNX model: {error}") from error


def save_binary(written: Written, path: Path) -> None:
    with replacing(path) as stream:
        _stream_model(written, stream)


def _stream_model(written: Written, stream: BinaryIO) -> None:
    """Fields may come in any order, so the large initializers follow the rest of the graph."""
    heads = []
    for name, weights in written.large.items():
        write_tensor(tensor := pb.TensorProto(name=name), weights, with_data=False)
        head = tensor.SerializeToString() + wire.header(_RAW_DATA, weights.nbytes)
        heads.append(wire.header(_INITIALIZER, len(head) + weights.nbytes) + head)
    graph = written.proto.graph.SerializeToString()
    size = len(graph) + sum(map(len, heads)) + sum(w.nbytes for w in written.large.values())
    outer = pb.ModelProto()
    outer.CopyFrom(written.proto)
    outer.ClearField("graph")
    stream.write(outer.SerializeToString() + wire.header(_GRAPH, size) + graph)
    for head, weights in zip(heads, written.large.values(), strict=True):
        stream.write(head)
        stream.writelines(weights.chunks())


def parse_text(text: str) -> pb.ModelProto:
    """Reads ONNX's textual syntax."""
    from onnx import parser

    try:
        return parser.parse_model(text)
    except parser.ParseError as error:
        raise PlanishError(" ".join(str(error).split())) from error


def save_text(written: Written, path: Path) -> None:
    from onnx import printer

    with replacing(path) as stream:
        stream.write(printer.to_text(written.whole()).encode() + b"\n")
