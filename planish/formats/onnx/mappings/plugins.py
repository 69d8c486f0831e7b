"""The ops of plugins, in their own domains."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from planish.dialects import plugins
from planish.dialects.op import NnOp
from planish.dialects.ops.plugin import PluginOp
from planish.formats.onnx.mappings.base import READERS, WRITERS, Reader, Writer
from planish.formats.onnx.mappings.microsoft import VendorRow
from planish.formats.onnx.proto.node import Node


@dataclass(frozen=True)
class _PluginRow(VendorRow):
    def write(self, op: NnOp, opset: int, **attributes: Any) -> Node:
        """No schema tells a runtime the defaults, so those are written too."""
        fields = {name: value for name in op.fields if (value := getattr(op, name)) != ()}
        node = Node(self.op_type, *op.inputs)
        node.attributes = {name: value for name, value in fields.items() if value is not None}
        node.domain = self.domain
        return node


@cache
def _row(kind: type[PluginOp]) -> _PluginRow:
    domain, _, op_type = str(kind.onnx_name).rpartition(".")
    return _PluginRow(op_type, kind, domain=domain)


def reader_for(domain: str, op_type: str) -> Reader | None:
    if (known := READERS.get((domain, op_type))) is not None or not domain:
        return known
    plugins.universes()  # an installed one defines its ops when it is first loaded
    kind = PluginOp.by_onnx_name.get((domain, op_type))
    return None if kind is None else _row(kind).read


def writer_for(kind: type) -> Writer | None:
    is_spelled = issubclass(kind, PluginOp) and kind.onnx_name is not None
    return _row(kind).write if is_spelled else WRITERS.get(kind)
