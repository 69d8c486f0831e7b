"""Progress, `--explain` and `--check` for `planish optimize`."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from planish.api.job import Job
from planish.formats import models
from planish.support.diagnostics import Diagnostic
from planish.support.errors import PlanishError
from planish.support.paths import is_special
from planish.support.progress import progress
from planish.tools.cli import check_flags
from planish.tools.cli.optimize_report import Report
from planish.tools.cli.remarks import Messages
from planish.transforms.rewrite.run import Listener

if TYPE_CHECKING:
    from planish.checking.result import CheckResult


def add_explain(group: check_flags.Flags) -> None:
    group.add_argument(
        "--explain",
        nargs="?",
        const="",
        metavar="NAME",
        help="say which rules fired or declined: on every op, or for one op, value or rule",
    )


def add_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("checking the result")
    group.add_argument(
        "--check",
        action="store_true",
        help="write only a result that is shown to compute the same; else name the rule at fault",
    )
    check_flags.add_data(group)
    check_flags.add_tolerances(group)
    check_flags.add_engine(group)


@dataclass
class PassProgress(Listener):
    begin: Callable[[str], None]

    def before_pass(self, pass_: ModulePass, module: ModuleOp) -> None:
        self.begin(pass_.name)


@contextmanager
def listeners(arguments: Namespace, module: ModuleOp, report: Report) -> Iterator[list[Listener]]:
    """For the run in the block. Remarks and an explanation are printed even if that run fails."""
    tolerances = arguments.rtol, arguments.atol
    if not arguments.check and tolerances != (None, None):
        raise PlanishError("--rtol and --atol need --check")
    if arguments.data and not arguments.check and arguments.dtype is None:
        raise PlanishError("--data needs --check or --dtype")
    explanations = []
    if arguments.explain is not None:
        from planish.checking.blame.explain import Explanation

        explanations.append(Explanation(arguments.explain, module))
    messages = Messages(arguments.remarks, report.warnings)
    try:
        with progress("Optimizing") as begin:
            yield [PassProgress(begin), messages, *explanations]
    finally:
        if arguments.remarks:
            report.add_remarks(messages.remarks())
        for explanation in explanations:
            report.add_explanation(explanation)


def writer(arguments: Namespace) -> Callable[[ModuleOp, Path], None]:
    external_data, value_info = arguments.save_as_external_data, arguments.value_info
    return partial(models.save, external_data=external_data, value_info=value_info)


def check(arguments: Namespace, job: Job, module: ModuleOp, output: Path) -> CheckResult:
    """Checks a temporary file like `output`, so that a fault of the writer shows too."""
    from planish.checking.options import CheckOptions
    from planish.checking.tolerance import Tolerance
    from planish.execution.child_process import workspace

    tolerance = Tolerance(arguments.rtol, arguments.atol)
    options = CheckOptions(arguments.engine, arguments.data, tolerance=tolerance)
    case = None if is_special(output) else output.parent / f"{output.stem}.case.mlir"
    with workspace() as temporary:
        trial = temporary.new_folder() / f"after{output.suffix}"
        try:
            writer(arguments)(module, trial)
        except PlanishError as error:
            error.place = str(output) if error.place == str(trial) else error.place
            raise
        result = job.check(trial, options, case)
    if not result:
        message = f"--check failed, so {output} was not written\n  {result}"
        print(Diagnostic("error", message, str(arguments.input)), file=sys.stderr)
    return result
