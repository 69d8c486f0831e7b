"""`planish compare`."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from planish.api.options import CheckingOptions
from planish.checking.measuring.side_by_side import SideBySide
from planish.conversion import frontends
from planish.execution.loaded_model import LoadedModel
from planish.formats import models
from planish.support.options import filled
from planish.tools.cli import flags
from planish.tools.cli.measurement import print_measurement

EXAMPLES = ("model.onnx int8.onnx --dim batch=8",)


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "It does not judge: `planish check` says whether two models are the same."
    add = parser.add_argument
    add("before", type=Path, help="the original: ONNX, textual IR or StableHLO")
    add("after", type=Path, help="the model to compare with it")
    flags.add_options(parser, flags.CHECKING, "data", "dims")
    add("--json", action="store_true", help="print the figures as JSON")


def run(arguments: Namespace) -> int:
    both = SideBySide(
        LoadedModel.open(arguments.before, frontends.load),
        LoadedModel.open(arguments.after, frontends.load),
    )
    options = filled(CheckingOptions, arguments.given)
    with models.terms_for(arguments.before):
        measured = both.on_generated(options.data, options.dims or {})
    if arguments.json:
        print(json.dumps(measured.as_data(), indent=2))
    else:
        print_measurement(measured)
    if measured.failure:
        raise measured.failure
    return 0
