"""`--strip-metadata`."""

from collections.abc import MutableMapping

from xdsl.dialects.builtin import ArrayAttr, BytesAttr, DictionaryAttr, ModuleOp, StringAttr
from xdsl.ir import Attribute

from planish.dialects import model, nn
from planish.dialects.inference import walk

_DOC, _METADATA = "doc_string", "metadata_props"


def strip_metadata(module: ModuleOp) -> None:
    """Drops every doc string, and all metadata but the model's own, which applications read."""
    extras = module.attributes.get(model.EXTRAS)
    for op in (module, *walk(module)):
        _strip_each(op.properties)
        attrs = dict(op.attrs) if isinstance(op, nn.Opaque) else {}
        _strip_each(op.attributes)
        if attrs:  # a vendor may call an attribute anything, so each of them stays
            _strip_each(attrs)
            op.attributes["attrs"] = DictionaryAttr(attrs)
        if op.attributes.get(model.EXTRAS) == DictionaryAttr({}):
            del op.attributes[model.EXTRAS]
    if isinstance(extras, DictionaryAttr) and _METADATA in extras.data:
        rest = _stripped(extras)
        assert isinstance(rest, DictionaryAttr)
        own = {_METADATA: extras.data[_METADATA]}
        module.attributes[model.EXTRAS] = DictionaryAttr({**rest.data, **own})


def _strip_each(attributes: MutableMapping[str, Attribute]) -> None:
    attributes.update({name: _stripped(attribute) for name, attribute in attributes.items()})


def _stripped(attribute: Attribute) -> Attribute:
    """The fields of ONNX's messages stand in dictionaries, under their own names."""
    if isinstance(attribute, ArrayAttr):
        return ArrayAttr(map(_stripped, attribute.data))
    if not isinstance(attribute, DictionaryAttr):
        return attribute
    return DictionaryAttr(
        {
            name: _stripped(value)
            for name, value in attribute.data.items()
            if name not in (_DOC, _METADATA)
            or not isinstance(value, StringAttr | BytesAttr | ArrayAttr)
        }
    )
