"""Writes a model with its large initializers in a data file."""

import math
import re
from collections.abc import Mapping
from copy import deepcopy
from mmap import mmap
from pathlib import Path
from typing import BinaryIO

from planish.dialects.weights import Weights
from planish.formats.onnx.proto import wire
from planish.formats.onnx.writer import Written
from planish.support.data_files import choose_data_file
from planish.support.errors import PlanishError
from planish.support.files import replace_pair

_PAGE_SIZE = 4096
"""onnx.proto advises offsets that are multiples of this, so that runtimes can map the data."""
_ALIGNMENTS = (_PAGE_SIZE, 64, 16)
_MAX_PADDING = 0.02

_TEXT_LOCATION = re.compile(rb'"location"\s*:\s*"([^"]*)"')


def save_with_data_file(written: Written, path: Path, suffix: str) -> None:
    offsets = _offsets(written.large)

    def write_data(stream: BinaryIO) -> None:
        for name, offset in offsets.items():
            stream.write(bytes(offset - stream.tell()))
            stream.writelines(written.large[name].pieces())

    def write_model(stream: BinaryIO, location: str) -> None:
        proto = deepcopy(written.proto)
        for name, weights in written.large.items():
            tensor = written.without_data(name)
            tensor.data_location = tensor.EXTERNAL
            wire.set_location(tensor, location, offsets[name], weights.nbytes)
            proto.graph.initializer.append(tensor)
        stream.write(proto.SerializeToString())

    data = choose_data_file(path, suffix, _locations)
    if data.name != data.name.encode(errors="replace").decode():
        raise PlanishError("a model can only name a data file whose name is UTF-8", str(data))
    replace_pair(path, data, write_model, write_data)


def _offsets(tensors: Mapping[str, Weights]) -> dict[str, int]:
    """Each tensor gets the widest alignment that keeps the padding so far within its share.

    Tensors of whole pages come first, as they need no padding, and then the rest from the largest.
    """
    sizes = {name: weights.nbytes for name, weights in tensors.items()}
    order = sorted(sizes, key=lambda name: -sizes[name] if sizes[name] % _PAGE_SIZE else -math.inf)
    offsets, end, padding = {}, 0, 0
    for name in order:
        allowed = _MAX_PADDING * (end - padding + sizes[name]) - padding
        gaps = [-end % alignment for alignment in _ALIGNMENTS]
        gap = next((gap for gap in gaps if gap <= allowed), gaps[-1])
        offsets[name] = end + gap
        end, padding = end + gap + sizes[name], padding + gap
    return offsets


def _locations(path: Path, data: mmap) -> list[bytes]:
    if path.suffix.lower() == ".onnxtxt":
        return _TEXT_LOCATION.findall(data)
    return wire.external_locations(data)
