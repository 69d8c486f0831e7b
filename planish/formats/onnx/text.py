"""Prints ONNX's textual syntax.

`onnx.printer` leaves out the data of packed and complex tensors and the defaults of functions, and
prints some names in a way that its own parser misreads.
"""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from planish.dialects.dtypes import STRING
from planish.dialects.weights import Weights
from planish.formats.onnx.proto.bindings import pb
from planish.formats.onnx.proto.node import read_attribute
from planish.formats.onnx.proto.schemas import element_name
from planish.formats.onnx.proto.tensors import read_sparse_tensor, read_tensor, typed_elements
from planish.support.errors import PlanishError

_LARGEST_SPARSE = 2**20
_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_ESCAPED = re.compile(r'["\\\r]')
_NUMBER = re.compile(r"(inf|infinity|nan)(_|$)", re.IGNORECASE)
_TYPE_WORDS = {"seq", "map", "optional", "sparse_tensor", "opaque"}
_TYPE_WORDS.update(map(element_name, pb.TensorProto.DataType.values()))
_MODEL_TEXT = ("producer_name", "producer_version", "domain", "doc_string")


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
    sizes = [
        str(d.dim_value) if d.HasField("dim_value") else _name(d.dim_param) if d.dim_param else "?"
        for d in tensor.shape.dim
    ]
    is_scalar = tensor.HasField("shape") and not sizes
    return element_name(tensor.elem_type) + ("" if is_scalar else f"[{','.join(sizes)}]")


def _info(info: pb.ValueInfoProto) -> str:
    return f"{_type(info.type)} {_name(info.name)}".lstrip()


def _numbers(array: Any) -> Iterable[str]:
    """The shortest text that gives the same bits, but for the payload of a NaN."""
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
        return _tensor(read_tensor(attribute.t, None), f"{name} " * (_name(name) == name))
    if kind == "type_proto":
        return _type(attribute.tp) or None
    spell: Any = {"int": str, "float": _float, "string": _quoted}.get(kind.removesuffix("s"))
    if spell is None:
        return None
    value = read_attribute(attribute, None)
    return f"[{', '.join(map(spell, value))}]" if kind.endswith("s") else str(spell(value))


def _float(value: float) -> str:
    return "".join(_numbers(np.array([value], np.float32)))
