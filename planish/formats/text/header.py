"""`nn.format`: the attribute that marks a module as a whole model, whose weights are kept apart."""

import re
from dataclasses import dataclass

from xdsl.dialects.builtin import DictionaryAttr, IntegerAttr, ModuleOp, StringAttr
from xdsl.ir import Attribute

from planish.dialects import names
from planish.dialects.fields import int_attribute
from planish.support.errors import PlanishError

FORMAT = "nn.format"
VERSION = 1

_SPELLED_VERSION = re.compile(r"nn\.format\s*+=\s*+\{[^{}]{0,999}?\bversion\s*+=\s*+(\d{1,18})")


@dataclass(frozen=True)
class Header:
    weights: str = ""
    """The name of the weights file, if there is one."""
    sha256: str = ""

    @property
    def attribute(self) -> DictionaryAttr:
        texts = {key: StringAttr(text) for key, text in vars(self).items() if text}
        entries: dict[str, Attribute] = {"version": int_attribute(VERSION), **texts}
        return DictionaryAttr(entries)


def mark_as_model(module: ModuleOp) -> ModuleOp:
    module.attributes[FORMAT] = Header().attribute
    return module


def read(module: ModuleOp) -> Header | None:
    """Returns the module's header, or None if the module is not a whole model."""
    if (stored := module.attributes.get(FORMAT)) is None:
        return None
    entries = dict(stored.data) if isinstance(stored, DictionaryAttr) else {}
    version = entries.pop("version", None)
    if isinstance(version, IntegerAttr):
        _refuse_newer(version.value.data)
    texts = {key: text.data for key, text in entries.items() if isinstance(text, StringAttr)}
    is_known = texts.keys() == entries.keys() <= vars(Header()).keys()
    if not (is_known and isinstance(version, IntegerAttr) and version.value.data > 0):
        wanted = f'{{version = {VERSION}, weights = "file", sha256 = "checksum"}}'
        raise PlanishError(f"{FORMAT} must have the form {wanted}", names.place(module))
    return Header(**texts)


def refuse_newer_text(text: str) -> None:
    """Raises if text that does not parse has a newer format version, which may be the reason."""
    if spelled := _SPELLED_VERSION.search(text):
        _refuse_newer(int(spelled[1]))


def _refuse_newer(version: int) -> None:
    if version > VERSION:
        raise PlanishError(
            f"the text has format version {version}, but this Planish reads up to version "
            f"{VERSION}; upgrade Planish"
        )
