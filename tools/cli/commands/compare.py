"""`planish compare`."""

from argparse import ArgumentParser, Namespace
from dataclasses import dataclass, replace
from pathlib import Path

from planish.api.options import CheckingOptions
from planish.checking.measuring.measurement import Measurement
from planish.checking.measuring.side_by_side import SideBySide
from planish.conversion import frontends
from planish.execution.child_process import workspace
from planish.execution.engines import engines_for
from planish.execution.errors import Failed, Unsupported
from planish.execution.loaded_model import LoadedModel
from planish.execution.runtime import OnnxRuntimeRunner
from planish.formats import models
from planish.raw_data.options import ImageOptions, with_raw_data
from planish.support import parsers
from planish.support.diagnostics import noting_warnings
from planish.support.errors import PlanishError
from planish.support.option_names import option
from planish.support.options import Given, Section, declarations, declare, filled
from planish.tools.cli import flags
from planish.tools.cli.measurement import measurement_report
from planish.tools.cli.model_report import ModelReport

EXAMPLES = (
    "model.onnx int8.onnx --dim batch=8",
    "model.onnx int8.onnx --engine openvino --threads 1",
    "whisper-tiny/ small/ --data recordings/",
)
_MOST_THREADS = 1024


@dataclass(frozen=True)
class _TimingOptions:
    threads: int | None = declare(
        None, parsers.INTEGER, Section.CHECK, "for timing (default: the runtime's choice)", "COUNT"
    )


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "It does not judge: `planish check` says whether two models are the same."
    add = parser.add_argument
    add("before", type=Path, help="the original: ONNX, textual IR, StableHLO or a folder")
    add("after", type=Path, help="the model or folder to compare with it")
    flags.add_options(parser, flags.CHECKING, "data", "dims", "engine")
    flags.add_options(parser, declarations(_TimingOptions, ImageOptions))
    add("--json", action="store_true", help="print the figures as JSON")


def run(arguments: Namespace) -> int:
    threads = filled(_TimingOptions, arguments.given).threads
    if threads is not None and not 0 < threads <= _MOST_THREADS:
        raise PlanishError(f"{option('threads')} is from 1 to {_MOST_THREADS}, not {threads}")
    failures = list[PlanishError]()

    def compare(before: Path, given: Given, after: Path) -> ModelReport:
        measured = _measured(before, after, filled(CheckingOptions, given), threads)
        failures.extend(filter(None, [measured.failure]))
        return measurement_report(measured)

    with noting_warnings() as warnings:
        if arguments.before.is_dir() or arguments.after.is_dir():
            from planish.api.folders.reading import compare_folders
            from planish.tools.cli.folder_report import print_folder

            outcome = compare_folders(arguments.before, arguments.after, arguments.given, compare)
            print_folder(outcome, arguments.json, warnings)
        else:
            given = with_raw_data(arguments.given, arguments.before)
            compare(arguments.before, given, arguments.after).print(arguments.json, warnings)
    if failures:
        raise failures[0]
    return 0


def _measured(old: Path, new: Path, options: CheckingOptions, threads: int | None) -> Measurement:
    (engine,) = engines_for(
        OnnxRuntimeRunner.engine if options.engine == "auto" else options.engine
    )
    before, after = (LoadedModel.open(path, frontends.load) for path in (old, new))
    if not after.has_port_names:
        after = after.named_like(before)
    elif not before.has_port_names:
        before = before.named_like(after)
    with models.terms_for(old), workspace():
        both = SideBySide(before, engine, threads)
        try:
            both.generate(options.data, options.dims or {}, after)
        except (Failed, Unsupported) as error:
            return replace(both.blank(after), failure=error)
        return both.measure(after, times=True)
