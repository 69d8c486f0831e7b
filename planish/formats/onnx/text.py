"""Prints ONNX's textual syntax.

`onnx.printer` 1.24 cannot do it. It prints `...` for complex data and for 2, 4 and 6 bits. It drops
sparse initializers, and a function's defaults, types and doc string. Its own parser misreads some
of its names: a subgraph's that needs quotes, and that of an untyped value called `float` or `seq`.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from planish.dialects.dtypes import STRING
from planish.dialects.weights import Weights
from planish.formats.onnx.proto.bindings import pb
from planish.formats.onnx.proto.node import read_attribute
from planish.formats.onnx.proto.schemas import element_name
from planish.formats.onnx.proto.tensors import read_sparse_tensor, read_tensor, typed_elements
from planish.support.diagnostics import warn
from planish.support.errors import PlanishError

_LARGEST_SPARSE = 2**20
_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_ESCAPED = re.compile(r'["\\\r]')
_NUMBER = re.compile(r"(inf|infinity|nan)(_|$)", re.IGNORECASE)
_TYPE_WORDS = {"seq", "map", "optional", "sparse_tensor", "opaque"}
_TYPE_WORDS.update(map(element_name, pb.TensorProto.DataType.values()))
_MODEL_TEXT = ("producer_name", "producer_version", "domain", "doc_string")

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
            raise _cannot(what)
    if lost := [what for name, what in _DESCRIPTIONS.items() if name in fields]:
        warn(f"ONNX's text form leaves out the graph's {' and '.join(lost)}", place)


def _set_fields(message: Any) -> Iterator[tuple[str, str]]:
    """Yields the kind of message and the name of each field that is set, at any depth."""
    for field, value in message.ListFields():
        if value != "":
            yield message.DESCRIPTOR.name, field.name
        if field.message_type is not None:
            for inner in value if field.is_repeated else [value]:
                yield from _set_fields(inner)


def print_model(model: pb.ModelProto) -> str:
    header = [f"ir_version: {model.ir_version}", _imports(model)]
    header += _text_fields(model, _MODEL_TEXT)
    if model.HasField("model_version"):
        header.append(f"model_version: {model.model_version}")
    if model.metadata_props:
        pairs = (f"{_quoted(p.key)}: {_quoted(p.value)}" for p in model.metadata_props)
        header.append(f"metadata_props: [{', '.join(pairs)}]")
    parts = [_angled(header, ""), _graph(model.graph, _name(model.graph.name), "")]
    return "\n".join([*parts, *map(_function, model.functions)]) + "\n"


def _cannot(what: str) -> PlanishError:
    return PlanishError(f"ONNX's text form cannot hold {what}; write .onnx instead")


def _quoted(text: str | bytes) -> str:
    try:
        text = text.decode() if isinstance(text, bytes) else text
    except UnicodeDecodeError:
        raise _cannot("a string that is not UTF-8") from None
    if "\0" in text:
        raise _cannot("a string with a zero byte")
    return '"' + _ESCAPED.sub(r"\\\g<0>", text) + '"'


def _name(name: str) -> str:
    is_bare = _IDENTIFIER.fullmatch(name) and name not in _TYPE_WORDS and not _NUMBER.match(name)
    return name if is_bare else _quoted(name)


def _names(names: Iterable[str]) -> str:
    return ", ".join(map(_name, names))


def _angled(entries: Sequence[str], indent: str) -> str:
    lines = ",\n".join(f"{indent}  {entry}" for entry in entries)
    return f"{indent}<\n{lines}\n{indent}>"


def _imports(owner: pb.ModelProto | pb.FunctionProto) -> str:
    pairs = (f"{_quoted(entry.domain)}: {entry.version}" for entry in owner.opset_import)
    return f"opset_import: [{', '.join(pairs)}]"


def _text_fields(owner: Any, fields: Sequence[str]) -> list[str]:
    return [f"{name}: {_quoted(getattr(owner, name))}" for name in fields if owner.HasField(name)]


def _type(type: pb.TypeProto) -> str:
    match type.WhichOneof("value"):
        case "tensor_type":
            return _tensor_type(type.tensor_type)
        case "sparse_tensor_type":
            return f"sparse_tensor({_tensor_type(type.sparse_tensor_type)})"
        case "sequence_type":
            return f"seq({_type(type.sequence_type.elem_type)})"
        case "optional_type":
            return f"optional({_type(type.optional_type.elem_type)})"
        case "map_type":
            return f"map({element_name(type.map_type.key_type)}, {_type(type.map_type.value_type)})"
        case "opaque_type":
            return f"opaque({_quoted(type.opaque_type.domain)}, {_quoted(type.opaque_type.name)})"
    return ""


def _tensor_type(tensor: pb.TypeProto.Tensor | pb.TypeProto.SparseTensor) -> str:
    sizes = list(map(_size, tensor.shape.dim))
    is_scalar = tensor.HasField("shape") and not sizes
    return element_name(tensor.elem_type) + ("" if is_scalar else f"[{','.join(sizes)}]")


def _size(dim: pb.TensorShapeProto.Dimension) -> str:
    if dim.HasField("dim_value"):
        return str(dim.dim_value)
    return _name(dim.dim_param) if dim.dim_param else "?"


def _info(info: pb.ValueInfoProto) -> str:
    return f"{_type(info.type)} {_name(info.name)}".lstrip()


def _numbers(array: Any) -> Iterable[str]:
    """Returns for each number the shortest text with the same bits, but for a NaN's payload."""
    if array.dtype.kind != "f":
        return map(str, array.tolist())
    return ("-nan" if x != x and np.signbit(x) else str(x) for x in array)


def _tensor(weights: Weights, name: str = "") -> str:
    if weights.dtype is STRING:
        elements: Iterable[str] = map(_quoted, weights.array().ravel())
    else:
        elements = _numbers(typed_elements(weights))
    shape = f"[{','.join(map(str, weights.shape))}]" if weights.shape else ""
    return f"{element_name(weights.dtype.onnx)}{shape} {name}{{{', '.join(elements)}}}"


def _dense(tensor: pb.SparseTensorProto) -> Weights:
    weights = read_sparse_tensor(tensor, None)
    if weights.size > _LARGEST_SPARSE:
        raise _cannot(f"the large sparse tensor '{tensor.values.name}'")
    return weights


def _graph(graph: pb.GraphProto, name: str, indent: str) -> str:
    constants = [(t.name, read_tensor(t, None)) for t in graph.initializer]
    constants += [(t.values.name, _dense(t)) for t in graph.sparse_initializer]
    values = [_tensor(weights, f"{_name(name)} = ") for name, weights in constants]
    ports = (", ".join(map(_info, infos)) for infos in (graph.input, graph.output))
    head = "{} ({}) => ({})".format(name, *ports)
    return _body(head, [*values, *map(_info, graph.value_info)], graph.node, indent)


def _body(head: str, values: list[str], nodes: Iterable[pb.NodeProto], indent: str) -> str:
    lines = [head, *([_angled(values, indent)] if values else ()), f"{indent}{{"]
    lines += (f"{indent}  {_node(node, indent + '  ')}" for node in nodes)
    return "\n".join([*lines, f"{indent}}}"])


def _function(function: pb.FunctionProto) -> str:
    header = [*_text_fields(function, ("domain", "overload", "doc_string")), _imports(function)]
    defaults = (_attribute(attribute, "") for attribute in function.attribute_proto)
    attributes = ", ".join([*map(_name, function.attribute), *defaults])
    head = _name(function.name) + (attributes and f" <{attributes}>")
    head += f" ({_names(function.input)}) => ({_names(function.output)})"
    values = list(map(_info, function.value_info))
    return f"{_angled(header, '')}\n{_body(head, values, function.node, '')}"


def _node(node: pb.NodeProto, indent: str) -> str:
    label = f"[{_name(node.name)}] " if node.name else ""
    op = ".".join(map(_name, [*(node.domain.split(".") if node.domain else ()), node.op_type]))
    op += f":{_name(node.overload)}" if node.overload else ""
    is_constant = node.op_type == "Constant" and not node.domain
    attributes = ", ".join(_attribute(a, indent, is_constant) for a in node.attribute)
    call = f"{op} ({_names(node.input)})" + (attributes and f" <{attributes}>")
    return f"{label}{_names(node.output)} = {call}"


def _attribute(attribute: pb.AttributeProto, indent: str, is_constant: bool = False) -> str:
    name, kind = _name(attribute.name), pb.AttributeProto.AttributeType.Name(attribute.type).lower()
    if attribute.ref_attr_name:
        return f"{name}{f': {kind}' if attribute.type else ''} = @{_name(attribute.ref_attr_name)}"
    if kind == "sparse_tensor" and is_constant:
        return f"value: tensor = {_tensor(_dense(attribute.sparse_tensor))}"
    if (value := _value(attribute, kind, indent)) is None:
        raise _cannot(f"the attribute '{attribute.name}' of type {kind}")
    return f"{name}: {kind} = {value}"


def _value(attribute: pb.AttributeProto, kind: str, indent: str) -> str | None:
    if kind == "graph":  # whose name cannot be quoted here
        name = re.sub(r"\W", "_", attribute.g.name, flags=re.ASCII)
        return _graph(attribute.g, name if _name(name) == name else f"_{name}", indent)
    if kind == "tensor":
        name = attribute.t.name
        return _tensor(read_tensor(attribute.t, None), f"{name} " if _name(name) == name else "")
    if kind == "type_proto":
        return _type(attribute.tp) or None
    spell: Any = {"int": str, "float": _float, "string": _quoted}.get(kind.removesuffix("s"))
    if spell is None:
        return None
    value = read_attribute(attribute, None)
    return f"[{', '.join(map(spell, value))}]" if kind.endswith("s") else str(spell(value))


def _float(value: float) -> str:
    return "".join(_numbers(np.array([value], np.float32)))
