"""A model's folder, in the layout of Optimum or of the Hugging Face hub."""

import os
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from pathlib import Path

from planish.support.errors import PlanishError
from planish.support.files import TEMPORARY_PREFIX, reporting
from planish.support.paths import file_id

_BOOKKEEPING = (".git", ".cache", ".huggingface")
"""They record where the original came from, which does not hold for a result."""


@dataclass(frozen=True)
class ModelFolder:
    root: Path
    files: tuple[Path, ...]
    """Every file at any depth, sorted, as `root / name`. Links are followed, but not resolved."""

    @staticmethod
    def at(root: Path) -> "ModelFolder":
        folder = ModelFolder(root, tuple(_files_under(root, ())))
        if not folder.models:
            export = f"optimum-cli export onnx --model {root} NEW_FOLDER"
            cause = f"the folder holds no ONNX model; export one with `{export}`"
            raise PlanishError(cause, str(root))
        return folder

    @property
    def models(self) -> list[Path]:
        return [path for path in self.files if path.suffix.lower() == ".onnx"]

    def name_of(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()


def _files_under(folder: Path, above: tuple[Hashable, ...]) -> Iterator[Path]:
    if (own := file_id(folder)) in above:
        raise PlanishError("this link leads back to a folder that holds it", str(folder))
    with reporting(folder, "read"):
        entries = sorted(folder.iterdir())
    for path in entries:
        if path.name in _BOOKKEEPING or path.name.startswith(TEMPORARY_PREFIX):
            continue
        if path.is_dir():
            yield from _files_under(path, (*above, own))
        elif path.is_file():
            yield path
        elif path.is_symlink():
            raise PlanishError(f"this link leads to no file: {path.readlink()}", str(path))


def side_folders(model: Path) -> list[Path]:
    """The folders that may hold a model's tokenizer, preprocessor and settings, nearest first.

    The hub keeps a model in a folder `onnx`, and these files above that. A diffusers pipeline has
    `tokenizer_2` beside `text_encoder_2`.
    """
    own = Path(os.path.abspath(model)).parent  # noqa: PTH100 (a link into the cache must stay)
    if own.name.lower() == "onnx":
        return [own, own.parent]
    if own.name.startswith("text_encoder"):
        return [own, own.with_name(own.name.replace("text_encoder", "tokenizer"))]
    return [own]


def side_file(model: Path, name: str) -> Path | None:
    """Finds a file such as `tokenizer.json`, for a lone model or for one of a folder."""
    return next(filter(Path.is_file, (folder / name for folder in side_folders(model))), None)
