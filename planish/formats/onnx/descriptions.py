"""The doc strings, metadata and denotations of inner values and initializers, kept by name."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

from xdsl.dialects.builtin import ArrayAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute

from planish.formats.onnx import messages
from planish.formats.onnx.interface import copy_denotations, has_denotations
from planish.formats.onnx.proto.bindings import pb

DESCRIPTIONS = "nn.descriptions"

Documented: TypeAlias = pb.ValueInfoProto | pb.TensorProto


@dataclass
class Descriptions:
    by_name: dict[str, pb.ValueInfoProto] = field(default_factory=dict)

    @staticmethod
    def of(function: FuncOp) -> Descriptions:
        stored, found = function.attributes.get(DESCRIPTIONS), Descriptions()
        for entry in stored.data if isinstance(stored, ArrayAttr) else ():
            messages.restore(info := pb.ValueInfoProto(), entry)
            found.by_name[info.name] = info
        return found

    def as_attributes(self) -> dict[str, Attribute]:
        entries = [messages.to_attribute(info, None) for info in self.by_name.values()]
        return {DESCRIPTIONS: ArrayAttr(entries)} if entries else {}

    def rename(self, renamed: Mapping[str, str]) -> None:
        moved = {new: self.by_name.pop(old, None) for old, new in renamed.items()}
        for name, info in moved.items():
            self.by_name.pop(name, None)
            if info is not None:
                info.name, self.by_name[name] = name, info

    def collect(self, graph: pb.GraphProto) -> None:
        owners: list[Documented] = [*graph.value_info, *graph.initializer]
        for owner in owners:
            is_denoted = isinstance(owner, pb.ValueInfoProto) and has_denotations(owner.type)
            if owner.doc_string or owner.metadata_props or is_denoted:
                _copy_doc_and_metadata(owner, kept := pb.ValueInfoProto(name=owner.name))
                if isinstance(owner, pb.ValueInfoProto) and is_denoted:
                    kept.type.CopyFrom(owner.type)
                self.by_name[owner.name] = kept

    def add_to(self, owner: Documented) -> None:
        if (kept := self.by_name.get(owner.name)) is not None:
            _copy_doc_and_metadata(kept, owner)
            if isinstance(owner, pb.ValueInfoProto):
                copy_denotations(kept.type, owner.type)


def _copy_doc_and_metadata(source: Documented, target: Documented) -> None:
    if source.doc_string:
        target.doc_string = source.doc_string
    target.metadata_props.extend(source.metadata_props)
