"""`planish quantize`."""

import json
from argparse import ArgumentParser, Namespace
from dataclasses import replace

from planish.api.quantize import OPTIONS, quantize_model
from planish.support.progress import progress
from planish.tools.cli import flags
from planish.tools.cli.quantize_report import print_report
from planish.tools.cli.remarks import Messages, PassProgress

EXAMPLES = (
    "model.onnx -o int8.onnx --data samples.npz",
    "model.onnx -o small.onnx --data samples.npz --max-size 60MB",
)


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_files_and_options(parser, OPTIONS)


def run(arguments: Namespace) -> int:
    # Nothing could bring the float weights back.
    output = flags.declared_output(arguments, may_replace_input=False)
    messages = Messages(keeps_remarks=False)
    with progress("Quantising") as begin:
        listeners = [PassProgress(begin), messages]
        _, report = quantize_model(arguments.input, arguments.given, output, listeners, True)
    assert report is not None
    report = replace(report, warnings=messages.warnings)
    if arguments.json:
        print(json.dumps(report.as_data(), indent=2))
    else:
        print_report(report)
    return 0
