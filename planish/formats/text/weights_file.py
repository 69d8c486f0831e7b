"""A model as a pair of files: its text, and its large data in a safetensors file beside it."""

import hashlib
import re
from mmap import mmap
from pathlib import Path
from typing import BinaryIO

from xdsl.dialects.builtin import ModuleOp
from xdsl.utils.lexer import Input
from xdsl.utils.mlir_lexer import StringLiteral

from planish.dialects.literals import WeightsAttr, has_data
from planish.dialects.weights import InMemory, Unresolved
from planish.dialects.xdsl_internals import overwrite
from planish.formats.text import safetensors
from planish.formats.text.header import Header
from planish.formats.text.printer import Style, TextPrinter
from planish.formats.text.references import UNSAVED
from planish.support.data_files import choose_data_file
from planish.support.errors import PlanishError, nearest
from planish.support.files import replace_pair, replacing, reporting

SUFFIX = ".safetensors"
"""The suffix follows the text's whole name, since `model.safetensors` is often a checkpoint."""

_STRING = rb'"(?:[^"\\\n]|\\[\\"nt]|\\[0-9A-Fa-f]{2})*+"'
_WEIGHTS = re.compile(rb'nn\.format"?\s*+=\s*+\{[^{}]{0,999}?\bweights\s*+=\s*+(%s)' % _STRING)
_SEARCHED_BYTES = 1 << 22
"""How much is searched at each end: a module's attributes come first, or in generic form last."""


class WeightsFile:
    def __init__(self, folder: Path, described: Header) -> None:
        name = described.weights
        if Path(name).name != name or name == ".." or "\0" in name:
            raise PlanishError(f"the weights file '{name}' must be in the text's own folder")
        self.path = folder / name
        with reporting(self.path, "read"):
            if not self.path.is_file():
                raise PlanishError(
                    f"the weights file {self.path} is missing; keep it beside the text"
                )
            self.entries = safetensors.read(self.path)
            if described.sha256 and described.sha256.lower() != self._checksum():
                raise PlanishError(
                    f"the weights file {self.path} does not match this text: its checksum differs, "
                    "so it was changed or belongs to another model"
                )

    def _checksum(self) -> str:
        with self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def resolve(self, reference: WeightsAttr) -> None:
        """Gives a reference its data, in place: it may stand deep inside other attributes."""
        wanted = reference.data
        if not isinstance(wanted, Unresolved):
            return
        if (entry := self.entries.get(wanted.key)) is None:
            is_unsaved = wanted.key.startswith(UNSAVED)
            hint = (
                "; only -o saves new weights" if is_unsaved else nearest(wanted.key, self.entries)
            )
            raise PlanishError(f"the weights file {self.path} has no tensor '{wanted.key}'{hint}")
        if (found := entry.read_as(wanted.dtype, wanted.shape)) is None:
            held = WeightsAttr.of(entry).type
            raise PlanishError(f"'{wanted.key}' is a {held} in {self.path}, not a {reference.type}")
        if found.is_small:  # it is printed in full, perhaps after the file has been replaced
            found = InMemory(found.array().copy())
        overwrite(reference, data=found)


def save_text(module: ModuleOp, path: Path, style: Style | None = None) -> None:
    """Writes the text with the model's names, and a weights file if the text refers to one."""
    printer = TextPrinter(module, style or Style(), is_saving=True)
    tensors = printer.references.tensors
    if not any(map(has_data, tensors.values())):
        with replacing(path) as stream:
            stream.writelines(map(str.encode, printer.chunks(Header())))
        return
    digest = hashlib.sha256()

    def write_weights(stream: BinaryIO) -> None:
        for chunk in safetensors.chunks(tensors):
            digest.update(chunk)
            stream.write(chunk)

    def write_text(stream: BinaryIO, name: str) -> None:
        stream.writelines(map(str.encode, printer.chunks(Header(name, digest.hexdigest()))))

    replace_pair(path, choose_data_file(path, SUFFIX, weights_names), write_text, write_weights)


def weights_names(path: Path, data: mmap) -> list[bytes]:
    """Finds the weights file that a text names, without parsing the text."""
    if ".mlir" not in path.name.lower() and b"builtin.module" not in data[:1024]:
        return []
    tail = max(len(data) - _SEARCHED_BYTES, 0)
    if not (found := _WEIGHTS.search(data, 0, _SEARCHED_BYTES) or _WEIGHTS.search(data, tail)):
        return []
    quoted = found[1].decode()
    return [StringLiteral(0, len(quoted), Input(quoted, path.name)).bytes_contents]
