"""The driver of `planish optimize` and `planish.optimize`."""

from __future__ import annotations

import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from xdsl.dialects.builtin import ModuleOp

from planish.api.keywords import MODEL, python_warnings, taking
from planish.api.optimizer import Optimizer
from planish.api.options import FOR_FILES, CheckingOptions, OutputOptions
from planish.api.writers import Writer, file_writer, require_onnx_result
from planish.formats import models
from planish.support.errors import PlanishError
from planish.support.files import written_sizes
from planish.support.option_names import option
from planish.support.options import Given, declarations, filled
from planish.support.paths import is_special
from planish.transforms.rewrite.options import Options
from planish.transforms.rewrite.run import Listener, Run
from planish.transforms.surgery import Surgery
from planish.transforms.surgery.cutting import require_typed_ports

if TYPE_CHECKING:
    from onnx import ModelProto

    from planish.checking.result import CheckResult

OPTIONS = declarations(OutputOptions, Surgery, Options, CheckingOptions, without=["dims"])


@dataclass
class Optimized:
    module: ModuleOp
    fired: Counter[str]
    check: CheckResult | None = None
    proto: ModelProto | None = None
    """The result, where no file was asked for."""
    written_bytes: int | None = None
    """The size of the files, where the result was written."""


def optimize_model(
    model: models.Model,
    given: Given,
    path: Path | None,
    watching: Callable[[ModuleOp], AbstractContextManager[Sequence[Listener]]],
) -> Optimized:
    """Loads, optimizes and checks a model, and writes it to `path` unless the check fails.

    `watching` gets the loaded model, and gives the listeners for the time that the passes run.
    """
    with models.terms_for(model):
        is_onnx = path is None or path.suffix.lower() != ".mlir"
        optimizer = Optimizer.of(model, given, onnx_output=is_onnx)
        checking = filled(CheckingOptions, given)
        _refuse_unused(checking, optimizer.options)
        if path is None:
            require_onnx_result(optimizer.options.target, "call planish.to_module")
        else:
            write = file_writer(given, path)

        module = optimizer.load()
        with watching(module) as listeners:
            record = optimizer.carry_out(module, run := Run(listeners))
        if is_onnx:
            with optimizer.located():
                require_typed_ports(module, record)

        result = Optimized(module, run.fired)
        if path is None:
            value_info = filled(OutputOptions, given).value_info
            result.proto = models.to_proto(module, value_info=value_info)
            if checking.check:
                result.check = optimizer.check(result.proto, checking.for_comparison())
            return result
        if checking.check:
            result.check = _check_as_file(optimizer, checking, module, write, path)
            if not result.check:
                return result
        with written_sizes() as sizes:
            write(module, path)
        result.written_bytes = sum(sizes.values())
        return result


def _refuse_unused(checking: CheckingOptions, pipeline: Options) -> None:
    if checking.check:
        return
    if (checking.rtol, checking.atol) != (None, None):
        raise PlanishError(f"{option('rtol')} and {option('atol')} need {option('check')}")
    if checking.data and pipeline.dtype is None:
        raise PlanishError(f"{option('data')} needs {option('check')} or {option('dtype')}")


def _check_as_file(
    optimizer: Optimizer, checking: CheckingOptions, module: ModuleOp, write: Writer, path: Path
) -> CheckResult:
    """Checks a temporary file like `path`, so that a fault of the writer shows too."""
    from planish.execution.child_process import workspace

    options = checking.for_comparison()
    case = None if is_special(path) else path.parent / f"{path.stem}.case.mlir"
    with workspace() as temporary:
        trial = temporary.new_folder() / f"after{path.suffix}"
        try:
            write(module, trial)
        except PlanishError as error:
            error.place = str(path) if error.place == str(trial) else error.place
            raise
        return optimizer.check(trial, options, case)


@taking({name: OPTIONS[name] for name in OPTIONS if name not in FOR_FILES}, model=MODEL)
def optimize(model: models.Model, **options: Any) -> ModelProto:
    """Returns a smaller model that computes the same as `model`, a `ModelProto` or a path.

    The keywords mirror the flags of `planish optimize`, and also take their text. `model` itself
    is not changed. Bad input raises `PlanishError`, and so does a result that `check` does not show
    to be the same. Warnings go through Python's `warnings`.
    """
    with python_warnings() as listener:
        result = optimize_model(model, options, None, lambda _: nullcontext([listener]))
    if result.check is not None:
        if not result.check:
            raise PlanishError(f"the check failed: {result.check}")
        if result.check.sensitivity is not None:
            warnings.warn(str(result.check), stacklevel=3)
    assert result.proto is not None
    return result.proto
