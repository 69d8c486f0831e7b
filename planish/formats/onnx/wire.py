"""Protobuf's wire format, as far as is needed to skip weights and to stream them out."""

import re
from collections.abc import Iterator
from itertools import islice
from mmap import mmap
from typing import Any

from planish.dialects.weights import SMALL_BYTES
from planish.formats.onnx.bindings import pb

THIS_FILE = "\0"
"""As the location of external data: the model's own file. No real path holds this character."""

_MAX_DEPTH = 100  # protobuf's own limit
_LENGTH_DELIMITED = 2
_FIXED_SIZES = {1: 8, 5: 4}
_RAW_FIELDS = ("raw_data", "float_data", "double_data")  # packed floats are laid out as raw data
_MAX_MODEL_FIELDS = 10_000  # a file of weights can look like an endless row of fields
_LOCATION_KEY = re.compile(rb"\x0a\x08location\x12")  # in `external_data`, up to the value


class Malformed(ValueError):
    pass


def header(field_number: int, length: int) -> bytes:
    """The tag and the length that precede a string or a message of `length` bytes."""
    encoded = bytearray()
    for number in (field_number << 3 | _LENGTH_DELIMITED, length):
        while number > 0x7F:
            encoded.append(number & 0x7F | 0x80)
            number >>= 7
        encoded.append(number)
    return bytes(encoded)


def _varint(data: mmap | bytes, at: int, end: int) -> tuple[int, int]:
    number = 0
    for shift in range(0, 70, 7):
        if at >= end:
            break
        byte, at = data[at], at + 1
        number |= (byte & 0x7F) << shift
        if byte < 0x80:
            return number, at
    raise Malformed(f"a number is cut short at byte {at}")


def _fields(data: mmap, at: int, end: int) -> Iterator[tuple[int, int, int, int]]:
    """The number of each field, and where the field starts, its payload starts, and both end."""
    while at < end:
        start = at
        key, at = _varint(data, at, end)
        if key & 7 == _LENGTH_DELIMITED:
            length, at = _varint(data, at, end)
        elif key & 7 == 0:
            length = _varint(data, at, end)[1] - at
        else:
            length = _FIXED_SIZES.get(key & 7, -1)
        if key >> 3 == 0 or length < 0:
            raise Malformed(f"byte {start} does not start a field")
        if at + length > end:
            raise Malformed(f"the field at byte {start} is cut short")
        yield key >> 3, start, at, at + length
        at += length


def without_weights(data: mmap, start: int, end: int, message: Any, depth: int = 0) -> bytes:
    """The encoded message, with the data of large tensors replaced by its place in the file."""
    if depth > _MAX_DEPTH:
        raise Malformed(f"messages are nested more than {_MAX_DEPTH} deep")
    large = [field for field in _fields(data, start, end) if field[3] - field[2] > SMALL_BYTES]
    pieces: list[bytes] = []
    for number, field_start, payload, field_end in large:
        field = message.fields_by_number.get(number)
        if (
            field
            and message.name == "TensorProto"
            and field.name in _RAW_FIELDS
            and len(large) == 1
        ):
            replacement = _external_data_entry(payload, field_end - payload)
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
                length, at = _varint(encoded, key.end(), len(encoded))
                locations.append(encoded[at : at + length])
    return [location for location in locations if b"\0" not in location]


def _external_data_entry(offset: int, length: int) -> bytes:
    tensor = pb.TensorProto()
    for key, value in (("location", THIS_FILE), ("offset", offset), ("length", length)):
        tensor.external_data.add(key=key, value=str(value))
    return tensor.SerializeToString()
