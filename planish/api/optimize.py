"""The driver of `planish optimize` and `planish.optimize`."""

from __future__ import annotations

import sys
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from xdsl.dialects.builtin import ModuleOp

from planish.api.keywords import MODEL, python_warnings, taking
from planish.api.optimizer import Optimizer, why_not_tried
from planish.api.options import FOR_FILES, CheckingOptions, OutputOptions
from planish.api.packaging import PackagedJob
from planish.api.rewrite_checks import RewriteChecks
from planish.api.writers import PendingOutput, case_path, file_writer, require_onnx_result
from planish.dialects import nn
from planish.dialects.dtypes import F32
from planish.dialects.half_precision import HalfPrecision
from planish.dialects.inference import facts, walk
from planish.dialects.op import NnOp
from planish.formats import models
from planish.raw_data.options import ImageOptions, with_raw_data
from planish.support.errors import PlanishError
from planish.support.option_names import option
from planish.support.options import Given, declarations, filled
from planish.transforms.rewrite.options import Options
from planish.transforms.rewrite.run import Listener, Run
from planish.transforms.rewrite.target import Target
from planish.transforms.surgery import Surgery
from planish.transforms.surgery.cutting import require_typed_ports

if TYPE_CHECKING:
    from onnx import ModelProto

    from planish.checking.result import CheckResult
    from planish.repair.report import TrialReport
    from planish.validation.summary import Tally

_GROUPS = OutputOptions, Surgery, Options, RewriteChecks, CheckingOptions, ImageOptions
OPTIONS = declarations(*_GROUPS, without=["dims"])


@dataclass
class Optimized:
    module: ModuleOp
    fired: Counter[str]
    check: CheckResult | None = None
    proto: ModelProto | None = None
    """The result, where no file was asked for."""
    written_bytes: int | None = None
    """The size of the files, where the result was written."""
    trial: TrialReport | None = None
    """None where the target is no profile."""
    suggested_dtype: str | None = None
    """The type in which the target would compute the result's layers much faster."""
    verified: Tally | None = None


def optimize_model(
    model: models.Model,
    given: Given,
    path: Path | None,
    watching: Callable[[ModuleOp], AbstractContextManager[Sequence[Listener]]],
) -> Optimized:
    """Loads, optimizes, tries and checks a model, and writes it to `path` unless that fails.

    `watching` gets the loaded model, and gives the listeners for the time that the passes run.
    """
    given = with_raw_data(given, model)
    checks = filled(RewriteChecks, given)
    with checks.verifying():
        return replace(_optimize(model, given, path, watching), verified=checks.tally)


def _optimize(
    model: models.Model,
    given: Given,
    path: Path | None,
    watching: Callable[[ModuleOp], AbstractContextManager[Sequence[Listener]]],
) -> Optimized:
    with models.terms_for(model), ExitStack() as cleanup:
        if job := PackagedJob.of(model, given, path):
            return _optimize_into_folder(job, filled(CheckingOptions, given), watching)
        is_onnx = path is None or path.suffix.lower() != ".mlir"
        optimizer = Optimizer.of(model, given, onnx_output=is_onnx)
        checking = filled(CheckingOptions, given)
        _refuse_unused(checking, optimizer)
        if path is None:
            require_onnx_result(optimizer.options.target, "call planish.to_module")
        write = file_writer(given, path or Path("model.onnx"))
        untried = why_not_tried(optimizer, checking.check)
        tries = optimizer.has_profile and untried is None
        if tries or checking.check:
            from planish.execution.child_process import workspace

            temporary = cleanup.enter_context(workspace())
        output = PendingOutput(write, path, cleanup)

        module, run = optimizer.load(), Run()
        if tries:
            from planish.api.trying import OptimizedTrial

            trial = OptimizedTrial(optimizer, checking, module, run, path)
        with watching(module) as listeners:
            run.listeners = listeners
            record = optimizer.carry_out(module, run)
        if is_onnx:
            with optimizer.located():
                require_typed_ports(module, record)

        result = Optimized(module, run.fired, trial=untried)
        result.suggested_dtype = _suggested_dtype(module, run.target, optimizer.options)
        if tries:
            result.module, result.trial, result.check = trial.outcome(module, output.place)
            module, result.fired = result.module, run.fired
        if path is None:
            value_info = filled(OutputOptions, given).value_info
            result.proto = models.to_proto(module, value_info=value_info)
        if checking.check and result.check is None:
            case = case_path(path, ".mlir")
            checked = result.proto or output.place(module)
            result.check = optimizer.check(checked, checking.for_comparison(), case)
            if result.check and tries:
                result.check = trial.added_to(result.check)
        if path is not None and (result.check is None or result.check):
            if sys.platform == "win32" and (tries or checking.check):
                temporary.stop_children()  # it renames no file that is open
            result.written_bytes = output.commit(module)
        return result


def _optimize_into_folder(
    job: PackagedJob,
    checking: CheckingOptions,
    watching: Callable[[ModuleOp], AbstractContextManager[Sequence[Listener]]],
) -> Optimized:
    from planish.execution.child_process import workspace

    _refuse_unused(checking, job.optimizer)
    with workspace():
        module, run = job.optimizer.load(), Run()
        original = job.original(module)
        with watching(module) as listeners:
            run.listeners = listeners
            job.optimizer.carry_out(module, run)
        tolerance = checking.for_comparison().tolerance
        size, check, trial = job.deliver(module, original, run, tolerance=tolerance)
    return Optimized(module, run.fired, check, written_bytes=size, trial=trial)


def _suggested_dtype(module: ModuleOp, target: Target, options: Options) -> str | None:
    if target.suggested_dtype is None or options.dtype or options.exact:
        return None
    ops = [op for op in walk(module) if isinstance(op, NnOp)]
    layers = (op for op in ops if op.half_precision and HalfPrecision.LAYER in op.half_precision)
    is_quantized = any(isinstance(op, nn.QuantizeLinear) for op in ops)
    gains = not is_quantized and any(facts(op.results[0]).dtype is F32 for op in layers)
    return target.suggested_dtype if gains else None


def _refuse_unused(checking: CheckingOptions, optimizer: Optimizer) -> None:
    if checking.check:
        return
    if (checking.rtol, checking.atol) != (None, None):
        raise PlanishError(f"{option('rtol')} and {option('atol')} need {option('check')}")
    if checking.data and optimizer.options.dtype is None and not optimizer.has_profile:
        needed = f"{option('check')} or {option('dtype')}, or a runtime as the {option('target')}"
        raise PlanishError(f"{option('data')} needs {needed}")


@taking({name: OPTIONS[name] for name in OPTIONS if name not in FOR_FILES}, model=MODEL)
def optimize(model: models.Model, **options: Any) -> ModelProto:
    """Returns a smaller model that computes the same as `model`, a `ModelProto` or a path.

    The keywords mirror the flags of `planish optimize`, and also take their text. `model` itself
    is not changed. Bad input raises `PlanishError`, and so does a result that `check` does not show
    to be the same. Warnings go through Python's `warnings`. With a runtime as the
    `target`, the result is tried there and repaired, unless `check` is False.
    """
    with python_warnings() as listener:
        result = optimize_model(model, options, None, lambda _: nullcontext([listener]))
    if result.check is not None:
        if not result.check:
            raise PlanishError(f"the check failed: {result.check}")
        if result.check.sensitivity is not None:
            warnings.warn(str(result.check), stacklevel=3)
    if result.trial and result.trial.lesson:
        warnings.warn(str(result.trial), stacklevel=3)
    if result.verified and not result.verified.is_all_proved:
        warnings.warn(str(result.verified), stacklevel=3)
    assert result.proto is not None
    return result.proto
