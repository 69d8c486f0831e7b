"""Finds the weights file that a text names, without parsing the text."""

import re
from mmap import mmap
from pathlib import Path

from xdsl.utils.lexer import Input
from xdsl.utils.mlir_lexer import StringLiteral

_STRING = rb'"(?:[^"\\\n]|\\[\\"nt]|\\[0-9A-Fa-f]{2})*+"'
_WEIGHTS = re.compile(rb'nn\.format"?\s*+=\s*+\{[^{}]{0,999}?\bweights\s*+=\s*+(%s)' % _STRING)
_SEARCHED_BYTES = 1 << 22
"""At each end: a module's attributes come first, and in the generic form last."""


def weights_names(path: Path, data: mmap) -> list[bytes]:
    if ".mlir" not in path.name.lower() and b"builtin.module" not in data[:1024]:
        return []
    tail = max(len(data) - _SEARCHED_BYTES, 0)
    if not (found := _WEIGHTS.search(data, 0, _SEARCHED_BYTES) or _WEIGHTS.search(data, tail)):
        return []
    quoted = found[1].decode()
    return [StringLiteral(0, len(quoted), Input(quoted, path.name)).bytes_contents]
