"""The file that a model came from, and the data files that it may refer to."""

import os
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath

from xdsl.dialects.builtin import ModuleOp

from planish.dialects.xdsl_internals import Attachment
from planish.formats.onnx.proto.wire import THIS_FILE
from planish.support.errors import PlanishError
from planish.support.overwrites import register_input
from planish.support.paths import real_path


@dataclass
class Source:
    path: Path
    data_files: dict[str, tuple[Path, int]] = field(default_factory=dict)
    """The real path and the size of each location that has been used."""

    def find(self, location: str, tensor: str) -> tuple[Path, int]:
        if location not in self.data_files:
            own = location == THIS_FILE
            path = real_path(self.path) if own else self._inside_folder(location, tensor)
            if not os.path.isfile(path):  # noqa: PTH113 (it raises on no name at all)
                cause = f"there is no file {self.path.parent / location}"
                raise PlanishError(f"the data of tensor '{tensor}' is missing: {cause}")
            register_input(path, f"it holds the data of {self.path}")
            self.data_files[location] = path, path.stat().st_size
        return self.data_files[location]

    def _inside_folder(self, location: str, tensor: str) -> Path:
        """In a Hugging Face cache, the model and its data are links into one other folder."""
        if not location or "\0" in location:
            raise PlanishError(f"tensor '{tensor}' has external data, but names no file")
        parsed = PureWindowsPath(location)  # which knows the separators and roots of all systems
        if not parsed.anchor and ".." not in parsed.parts:
            path = real_path(self.path.parent / location)
            folders = real_path(self.path.parent), real_path(self.path).parent
            if any(map(path.is_relative_to, folders)):
                return path
        cause = f"lies outside the model's folder: {location}"
        raise PlanishError(f"the data of tensor '{tensor}' {cause}")


_SOURCE = Attachment[Source | None]("onnx_source")


def set_source(module: ModuleOp, source: Source | None) -> None:
    _SOURCE.set(module, source)


def source_of(module: ModuleOp) -> Source | None:
    return _SOURCE.get(module)
