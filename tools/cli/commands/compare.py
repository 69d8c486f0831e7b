"""`planish compare`."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from planish.checking.measuring.side_by_side import SideBySide
from planish.conversion import frontends
from planish.execution.loaded_model import LoadedModel
from planish.formats import models
from planish.tools.cli import check_flags
from planish.tools.cli.measurement import print_measurement

EXAMPLES = ("model.onnx int8.onnx --dim batch=8",)


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "It does not judge: `planish check` says whether two models are the same."
    add = parser.add_argument
    add("before", type=Path, help="the original: ONNX, textual IR or StableHLO")
    add("after", type=Path, help="the model to compare with it")
    check_flags.add_data(parser)
    check_flags.add_dim(parser)
    add("--json", action="store_true", help="print the figures as JSON")


def run(arguments: Namespace) -> int:
    both = SideBySide(
        LoadedModel.open(arguments.before, frontends.load),
        LoadedModel.open(arguments.after, frontends.load),
    )
    with models.terms_for(arguments.before):
        measured = both.on_generated(arguments.data, dict(arguments.dim))
    if arguments.json:
        print(json.dumps(measured.as_data(), indent=2))
    else:
        print_measurement(measured)
    if measured.failure:
        raise measured.failure
    return 0
