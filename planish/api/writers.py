"""Chooses how a result is written, and refuses the options that do not suit its format."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from shutil import rmtree
from typing import TypeAlias, cast

from xdsl.dialects.builtin import ModuleOp

from planish.api.options import DATA_SUFFIX, OutputOptions
from planish.formats import models
from planish.support.errors import PlanishError
from planish.support.files import TEMPORARY_PREFIX, Draft, drafting, reporting, written_sizes
from planish.support.option_names import option
from planish.support.options import Given, filled
from planish.support.paths import is_special
from planish.transforms import registry
from planish.transforms.rewrite.options import Options
from planish.transforms.rewrite.target import target_kind

Writer: TypeAlias = Callable[[ModuleOp, Path], None]

_ONLY_FOR_ONNX = ("opset", "save_as_external_data", "check", "best_effort", "value_info")


def file_writer(given: Given, path: Path) -> Writer:
    output, name = filled(OutputOptions, given), filled(Options, given).target
    kind, target = target_kind(name), option("target", name)
    is_default = output.weights == "inline" and not kind.writes_onnx
    if output.weights and not (kind.takes_parameters or is_default):
        others = (option("target", n) for n in registry.TARGETS if target_kind(n).takes_parameters)
        raise PlanishError(f"{option('weights')} applies only to {' or '.join(others)}")
    if kind.writes_onnx:
        return partial(
            models.save,
            external_data=output.save_as_external_data,
            value_info=output.value_info,
            data_suffix=given.get(DATA_SUFFIX, ".data"),
        )
    from planish.formats import lowered

    if models.is_onnx(path):
        raise PlanishError(f"{target} writes MLIR, so name a .mlir file", str(path))
    for refused in filter(given.get, _ONLY_FOR_ONNX):
        raise PlanishError(f"{option(refused)} is for ONNX models, but {target} writes MLIR")
    return partial(lowered.save, as_parameters=output.weights == "parameters")


def case_path(output: Path | None, suffix: str) -> Path | None:
    """Where the small case of a fault goes: beside the output, or the folder that it is part of."""
    if output is None or is_special(output):
        return None
    drafts = (folder for folder in output.parents if folder.name.startswith(TEMPORARY_PREFIX))
    return next(drafts, output).parent / f"{output.stem}.case{suffix}"


class PendingOutput:
    """Holds a result in a file that can be tried and checked, before it is the output."""

    def __init__(self, write: Writer, path: Path | None, cleanup: ExitStack) -> None:
        self._write, self._path = write, path
        self._files = cleanup.enter_context(ExitStack())
        self._held: tuple[ModuleOp, Path] | None = None
        self._draft: tuple[Draft, int] | None = None

    def place(self, module: ModuleOp) -> Path:
        """Writes a file like the output, so that a fault of the writer shows too."""
        if self._held is None or self._held[0] is not module:
            self._files.close()
            self._held = None
            self._held = module, self._written(module)
        return self._held[1]

    def commit(self, module: ModuleOp) -> int:
        """Makes `module` the output, and returns the size of its files."""
        assert self._path is not None
        if self._draft and self._held and self._held[0] is module:
            with reporting(self._path, "write"):
                self._draft[0].commit()
            return self._draft[1]
        with written_sizes() as sizes:
            self._write(module, self._path)
        return sum(sizes.values())

    def _written(self, module: ModuleOp) -> Path:
        from planish.execution.child_process import current_workspace

        path = self._path
        if path and path.suffix.lower() == ".onnx" and not is_special(path):
            with written_sizes() as sizes, drafting(self._files) as draft:
                self._write(module, path)
            self._draft = draft, sum(sizes.values())
            return cast(Path, draft.path)
        copy = current_workspace().new_folder() / f"after{path.suffix if path else '.onnx'}"
        self._files.callback(rmtree, copy.parent, ignore_errors=True)
        try:
            self._write(module, copy)
        except PlanishError as error:
            if error.place == str(copy):
                error.place = str(path) if path else None
            raise
        return copy


def require_onnx_result(target: str, advice: str) -> None:
    """Refuses a target whose result cannot be returned as a `ModelProto`."""
    if not target_kind(target).writes_onnx:
        cause = f"a model lowered to {target} is MLIR, so it cannot be returned as ONNX"
        raise PlanishError(f"{cause}; {advice}")
