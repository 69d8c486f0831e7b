"""`--strip-metadata`."""

import re
from collections.abc import MutableMapping

from xdsl.dialects.builtin import (
    ArrayAttr,
    BytesAttr,
    DictionaryAttr,
    FileLineColLoc,
    ModuleOp,
    StringAttr,
)
from xdsl.ir import Attribute, Operation, ParametrizedAttribute

from planish.dialects import model, names, nn
from planish.dialects.inference import walk

_DOC, _METADATA = "doc_string", "metadata_props"
_SOURCE_PATH = re.compile(r"[/\\][^/\\]*\.(?:py|ipynb)\b")
"""Some exporters write a source path into a name or an attribute, where no location is allowed."""


def strip_metadata(module: ModuleOp) -> None:
    """Drops doc strings, source locations, and all metadata but the model's own.

    The model's own metadata stays, since applications read it.
    """
    extras = module.attributes.get(model.EXTRAS)
    for op in (module, *walk(module)):
        _strip_sources(op)
        _strip_each(op.properties)
        attrs = dict(op.attrs) if isinstance(op, nn.Opaque) else {}
        _strip_each(op.attributes)
        if attrs:  # a vendor may call an attribute anything, so each of them stays
            op.attributes["attrs"] = DictionaryAttr({k: _stripped(v) for k, v in attrs.items()})
        if op.attributes.get(model.EXTRAS) == DictionaryAttr({}):
            del op.attributes[model.EXTRAS]
    if isinstance(extras, DictionaryAttr) and _METADATA in extras.data:
        rest = _stripped(extras)
        assert isinstance(rest, DictionaryAttr)
        own = {_METADATA: extras.data[_METADATA]}
        module.attributes[model.EXTRAS] = DictionaryAttr({**rest.data, **own})


def _strip_sources(op: Operation) -> None:
    """The op and its arguments keep their names, which share the location with the source."""
    own = names.op_name(op), *map(names.value_name, op.results)
    op.location = names.location(list(map(_unless_path, own)))
    for argument in (arg for region in op.regions for b in region.blocks for arg in b.args):
        argument.location = names.location([_unless_path(names.value_name(argument))])


def _unless_path(name: str) -> str:
    return "" if _SOURCE_PATH.search(name) else name


def _is_source_note(name: str, value: Attribute) -> bool:
    """Whether an attribute of another dialect, which only rides along, names a source file."""
    return "." in name and not name.startswith("nn.") and _names_a_source(value)


def _names_a_source(attribute: Attribute) -> bool:
    match attribute:
        case FileLineColLoc():
            return True
        case StringAttr():
            return bool(_SOURCE_PATH.search(attribute.data))
        case ArrayAttr():
            return any(map(_names_a_source, attribute.data))
        case DictionaryAttr():
            return any(map(_names_a_source, attribute.data.values()))
        case ParametrizedAttribute():
            return any(map(_names_a_source, attribute.parameters))
    return False


def _strip_each(attributes: MutableMapping[str, Attribute]) -> None:
    for name in [name for name, value in attributes.items() if _is_source_note(name, value)]:
        del attributes[name]
    attributes.update({name: _stripped(attribute) for name, attribute in attributes.items()})


def _stripped(attribute: Attribute) -> Attribute:
    """Drops doc strings and metadata, which stand in dictionaries under ONNX's field names."""
    if isinstance(attribute, ArrayAttr):
        return ArrayAttr(map(_stripped, attribute.data))
    if not isinstance(attribute, DictionaryAttr):
        return attribute
    return DictionaryAttr(
        {
            name: _stripped(value)
            for name, value in attribute.data.items()
            if not _is_source_note(name, value)
            if name not in (_DOC, _METADATA)
            or not isinstance(value, StringAttr | BytesAttr | ArrayAttr)
        }
    )
