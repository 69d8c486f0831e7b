"""The `planish` command."""

import argparse
import re
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from planish.dialects import plugins
from planish.support.option_names import Syntax, naming_options
from planish.tools.entry import (
    Version,
    add_examples,
    add_plugin_flag,
    exit_status,
    flags_of,
    tune_process,
)

# Each is a module in `commands` with `EXAMPLES`, `add_arguments(parser)` and `run(arguments)`.
COMMANDS = {
    "optimize": "make a model smaller, or fit it to a target",
    "quantize": "hold a model's weights in 8 or 4 bits, and say what that costs in accuracy",
    "inspect": "show a model's interface, ops, weights and cost, or draw its graph",
    "check": "say whether two models compute the same",
    "compare": "show the size, error and run time of two models side by side",
    "run": "evaluate a model on given or generated inputs",
    "targets": "list the profiles that ship with Planish, or print one",
}
_EPILOG = "`planish COMMAND --help` has its flags and examples. planish-opt runs single passes."


def parse(argv: Sequence[str]) -> argparse.Namespace:
    summary = "Makes an ONNX model smaller and faster, fits it to a runtime, and checks the result."
    parser = argparse.ArgumentParser("planish", description=summary, epilog=_EPILOG)
    parser.add_argument("--version", action=Version)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        subparser = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if name in argv[:1]:  # only the command that runs is imported
            command = import_module(f"planish.tools.cli.commands.{name}")
            command.add_arguments(subparser)
            add_plugin_flag(subparser)
            add_examples(subparser, command.EXAMPLES)
            subparser.set_defaults(offered=flags_of(subparser))
    return parser.parse_args(_with_flags_repeated(argv))


def _with_flags_repeated(argv: Sequence[str]) -> list[str]:
    """Lets `--data` and `--dim` take many words in every command, though a model may follow."""
    words: list[str] = []
    for word in argv:
        flag = words[-2] if len(words) > 1 else ""
        continues = not word.startswith("-") and flag in _LISTS and _LISTS[flag](word)
        if flag == "--data" and _is_model(word):  # it ends the list
            words[-2:] = ["=".join(words[-2:])]
        words += [flag, word] if continues else [word]
    return words


def _is_data(word: str) -> bool:
    from planish.raw_data.files import MEDIA

    if any((path := Path(word)).glob("*")):
        return not _is_model(word)
    suffix = path.suffix.lower()
    return suffix in (".npy", ".npz", *MEDIA) or bool(re.search(r"input_\d+\.pb$", word))


def _is_model(word: str) -> bool:
    is_folder = any(any(Path(word).glob(pattern)) for pattern in ("*.onnx", "*/*.onnx"))
    return is_folder or word.lower().endswith((".onnx", ".onnxtxt", ".mlir"))


def _is_size(word: str) -> bool:
    return bool(re.search(r"=[^./]*$", word)) and not Path(word).exists()


_LISTS = {"--data": _is_data, "--dim": _is_size}


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None:
        tune_process()
    arguments = parse(sys.argv[1:] if argv is None else argv)
    command = import_module(f"planish.tools.cli.commands.{arguments.command}")
    on_error = getattr(command, "ERROR_STATUS", 1)

    def run() -> int:
        with plugins.loading(arguments.load_plugin), naming_options(Syntax.FLAG, arguments.offered):
            return int(command.run(arguments))

    return exit_status(run, on_error=on_error)
