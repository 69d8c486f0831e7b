"""How each ONNX op maps to the dialect: `regular` is a table, the others hold the exceptions."""

from planish.formats.onnx.mappings import (  # noqa: F401 (each registers its mappings)
    control,
    elementwise,
    indexing,
    layers,
    layout,
    microsoft,
    regular,
    resize,
    sampling,
    sources,
)
from planish.formats.onnx.mappings.base import READERS, WRITERS
from planish.formats.onnx.mappings.plugins import reader_for, writer_for

__all__ = ["READERS", "WRITERS", "reader_for", "writer_for"]
