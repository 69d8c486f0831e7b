"""Gives the quantiser a model from `planish quantize` or `planish.quantize`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, overload

from xdsl.dialects.builtin import ModuleOp

from planish.api.keywords import MODEL, python_warnings, taking
from planish.api.optimizer import Optimizer, why_not_tried
from planish.api.options import FOR_FILES, OutputOptions
from planish.api.packaging import PackagedJob
from planish.api.rewrite_checks import RewriteChecks
from planish.api.writers import file_writer, require_onnx_result
from planish.checking.inputs.samples import SampleData
from planish.conversion import frontends
from planish.execution.child_process import workspace
from planish.execution.loaded_model import LoadedModel
from planish.formats import models
from planish.formats.footprint import Footprint, stored_bytes
from planish.quantization import driver
from planish.quantization.options import QuantizeOptions
from planish.quantization.report import QuantizeReport
from planish.raw_data.options import ImageOptions, with_raw_data
from planish.support import parsers
from planish.support.diagnostics import Diagnostic, noting_warnings
from planish.support.errors import PlanishError
from planish.support.option_names import option
from planish.support.options import Given, Section, declarations, declare, filled
from planish.transforms.rewrite.options import Options
from planish.transforms.rewrite.run import Listener, Run
from planish.transforms.rewrite.target import target_kind
from planish.transforms.surgery import Surgery

if TYPE_CHECKING:
    from onnx import ModelProto


@dataclass(frozen=True)
class _SampleOptions:
    data: SampleData | None = declare(
        None,
        parsers.SAMPLES,
        Section.QUANTIZING,
        "real inputs: a text file, images, recordings, .npz or .npy files, or a folder of those",
        "PATH",
    )
    check: bool | None = declare(
        None,
        parsers.SWITCH,
        Section.TARGET,
        "turn off the trial on the target's runtime, and its repairs",
        flags=("--no-check",),
    )


_GROUPS = OutputOptions, _SampleOptions, QuantizeOptions, Surgery, Options, RewriteChecks
_NOT_TAKEN = (
    "weights",
    "value_info",
    "dtype",
    "exact",
    "freeze_random",
    "size_threshold",
    "standard_ops",
)
OPTIONS = declarations(*_GROUPS, ImageOptions, without=_NOT_TAKEN)
OPTIONS["convert_interface"] = OPTIONS["convert_interface"]._replace(
    help="round the inputs and outputs too"
)
_KEYWORDS = {name: each for name, each in OPTIONS.items() if name not in (*FOR_FILES, "data")}


def quantize_model(
    model: models.Model,
    given: Given,
    path: Path | None,
    listeners: Sequence[Listener],
    wants_report: bool,
) -> tuple[ModuleOp, QuantizeReport | None]:
    """Loads and quantises a model, and writes it to `path` if there is one."""
    given = with_raw_data(given, model, calibrates=True)
    data, options = filled(_SampleOptions, given).data, filled(QuantizeOptions, given)
    job = PackagedJob.of(model, given, path)
    optimizer = job.optimizer if job else Optimizer.of(model, given)
    # The ports get 8 bits, which is no change of their float type.
    optimizer = replace(optimizer, surgery=replace(optimizer.surgery, convert_interface=False))
    options.validate(optimizer.options, has_data=data is not None)
    if given.get("cache_bits") and options.has_budget:
        raise PlanishError(f"a budget does not cover {option('cache_bits')}, so give only one")
    is_pipe = optimizer.path is not None and not optimizer.path.is_file()
    can_reopen = optimizer.surgery.is_empty and not is_pipe
    original = partial(LoadedModel.open, model, frontends.load) if can_reopen else None
    whole = driver.WholeModel(optimizer.prepare, original, wants_report)
    if path is None:
        advice = "quantise with static=True, then call planish.to_module"
        require_onnx_result(optimizer.options.target, advice)
    elif job:
        whole = replace(whole, save=job.save)
    else:
        write = file_writer(given, path)
        if target_kind(optimizer.options.target).writes_onnx:
            whole = replace(whole, save=write, output=path)

    checks = filled(RewriteChecks, given)
    with models.terms_for(model), workspace() as temporary, checks.verifying():
        run, repairing = Run(listeners), None
        trial = why_not_tried(optimizer, given.get("check"))
        if optimizer.has_profile and trial is None and not job:
            from planish.api.trying import RepairingWriter

            whole = replace(
                whole, save=(repairing := RepairingWriter(optimizer, whole.save, run, path))
            )
        module = optimizer.load()
        before, as_read = None, job and job.original(module)
        if wants_report:  # the passes change the module
            before = Footprint.of(module, stored_bytes(module, optimizer.path))
        with optimizer.located():
            result, report = driver.quantize(module, data, options, optimizer.options, run, whole)
            if repairing and repairing.last is not result:
                repairing(result, temporary.new_folder() / "model.onnx")
        trial = repairing.repair.report if repairing else trial
        if job and as_read:
            trial = job.deliver(result, as_read, run, held_out=run.samples, is_quantized=True).trial
        elif path is not None:
            write(result, path)
        elif trial and trial.lesson:
            run.say(result, Diagnostic("warning", str(trial)))
    if checks.tally and not (wants_report or checks.tally.is_all_proved):
        run.say(result, Diagnostic("warning", str(checks.tally)))
    if report and before:
        measured = replace(report.measured, before=before)
        report = replace(report, measured=measured, trial=trial, verified=checks.tally)
    return result, report


@overload
def quantize(
    model: models.Model,
    data: SampleData | None = None,
    *,
    return_report: Literal[False] = False,
    **options: Any,
) -> ModelProto: ...


@overload
def quantize(
    model: models.Model,
    data: SampleData | None = None,
    *,
    return_report: Literal[True],
    **options: Any,
) -> tuple[ModelProto, dict[str, Any]]: ...


@taking(_KEYWORDS, model=MODEL, data=parsers.SAMPLES, return_report=parsers.SWITCH)
def quantize(
    model: models.Model,
    data: SampleData | None = None,
    *,
    return_report: bool = False,
    **options: Any,
) -> ModelProto | tuple[ModelProto, dict[str, Any]]:
    """Returns `model`, a `ModelProto` or a path, with its weights in 8 or 4 bits.

    `data` is any iterable of input sets, a mapping of inputs to arrays with samples along the first
    axis, or paths as for `--data`. The keywords mirror the flags of `planish quantize`, and also
    take their text. With `return_report`, the result is a pair: the model, and the report that
    `--json` prints. `model` itself is not changed. Bad input and a missed budget raise
    `PlanishError`. Warnings, such as of a large error, go through Python's `warnings`.
    """
    given = {**options, "data": data}
    with workspace():  # the rounded weights wait in it
        with python_warnings() as listener, noting_warnings() as of_the_data:
            result, report = quantize_model(model, given, None, [listener], return_report)
        with models.terms_for(model):
            proto = models.to_proto(result)
    if report is None:
        return proto
    messages = [*of_the_data, *(warning.message for warning in listener.warnings)]
    return proto, replace(report, warnings=messages).as_data()
