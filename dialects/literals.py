"""The attribute that holds a constant's data, and its bit-exact text form.

xDSL 0.75 reads `dense<0xFF800000>` as a large number and prints `[0.0, -0.0]` as a splat, so the
dialect reads and prints `dense<...>` itself.
"""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, DenseResourceAttr, TensorType
from xdsl.ir import Attribute, Block, BuiltinAttribute, Data, Operation
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from planish.dialects import blobs
from planish.dialects.dtypes import BOOL, BY_MLIR, BY_NAME, STRING, UNKNOWN, Array, DType
from planish.dialects.errors import InvalidOp, require
from planish.dialects.tensor import LARGEST_RANK, Tensor, tensor_from_type, type_of
from planish.dialects.weights import (
    CHUNK_BYTES,
    Chunk,
    Derived,
    InMemory,
    Stored,
    Unresolved,
    Weights,
    pack,
)
from planish.dialects.xdsl_internals import resume_from, trusted

LARGEST_SPLAT = 1 << 31
"""How many bytes one repeated element may stand for."""

_MOST_STRINGS = 1 << 20
_LONGEST_LIST = 100


@irdl_attr_definition
class WeightsAttr(Data[Weights], BuiltinAttribute):
    """`dense<...> : type`, or `#nn.weights<"key"> : type` for data in a weights file."""

    name = "nn.weights"

    @staticmethod
    def of(weights: Weights) -> "WeightsAttr":
        return trusted(WeightsAttr, data=weights)

    @property
    def type(self) -> Attribute:
        return type_of(Tensor(self.data.dtype, self.data.shape))

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Weights:
        with parser.in_angle_brackets():
            key = parser.parse_str_literal()
        return Unresolved(*parse_static_type(parser), key)

    def print_parameter(self, printer: Printer) -> None:
        with printer.in_angle_brackets():
            printer.print_string_literal(getattr(self.data, "key", "elided"))

    def print_builtin(self, printer: Printer) -> None:
        """xDSL's own printer comes here, also for its error messages: it never reads a file."""
        is_in_file = not self.data.is_small and _rests_on(self.data, Stored)
        if is_in_file or not has_data(self.data):
            printer.print_string(f"#{self.name}")
            self.print_parameter(printer)
        else:
            printer.print_string(f"dense<{spell_elements(self.data)}>")
        printer.print_string(" : ")
        printer.print_attribute(self.type)


class Splat(Derived):
    """One element, repeated. It takes no memory, also while it is compared or written."""

    def chunks(self) -> Iterator[Chunk]:
        step = CHUNK_BYTES * 8 // self.dtype.bits
        element = self.array().flat[:1]
        if CHUNK_BYTES * 8 % self.dtype.bits:
            yield from super().chunks()
            return
        for start in range(0, self.size, step):
            yield pack(np.repeat(element, min(step, self.size - start)), self.dtype)


def has_data(weights: Weights) -> bool:
    """Whether the data can be read: it rests on no reference to a missing weights file."""
    return not _rests_on(weights, Unresolved)


def _rests_on(weights: Weights, kind: type[Weights]) -> bool:
    if isinstance(weights, Derived):
        return any(_rests_on(source, kind) for source in weights.sources)
    return isinstance(weights, kind)


def weights_of(attribute: Attribute) -> Weights:
    """The data of an attribute that can hold it: ours, or xDSL's from its own parser."""
    if isinstance(attribute, WeightsAttr):
        return attribute.data
    if isinstance(attribute, DenseResourceAttr):
        return _of_resource(attribute)
    if not isinstance(attribute, DenseIntOrFPElementsAttr):
        raise InvalidOp("must be a dense tensor")
    dtype = tensor_from_type(attribute.type).dtype
    array = np.frombuffer(attribute.data.data, np.uint8 if dtype is BOOL else dtype.numpy)
    return InMemory((array != 0 if dtype is BOOL else array).reshape(attribute.get_shape()))


def _of_resource(attribute: DenseResourceAttr) -> Weights:
    if (weights := blobs.weights_of(attribute)) is not None:
        return weights
    if (blob := blobs.blob_of(attribute)) is None:
        raise InvalidOp("its data was left out of the text")
    type = tensor_from_type(attribute.type)
    return read_elements(blobs.unaligned("".join(blob)), type.dtype, type.static_shape or ())


def arith_weights(op: Operation | Block) -> Weights | None:
    """Returns the data of an `arith.constant`, which front ends write, if nn ops can take it."""
    # The op is told by its name, since `arith` is slow to import.
    if isinstance(op, Operation) and op.name == "arith.constant":
        value = op.properties.get("value")
        has_data = isinstance(value, DenseResourceAttr) and blobs.blob_of(value) is not None
        if value is not None and (has_data or isinstance(value, DenseIntOrFPElementsAttr)):
            type = op.results[0].type
            is_taken = isinstance(type, TensorType) and type.element_type in BY_MLIR
            return weights_of(value) if is_taken else None
    return None


def spell_elements(weights: Weights) -> str:
    """What stands between the angle brackets of `dense<...>`."""
    return spell_array(weights.array(), weights.dtype)


def spell_array(array: Array, dtype: DType) -> str:
    if not array.size:
        return ""
    if dtype is STRING:
        return _nested([quoted(item) for item in array.flat], array.shape)
    if is_splat(array):
        array = array.flat[:1].reshape(())
    # MLIR packs the hexadecimal form of booleans, which xDSL cannot read; a list suits both.
    if dtype is BOOL:
        return _nested(["true" if item else "false" for item in array.flat], array.shape)
    if dtype.is_integer and (array.size <= _LONGEST_LIST or dtype.bits < 8):
        return _nested([str(int(item)) for item in array.flat], array.shape)
    if dtype.is_float and array.size <= _LONGEST_LIST and np.isfinite(array).all():
        return _nested([_spell_float(item) for item in array.flat], array.shape)
    return f'"0x{array.tobytes().hex().upper()}"'


def is_splat(array: Array) -> bool:
    """Whether all elements have the same bits."""
    if array.size < 2 or not any(array.strides):
        return True
    if array.dtype == object:
        return False
    elements = np.ascontiguousarray(array).reshape(-1).view(f"V{array.itemsize}")
    return bool(elements[0] == elements[-1] and (elements == elements[0]).all())


def _spell_float(number: Any) -> str:
    short = f"{float(number):.6e}"
    with np.errstate(over="ignore"):
        if type(number)(float(short)) == number:
            return short
    return np.format_float_scientific(number, trim="0")


def quoted(data: bytes) -> str:
    """A string literal. Printable UTF-8 stays as it is, so that names are readable."""
    text = data.decode(errors="surrogateescape")
    if not text.isprintable() or '"' in text or "\\" in text:
        text = "".join(map(_escaped, text))
    return f'"{text}"'


def _escaped(character: str) -> str:
    if character == "\\":
        return "\\\\"
    if character.isprintable() and character != '"':
        return character
    return "".join(f"\\{byte:02X}" for byte in character.encode(errors="surrogateescape"))


def _nested(items: list[str], shape: tuple[int, ...]) -> str:
    for size in reversed(shape):
        items = [f"[{', '.join(items[i : i + size])}]" for i in range(0, len(items), size)]
    return items[0]


_STRING = r'"[^"\\]*+(?:\\.[^"\\]*+)*+"'
_BODY = re.compile(rf'<((?:[^">/]++|{_STRING}|//[^\n]*+)*+)>')
_TOKEN = re.compile(rf"{_STRING}|//[^\n]*|[\[\],]|\([^()]*+\)|[^\s\[\],]+")
_ESCAPE = re.compile(rb"\\([0-9A-Fa-f]{2}|.)")
_FLOAT = re.compile(r"-?\d+(\.\d*)?([eE][-+]?\d+)?")


def parse_dense(parser: AttrParser) -> WeightsAttr:
    """Reads `<...> : type`, which follows the keyword `dense`."""
    start, elements = parser.pos, skip_elements(parser)
    dtype, shape = parse_static_type(parser)
    with blaming(parser, start):
        return WeightsAttr.of(read_elements(elements, dtype, shape))


def skip_elements(parser: AttrParser) -> str:
    """Moves past `<...>` without making a token of each element, and returns what is inside."""
    if not (body := _BODY.match(parser.lexer.input.content, parser.pos)):
        parser.raise_error("expected '<', the elements and '>'")
    resume_from(parser, body.end())
    return body[1]


@contextmanager
def blaming(parser: AttrParser, position: int) -> Iterator[None]:
    try:
        yield
    except InvalidOp as error:
        parser.raise_error(str(error), position)


def parse_static_type(parser: AttrParser) -> tuple[DType, tuple[int, ...]]:
    parser.parse_punctuation(":", " before the type of a constant")
    start = parser.pos
    tensor = tensor_from_type(parser.parse_type())
    if tensor.static_shape is None or tensor.dtype is UNKNOWN:
        parser.raise_error("a constant needs a static shape and a known element type", start)
    if tensor.rank > LARGEST_RANK:
        parser.raise_error(f"rank {tensor.rank} is past the limit of {LARGEST_RANK}", start)
    return tensor.dtype, tensor.static_shape


def read_elements(body: str, dtype: DType, shape: tuple[int, ...]) -> Weights:
    """The inverse of `spell_elements`. It reads every form that MLIR prints."""
    body = body.strip()
    if body.startswith('"') and dtype is not STRING:
        array = _from_hexadecimal(body, dtype, shape)
    else:
        tokens = [token for token in _TOKEN.findall(body) if not token.startswith("//")]
        items = [token for token in tokens if token not in "[],"]
        if len(tokens) != 1 and (items or 0 not in shape):
            outline = "".join(token if token in "[]," else "x" for token in tokens)
            fits = len(items) == math.prod(shape) and outline == _outline(shape)
            require(fits, f"the elements do not have the shape {list(shape)}")
        array = np.empty(len(items), dtype.numpy)
        with np.errstate(over="ignore"):
            for index, item in enumerate(items):
                array[index] = _read_element(item, dtype)
    if array.size == math.prod(shape):
        return InMemory(array.reshape(shape))
    require(array.size == 1, f"{array.size} elements do not fill the shape {list(shape)}")
    splat = Splat(dtype, shape, lambda: np.broadcast_to(array.reshape(()), shape), ())
    most = _MOST_STRINGS if dtype is STRING else LARGEST_SPLAT // array.itemsize
    require(splat.size <= most, f"a splat of {dtype} is limited to {most} elements")
    return InMemory(splat.array()) if dtype is STRING or splat.is_small else splat


def _outline(shape: tuple[int, ...]) -> str:
    return _nested(["x"] * math.prod(shape), shape).replace(" ", "")


def _from_hexadecimal(body: str, dtype: DType, shape: tuple[int, ...]) -> Array:
    try:
        require(body.startswith('"0x'), 'a string of elements starts with "0x"')
        data = bytes.fromhex(body[3:-1])
        array = np.frombuffer(data, np.uint8 if dtype is BOOL else dtype.numpy)
    except ValueError:
        raise InvalidOp(
            f"the string is not a whole number of hexadecimal {dtype} elements"
        ) from None
    if dtype is BOOL and array.size == (math.prod(shape) + 7) // 8:
        array = np.unpackbits(array, count=math.prod(shape), bitorder="little")
    if dtype.bits < 8:  # MLIR may leave the sign in the unused bits
        array = (array.view(np.uint8) & ((1 << dtype.bits) - 1)).view(dtype.numpy)
    return array != 0 if dtype is BOOL else array


def _read_element(token: str, dtype: DType) -> Any:
    digits = token.removeprefix("-")
    if dtype is STRING and token.startswith('"'):
        return _ESCAPE.sub(_unescape, token[1:-1].encode())
    if dtype is BOOL and token in ("true", "false", "1", "0"):
        return token in ("true", "1")
    try:
        if dtype.is_float and token.startswith("0x") and int(token, 16) >> dtype.bits == 0:
            data = int(token, 16).to_bytes(dtype.numpy.itemsize, "little")
            return np.frombuffer(data, dtype.numpy)[0]
        if dtype.is_float and _FLOAT.fullmatch(token):
            return float(token)
        if dtype.kind == "c":
            part = BY_NAME[f"float{dtype.bits // 2}"]
            real, imaginary = (_read_element(p.strip(), part) for p in token[1:-1].split(","))
            return np.array([real, imaginary], part.numpy).view(dtype.numpy)[0]
        if dtype.is_integer:
            number = int(token, 16 if digits.startswith("0x") else 10)
            half = 1 << (dtype.bits - 1)
            if (0 if dtype.kind == "u" else -half) <= number < 2 * half:
                return number - 2 * half if dtype.kind == "i" and number >= half else number
    except (ValueError, TypeError):
        pass
    raise InvalidOp(f"{token[:40]} is not a value of type {dtype}")


def _unescape(escape: re.Match[bytes]) -> bytes:
    if len(code := escape[1]) == 2:
        return bytes.fromhex(code.decode())
    return {b"n": b"\n", b"t": b"\t"}.get(code, code)
