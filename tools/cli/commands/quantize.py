"""`planish quantize`."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from planish.api.quantize import OPTIONS, quantize_model
from planish.support.options import Given
from planish.support.progress import progress
from planish.tools.cli import flags
from planish.tools.cli.model_report import ModelReport, convert_and_report
from planish.tools.cli.quantize_report import quantize_report
from planish.tools.cli.remarks import Messages, PassProgress

EXAMPLES = (
    "model.onnx -o int8.onnx --data texts.txt",
    "model.onnx -o small.onnx --data samples.npz --max-size 60MB",
    "whisper-tiny/ -o small/ --data recordings/",
)


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_files_and_options(parser, OPTIONS)


def run(arguments: Namespace) -> int:
    # Nothing could bring the float weights back.
    output = flags.declared_output(arguments, may_replace_input=False)

    def quantize(model: Path, given: Given, path: Path) -> ModelReport:
        messages = Messages(False, None if model == arguments.input else str(model))
        with progress("Quantising") as begin:
            _, report = quantize_model(model, given, path, [PassProgress(begin), messages], True)
        assert report is not None
        hints = report.could_skip_padding and not given.get("skip_padding")
        return quantize_report(
            replace(report, warnings=messages.warnings, could_skip_padding=hints)
        )

    convert_and_report(arguments, output, quantize)
    return 0
