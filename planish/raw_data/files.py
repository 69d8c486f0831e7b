"""Tells texts, images and recordings from arrays, and finds them in folders."""

import os
import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from enum import StrEnum
from pathlib import Path
from typing import TypeAlias, TypeVar

import numpy as np

from planish.raw_data.options import ImageOptions
from planish.support.errors import PlanishError
from planish.support.files import reporting
from planish.support.option_names import option
from planish.support.options import Given
from planish.support.paths import file_id

_T = TypeVar("_T")


class Medium(StrEnum):
    TEXTS = "texts"
    IMAGES = "images"
    RECORDINGS = "recordings"


RawFiles: TypeAlias = dict[Medium, list[Path]]

_SUFFIXES = {
    Medium.TEXTS: "txt text",
    Medium.IMAGES: "jpg jpeg jpe jfif png bmp gif tif tiff webp avif heic heif jp2 ppm pgm pbm",
    Medium.RECORDINGS: "wav wave flac ogg oga opus mp3 aif aiff aifc au caf sph m4a aac wma",
}
MEDIA = {f".{suffix}": medium for medium, each in _SUFFIXES.items() for suffix in each.split()}
_ARRAYS = ".npy", ".npz", ".pb"
_TABLES = ".csv", ".json", ".jsonl", ".ndjson", ".parquet", ".xls", ".xlsx", ".docx", ".pdf"
_LABELS = re.compile("label|target|class", re.IGNORECASE)
_LEFT_BY_SYSTEMS = ".", "__MACOSX", "@eaDir"
_ENOUGH_TO_TELL = 256


def raw_files(given: Given) -> RawFiles:
    """Returns the files in the data by their medium, or nothing if it is arrays."""
    data = given.get("data")
    listed = data if isinstance(data, list | tuple) else [data]
    paths = [Path(item) for item in listed if isinstance(item, str | os.PathLike)]
    found = [_in_folder(path) if path.is_dir() else _as_file(path) for path in paths]
    files: RawFiles = {}
    for path, each in zip(paths, found, strict=True):
        if each:
            files.setdefault(each[0], []).extend(each[1])
        elif any(found):
            with reporting(path, "read"):
                path.stat()
            raise PlanishError("arrays cannot be given with texts, images or recordings", str(path))
    if Medium.IMAGES not in files and all(map(Path.exists, paths)):  # else its reader says so
        for name in given.keys() & vars(ImageOptions()):
            raise PlanishError(f"{option(name)} needs images as {option('data')}")
    return files


def _as_file(path: Path) -> tuple[Medium, list[Path]] | None:
    """A file of arrays may have any name, and so may a text."""
    if (suffix := path.suffix.lower()) in _ARRAYS or not path.is_file():
        return None
    if suffix in _TABLES:
        cause = f"{suffix} files are not read; save the texts in a .txt file, one a line"
        raise PlanishError(cause, str(path))
    with reporting(path, "read"), path.open("rb") as file:
        start = file.read(_ENOUGH_TO_TELL)
    if start.startswith((np.lib.format.MAGIC_PREFIX, b"PK\3\4")):
        return None
    medium = MEDIA.get(suffix, None if b"\0" in start else Medium.TEXTS)
    return (medium, [path]) if medium else None


def _in_folder(folder: Path) -> tuple[Medium, list[Path]] | None:
    """Takes the commonest medium, as recordings may have a cover. Texts beside those are labels."""
    found = defaultdict[Medium, list[Path]](list)
    for parent, name in _files_under(folder, set()):
        stem, dot, suffix = name.lower().rpartition(".")
        if dot + suffix in _ARRAYS and not _LABELS.search(stem):
            return None
        if medium := MEDIA.get(dot + suffix):
            found[medium].append(parent / name)
    ranked = sorted(found.items(), key=lambda each: (each[0] is Medium.TEXTS, -len(each[1])))
    return ranked[0] if ranked else None


def _files_under(folder: Path, seen: set[Hashable]) -> Iterator[tuple[Path, str]]:
    seen.add(file_id(folder))
    with reporting(folder, "read"), os.scandir(folder) as entries:
        shown = sorted(
            (e.is_dir(), e.name) for e in entries if not e.name.startswith(_LEFT_BY_SYSTEMS)
        )
    for is_folder, name in shown:
        if not is_folder:
            yield folder, name
        elif file_id(folder / name) not in seen:
            yield from _files_under(folder / name, seen)


def spread(items: Sequence[_T], most: int) -> list[_T]:
    """Takes at most `most` items, evenly from the first on."""
    count = min(len(items), most)
    return [items[index * len(items) // count] for index in range(count)]


def shuffled(items: Sequence[_T]) -> list[_T]:
    """A fixed order, of which each start is a fair sample. The first item stays first."""
    order = np.random.default_rng(0).permutation(np.arange(1, len(items)))
    return [*items[:1], *(items[index] for index in order)]
