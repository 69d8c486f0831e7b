"""Any protobuf message as a dictionary attribute, for the fields that are passed through."""

from collections.abc import Collection
from typing import Any

from google.protobuf.message import Message
from xdsl.dialects.builtin import ArrayAttr, BytesAttr, DictionaryAttr, StringAttr
from xdsl.ir import Attribute

from planish.dialects.attributes import string
from planish.dialects.errors import InvalidOp
from planish.dialects.fields import Float, Int, WideFloat
from planish.dialects.literals import WeightsAttr, weights_of
from planish.dialects.model import EXTRAS
from planish.formats.onnx.proto.bindings import pb
from planish.formats.onnx.proto.source import Source
from planish.formats.onnx.proto.tensors import read_tensor, write_tensor
from planish.support.errors import PlanishError


def extras(
    message: Message, handled: Collection[str], source: Source | None
) -> dict[str, Attribute]:
    """The attribute that holds the fields of `message` beyond `handled`, if there are any."""
    rest = to_attribute(message, source, handled)
    return {EXTRAS: rest} if rest is not _EMPTY else {}


_EMPTY = DictionaryAttr({})


def to_attribute(
    message: Message, source: Source | None, skip: Collection[str] = ()
) -> DictionaryAttr:
    entries: dict[str, Attribute] = {}
    for field, value in message.ListFields():
        if field.name not in skip:
            if field.is_repeated:
                entries[field.name] = ArrayAttr(scalar_attribute(item, source) for item in value)
            else:
                entries[field.name] = scalar_attribute(value, source)
    return DictionaryAttr(entries) if entries else _EMPTY


def scalar_attribute(value: Any, source: Source | None) -> Attribute:
    if isinstance(value, pb.TensorProto):
        data = WeightsAttr.of(read_tensor(value, source))
        metadata = pb.TensorProto(name=value.name or None, doc_string=value.doc_string or None)
        metadata.metadata_props.extend(value.metadata_props)
        rest = to_attribute(metadata, source).data
        return DictionaryAttr({**rest, "data": data}) if rest else data
    if isinstance(value, Message):
        return to_attribute(value, source)
    if isinstance(value, bytes):
        return string(value.decode()) if value.isascii() else BytesAttr(value)
    if isinstance(value, float):
        return WideFloat().encode(value) if value == value else Float().encode(value)
    return string(value) if isinstance(value, str) else Int().encode(value)


def restore(message: Message, stored: Attribute | None) -> None:
    """Fills `message` from an attribute that `to_attribute` made."""
    try:
        _restore(message, stored)
    except (AttributeError, KeyError, TypeError, ValueError, InvalidOp) as error:
        kind = message.DESCRIPTOR.name
        raise PlanishError(f"an attribute does not describe an ONNX {kind}: {error}") from error


def _restore(message: Message, stored: Any) -> None:
    if isinstance(message, pb.TensorProto) and not isinstance(stored, DictionaryAttr):
        stored = DictionaryAttr({"data": stored})
    for name, attribute in stored.data.items() if stored else ():
        if name == "data" and isinstance(message, pb.TensorProto):
            write_tensor(message, weights_of(attribute))
            continue
        if name.startswith("nn."):  # our own notes on the message
            continue
        field, target = message.DESCRIPTOR.fields_by_name[name], getattr(message, name)
        as_bytes = field.type == field.TYPE_BYTES
        if field.message_type and field.is_repeated:
            for item in attribute.data:
                _restore(target.add(), item)
        elif field.message_type:
            target.SetInParent()
            _restore(target, attribute)
        elif field.is_repeated:
            target.extend(_python_value(item, as_bytes) for item in attribute.data)
        else:
            setattr(message, name, _python_value(attribute, as_bytes))


def _python_value(attribute: Any, as_bytes: bool = False) -> Any:
    if isinstance(attribute, StringAttr):
        return attribute.data.encode() if as_bytes else attribute.data
    return attribute.data if isinstance(attribute, BytesAttr) else attribute.value.data
