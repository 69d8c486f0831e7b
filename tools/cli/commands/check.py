"""`planish check`."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from planish.api.check import OPTIONS, CheckResult, check_models
from planish.checking.inputs.data import save_arrays
from planish.checking.result import as_data, with_details
from planish.support.errors import PlanishError
from planish.tools.cli import flags
from planish.tools.entry import declare_outputs

ERROR_STATUS = flags.STATUS["unknown"]

EXAMPLES = ("model.onnx small.onnx --data inputs.npz",)


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "Exit status: 0 the same, 1 different, 2 could not tell."
    add = parser.add_argument
    add("before", type=Path, help="the original: ONNX, textual IR or StableHLO")
    add("after", type=Path, help="the model to compare with it")
    flags.add_options(parser, OPTIONS)
    add(
        "--save-inputs",
        type=Path,
        metavar="FILE.npz",
        help="save the inputs that show a difference",
    )
    add("--json", action="store_true", help="print the result as JSON")


def run(arguments: Namespace) -> int:
    declare_outputs(arguments.save_inputs)
    try:
        result = check_models(arguments.before, arguments.after, arguments.given)
    except PlanishError as error:
        if arguments.json:
            print(_as_json(CheckResult("unknown", str(error))))
        raise
    if result.inputs is not None and arguments.save_inputs:
        result = with_details(result, _saved(result, arguments.save_inputs))
    print(_as_json(result) if arguments.json else result)
    return flags.STATUS[result.verdict]


def _saved(result: CheckResult, path: Path) -> str:
    """Saves the inputs and says so. The difference stands even if they cannot be saved."""
    try:
        save_arrays(result.inputs or {}, path)
    except PlanishError as error:
        return f"the inputs were not saved: {error}"
    return f"the inputs are in {path}"


def _as_json(result: CheckResult) -> str:
    return json.dumps(as_data(result), indent=2)
