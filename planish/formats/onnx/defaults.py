"""Attributes that are written although they have their default value, since readers need some.

A typed op stores no default. So the model remembers, for each op type, what its nodes spelled out.
"""

from collections.abc import Iterable, Mapping
from functools import cache

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, ModuleOp, StringAttr
from xdsl.ir import Attribute

from planish.formats.onnx.bindings import pb, schema
from planish.formats.onnx.functions import plain_domain
from planish.formats.onnx.node import Node

SPELLED = "nn.spelled_defaults"
"""On the module: for each op type, the attributes that the input gave at their default."""

_NEEDED = {"Resize": ("mode",), "Upsample": ("mode",)}
"""OpenCV does not load a node without these."""


@cache
def default_attributes(op_type: str, opset: int) -> dict[str, pb.AttributeProto]:
    definition = schema(op_type, opset)
    defaults = (
        {name: a.default_value for name, a in definition.attributes.items()} if definition else {}
    )
    return {name: default for name, default in defaults.items() if default.type}


def spelled_defaults(nodes: Iterable[pb.NodeProto], opset: int) -> dict[str, Attribute]:
    """What to keep on the module."""
    found: dict[str, set[str]] = {}
    for node in nodes:
        if node.attribute and not plain_domain(node.domain):
            defaults = default_attributes(node.op_type, opset)
            for attribute in node.attribute:
                if attribute.name in defaults and _is_same(attribute, defaults[attribute.name]):
                    found.setdefault(node.op_type, set()).add(attribute.name)
    listed = {key: ArrayAttr(map(StringAttr, sorted(found[key]))) for key in sorted(found)}
    return {SPELLED: DictionaryAttr(listed)} if listed else {}


def _is_same(a: pb.AttributeProto, b: pb.AttributeProto) -> bool:
    return (a.i, a.f, a.s, a.ints, a.strings) == (b.i, b.f, b.s, b.ints, b.strings)


def spell_defaults(roots: Iterable[Node], module: ModuleOp, opset: int) -> None:
    """Gives each node those that its type had in the input, and those that a reader needs."""
    wanted = _wanted(module)
    for node in (node for root in roots for node in root.tree() if not node.domain):
        for name in wanted.get(node.op_type, ()):
            if default := default_attributes(node.op_type, opset).get(name):
                node.attributes.setdefault(name, default)


def _wanted(module: ModuleOp) -> Mapping[str, tuple[str, ...]]:
    stored, wanted = module.attributes.get(SPELLED), dict[str, tuple[str, ...]](_NEEDED)
    for op_type, listed in stored.data.items() if isinstance(stored, DictionaryAttr) else ():
        names = listed.data if isinstance(listed, ArrayAttr) else ()
        own = (name.data for name in names if isinstance(name, StringAttr))
        wanted[op_type] = (*wanted.get(op_type, ()), *own)
    return wanted
