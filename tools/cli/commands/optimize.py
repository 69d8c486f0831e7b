"""`planish optimize`."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from planish.api.optimize import OPTIONS, optimize_model
from planish.support.diagnostics import Diagnostic
from planish.support.errors import PlanishError
from planish.support.options import Given, Section
from planish.tools.cli import flags
from planish.tools.cli.model_report import ModelReport, convert_and_report
from planish.tools.cli.optimize_report import OptimizeReport

EXAMPLES = (
    "model.onnx -o small.onnx --check",
    "model.onnx -o fitted.onnx --target openvino --dim batch=1",
    "whisper-tiny/ -o optimized/",
    "exported.mlir -o model.onnx --max-opset 23",
)


def add_arguments(parser: ArgumentParser) -> None:
    add = flags.add_files_and_options(parser, OPTIONS)[Section.REWRITES].add_argument
    add("--remarks", action="store_true", help="say why each rule that matched declined")
    add(
        "--explain",
        nargs="?",
        const="",
        metavar="NAME",
        help="say which rules fired or declined: on every op, or for one op, value or rule",
    )


def run(arguments: Namespace) -> int:
    output = flags.declared_output(arguments, may_replace_input=True)
    if arguments.explain and arguments.input.is_dir():
        raise PlanishError("--explain NAME takes one model, and not a folder", str(arguments.input))
    status = 0

    def optimize(model: Path, given: Given, path: Path) -> ModelReport:
        nonlocal status
        report = OptimizeReport(arguments, model)
        result = optimize_model(model, given, path, report.watching)
        if status := 0 if result.check is None else flags.STATUS[result.check.verdict]:
            message = f"--check failed, so {output} was not written\n  {result.check}"
            print(Diagnostic("error", message, str(model)), file=sys.stderr)
        return report.finish(result)

    convert_and_report(arguments, output, optimize)
    return status
