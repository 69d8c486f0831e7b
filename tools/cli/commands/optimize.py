"""`planish optimize`."""

import sys
from argparse import ArgumentParser, Namespace

from planish.api.optimize import OPTIONS, optimize_model
from planish.support.diagnostics import Diagnostic
from planish.support.options import Section
from planish.tools.cli import flags
from planish.tools.cli.optimize_report import OptimizeReport

EXAMPLES = (
    "model.onnx -o small.onnx --check",
    "model.onnx -o fitted.onnx --target openvino --dim batch=1",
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
    report = OptimizeReport(arguments)
    result = optimize_model(arguments.input, arguments.given, output, report.watching)
    status = 0 if result.check is None else flags.STATUS[result.check.verdict]
    if status:
        message = f"--check failed, so {output} was not written\n  {result.check}"
        print(Diagnostic("error", message, str(arguments.input)), file=sys.stderr)
    report.finish(result)
    return status
