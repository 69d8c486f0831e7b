"""A model's folder, in the layout of Optimum or of the Hugging Face hub."""

import os
import shlex
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from pathlib import Path

from planish.support.errors import PlanishError, first_few
from planish.support.files import TEMPORARY_PREFIX, reporting
from planish.support.paths import file_id


@dataclass(frozen=True)
class ModelFolder:
    root: Path
    entries: tuple[Path, ...]
    """Every file and folder at any depth, as `root / name`. Links are followed, not resolved."""

    @staticmethod
    def at(root: Path) -> "ModelFolder":
        folder = ModelFolder(root, tuple(_entries(root, ())))
        if not folder.models:
            export = f"optimum-cli export onnx --model {shlex.quote(str(root))} --task TASK NEW/"
            cause = f"the folder holds no ONNX model; export one, as with: {export}"
            raise PlanishError(cause, str(root))
        return folder

    @property
    def files(self) -> list[Path]:
        return [path for path in self.entries if path.is_file()]

    @property
    def models(self) -> list[Path]:
        """A hidden file is none: macOS puts `._model.onnx` into archives."""
        return [p for p in self.files if p.suffix.lower() == ".onnx" and p.name[0] != "."]

    def name_of(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()


def _entries(folder: Path, above: tuple[Hashable, ...]) -> Iterator[Path]:
    if (own := file_id(folder)) in above:
        raise PlanishError("this link leads back to a folder that holds it", str(folder))
    with reporting(folder, "read"):
        entries = sorted(folder.iterdir())
    for path in entries:
        # Git and the hub's client record where the original came from, which no result shares.
        is_record = path.name == ".git" or (path.name[0] == "." and path.is_dir())
        if is_record or path.name.startswith(TEMPORARY_PREFIX):
            continue
        if path.is_dir():
            yield from (path, *_entries(path, (*above, own)))
        elif path.is_file():
            yield path
        elif path.is_symlink():
            raise PlanishError(f"this link leads to no file: {path.readlink()}", str(path))


def refuse_folder(path: Path) -> None:
    """Says what to do with a folder, where one model is needed."""
    if os.path.isdir(path):  # noqa: PTH112 (it raises on a name that is too long)
        folder = ModelFolder.at(path)
        listed = first_few(map(folder.name_of, folder.models), 4)
        cause = f"this is a folder, so name one of its models: {listed}"
        commands = "the commands optimize, quantize, compare and inspect take a whole folder"
        raise PlanishError(f"{cause}\n  only {commands}", str(path))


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
