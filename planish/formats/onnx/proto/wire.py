"""Protobuf's wire format, as far as is needed to skip weights and to stream them out."""

import re
from collections.abc import Iterator
from itertools import islice
from mmap import mmap
from typing import Any, BinaryIO, TypeAlias

from planish.dialects.weights import SMALL_BYTES
from planish.formats.onnx.proto.bindings import pb

THIS_FILE = "\0"
"""The location of external data that is in the model's own file. No real path holds it."""

_MAX_DEPTH = 100  # protobuf's own limit
_LENGTH_DELIMITED = 2
_LONGEST_VARINT = 10
_FIXED_SIZES = {1: 8, 5: 4}
_RAW_FIELDS = ("raw_data", "float_data", "double_data")  # packed floats are laid out as raw data
_MAX_MODEL_FIELDS = 10_000  # a file of weights can look like an endless row of fields
_LOCATION_KEY = re.compile(rb"\x0a\x08location\x12")  # in `external_data`, up to the value


class Malformed(ValueError):
    pass


class FileBytes:
    """A file that is sliced like bytes. A mapping would bring in the weights around each slice."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file

    def __getitem__(self, part: slice) -> bytes:
        self._file.seek(part.start)
        return self._file.read(part.stop - part.start)


_Encoded: TypeAlias = FileBytes | mmap


def header(field_number: int, length: int) -> bytes:
    """The tag and the length that precede a string or a message of `length` bytes."""
    encoded = bytearray()
    for number in (field_number << 3 | _LENGTH_DELIMITED, length):
        while number > 0x7F:
            encoded.append(number & 0x7F | 0x80)
            number >>= 7
        encoded.append(number)
    return bytes(encoded)


def _varint(data: bytes, at: int, offset: int = 0) -> tuple[int, int]:
    """Returns a varint and where it ends. `data` starts at `offset` in the file."""
    number = 0
    for shift, byte in enumerate(data[at : at + _LONGEST_VARINT]):
        number |= (byte & 0x7F) << 7 * shift
        if byte < 0x80:
            return number, at + shift + 1
    raise Malformed(
        f"a number is cut short at byte {offset + min(at + _LONGEST_VARINT, len(data))}"
    )


def _fields(data: _Encoded, start: int, end: int) -> Iterator[tuple[int, int, int, int]]:
    """The number of each field, and where the field starts, its payload starts, and both end."""
    while start < end:
        head = data[start : min(start + 2 * _LONGEST_VARINT, end)]
        key, at = _varint(head, 0, start)
        if key & 7 == _LENGTH_DELIMITED:
            length, at = _varint(head, at, start)
        elif key & 7 == 0:
            length = _varint(head, at, start)[1] - at
        else:
            length = _FIXED_SIZES.get(key & 7, -1)
        if key >> 3 == 0 or length < 0:
            raise Malformed(f"byte {start} does not start a field")
        if (following := start + at + length) > end:
            raise Malformed(f"the field at byte {start} is cut short")
        yield key >> 3, start, start + at, following
        start = following


def without_weights(data: _Encoded, start: int, end: int, message: Any, depth: int = 0) -> bytes:
    """The encoded message, with the data of large tensors replaced by its place in the file."""
    if depth > _MAX_DEPTH:
        raise Malformed(f"messages are nested more than {_MAX_DEPTH} deep")
    large = [field for field in _fields(data, start, end) if field[3] - field[2] > SMALL_BYTES]
    pieces: list[bytes] = []
    for number, field_start, payload, field_end in large:
        field = message.fields_by_number.get(number)
        is_data = field and message.name == "TensorProto" and field.name in _RAW_FIELDS
        if is_data and len(large) == 1:
            set_location(tensor := pb.TensorProto(), THIS_FILE, payload, field_end - payload)
            replacement = tensor.SerializeToString()
        elif field and field.message_type:
            inner = without_weights(data, payload, field_end, field.message_type, depth + 1)
            replacement = header(number, len(inner)) + inner
        else:
            continue
        pieces += data[start:field_start], replacement
        start = field_end
    return b"".join([*pieces, data[start:end]])


def external_locations(data: mmap) -> list[bytes]:
    """The data files that a model names. It reads no weights, and little of what is no model."""
    if data[0] != pb.ModelProto.IR_VERSION_FIELD_NUMBER << 3:
        return []
    locations = []
    for number, _, start, end in islice(_fields(data, 0, len(data)), _MAX_MODEL_FIELDS):
        field = pb.ModelProto.DESCRIPTOR.fields_by_number.get(number)
        if field and field.name in ("graph", "functions"):
            encoded = without_weights(data, start, end, field.message_type)
            for key in _LOCATION_KEY.finditer(encoded):
                length, at = _varint(encoded, key.end())
                locations.append(encoded[at : at + length])
    return [location for location in locations if b"\0" not in location]


def set_location(tensor: pb.TensorProto, location: str, offset: int, length: int) -> None:
    """Adds the `external_data` entries that say where the tensor's data is."""
    for key, value in (("location", location), ("offset", offset), ("length", length)):
        tensor.external_data.add(key=key, value=str(value))
