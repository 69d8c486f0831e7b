"""`planish run`."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import numpy as np

from planish.checking.compare.baseline import first_trial
from planish.checking.inputs.data import given_sets, save_arrays
from planish.checking.options import CheckOptions
from planish.conversion import frontends
from planish.execution.engines import engines_for
from planish.execution.loaded_model import LoadedModel
from planish.execution.values import describe
from planish.formats import models
from planish.raw_data.options import ImageOptions, with_raw_data
from planish.support.diagnostics import Diagnostic
from planish.support.errors import PlanishError, located, printable
from planish.support.options import declarations
from planish.support.progress import progress
from planish.tools.cli import flags
from planish.tools.entry import declare_outputs

EXAMPLES = ("model.onnx inputs.npz -o outputs.npz",)


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, help="ONNX, textual IR or StableHLO")
    add("files", nargs="*", metavar="FILE", help="the same as --data")
    flags.add_options(parser, flags.CHECKING, "data", "dims")
    flags.add_options(parser, declarations(ImageOptions))
    usual = "builtin, or onnxruntime for a model that it cannot run"
    flags.add_options(parser, {"engine": flags.CHECKING["engine"]._replace(default=usual)})
    add("--seed", type=int, default=0, help="for generated inputs and random ops (default: 0)")
    add("-o", "--output", type=Path, metavar="FILE.npz", help="save the outputs, by name")
    add("--save-inputs", type=Path, metavar="FILE.npz", help="save the inputs, by name")


def run(arguments: Namespace) -> int:
    if arguments.seed < 0:
        raise PlanishError("--seed must not be negative")
    declare_outputs(arguments.save_inputs, arguments.output)
    model = LoadedModel.open(arguments.model, frontends.load)
    given = arguments.given
    files = [*arguments.files, *given.get("data", ())]
    data = with_raw_data({**given, "data": files}, arguments.model)["data"]
    with models.terms_for(arguments.model):
        first, *has_more = given_sets(data, model.inputs, 2)
    options = CheckOptions(data=first, dims=given.get("dims", {}))
    engines = engines_for(given["engine"]) if "engine" in given else engines_for("auto")[::-1]
    with located(arguments.model), models.terms_for(arguments.model), progress("Running"):
        trial, errors = first_trial(model, engines, options, arguments.seed)
    if errors:
        cause = errors[0].message
        if not cause.startswith(engines[0].title):
            cause = f"it fails on {engines[0].title}: {cause}"
        message = f"{engines[len(errors)].title} ran the model, since {cause}"
        print(Diagnostic("note", message, str(arguments.model)), file=sys.stderr)
    if has_more:
        message = "the data holds several sets of inputs, and only the first was run"
        print(Diagnostic("note", message), file=sys.stderr)
    for path, values in ((arguments.save_inputs, trial.feeds), (arguments.output, trial.results)):
        if path:
            save_arrays(values, path)
    for name, value in trial.feeds.items():
        print(printable(f"input {name}: {describe(value)}"), file=sys.stderr)
    for name, value in trial.results.items():
        _print(name, value)
    return 0


def _print(name: str, value: Any) -> None:
    print(printable(f"{name}: {describe(value)}"))
    if isinstance(value, list | dict):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            _print(f"{name}[{key}]", item)
    elif value is not None:
        print(np.array2string(np.asarray(value), max_line_width=100, threshold=200))
