"""The models of a folder, and the other files that its result needs."""

import re
import shutil
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp

from planish.conversion import frontends
from planish.dialects import model, nn
from planish.dialects.inference import facts, walk
from planish.formats.footprint import stored_bytes
from planish.formats.model_folder import ModelFolder, side_folders
from planish.formats.onnx.proto.source import source_of
from planish.formats.onnx.proto.wire import THIS_FILE
from planish.quantization.layers import quantized_layer
from planish.support.files import reporting
from planish.support.paths import real_path

_DATA_FILE = re.compile(r".+\.onnx[._]data(_\d+)?", re.IGNORECASE)


@dataclass(frozen=True)
class ModelPart:
    """One model of a folder."""

    name: str
    path: Path
    is_quantized: bool
    inputs: frozenset[str]
    data_files: frozenset[Path]
    bytes: int

    @staticmethod
    def all_of(folder: ModelFolder) -> list["ModelPart"]:
        return [ModelPart.read(folder.name_of(path), path) for path in folder.models]

    @staticmethod
    def read(name: str, path: Path) -> "ModelPart":
        source = source_of(module := frontends.load(path))
        locations = source.data_files.keys() - {THIS_FILE} if source else set()
        return ModelPart(
            name,
            path,
            _is_quantized(module),
            frozenset(port.name for port in model.inputs(model.main_function(module))),
            frozenset(path.parent / location for location in locations),
            stored_bytes(module, path) or 0,
        )

    @property
    def data_suffix(self) -> str:
        """Optimum and transformers.js fetch a model's data from the hub by the file's name."""
        return ".data" if Path(f"{self.path}.data") in self.data_files else "_data"


def _is_quantized(module: ModuleOp) -> bool:
    """A part may be just a table, whose rows are dequantised once they are looked up."""
    sources = (op.x.owner for op in walk(module) if isinstance(op, nn.DequantizeLinear))
    has_table = any(isinstance(op, nn.Gather) and facts(op.operands[0]).weights for op in sources)
    return has_table or quantized_layer(module) is not None


@dataclass(frozen=True)
class OtherFiles:
    """What a result takes over unchanged, by name."""

    copied: list[str]
    bytes: int
    linked: list[str]
    """These stay links, so that a stranger's folder cannot draw a private file into a result."""

    @staticmethod
    def copy(folder: ModelFolder, parts: Collection[ModelPart], draft: Path) -> "OtherFiles":
        """Copies all but the float models, and the data files that no other model needs."""
        homes = {home for part in parts for home in side_folders(real_path(part.path))}
        homes.add(real_path(folder.root))
        copied, linked = dict[str, int](), []
        for path in _kept(folder, parts):
            name, real = folder.name_of(path), real_path(path)
            if path.is_dir():
                (draft / name).mkdir()
            elif _is_in_hub_cache(real) or any(map(real.is_relative_to, homes)):
                with reporting(path, "read"):
                    path.open("rb").close()  # a later error is the output's
                shutil.copy(path, draft / name)
                copied[name] = path.stat().st_size
            else:
                (draft / name).symlink_to(real)
                linked.append(name)
        return OtherFiles(list(copied), sum(copied.values()), linked)


def _is_in_hub_cache(file: Path) -> bool:
    return file.parent.name == "blobs" and file.parent.with_name("snapshots").is_dir()


def _kept(folder: ModelFolder, parts: Collection[ModelPart]) -> Iterator[Path]:
    needed = {path for part in parts if part.is_quantized for path in part.data_files}
    replaced = {p for part in parts if not part.is_quantized for p in (part.path, *part.data_files)}
    for path in folder.entries:
        is_stale = path in replaced or (_DATA_FILE.fullmatch(path.name) and path.is_file())
        if path in needed or not is_stale:
            yield path
