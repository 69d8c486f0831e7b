"""What a command says of one model, which may be one of a folder's."""

import json
from argparse import Namespace
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from operator import methodcaller
from pathlib import Path
from typing import Any

from planish.support.diagnostics import noting_warnings
from planish.support.options import Given


@dataclass(frozen=True)
class ModelReport:
    data: Mapping[str, Any]
    show: Callable[[], None]
    """Prints the whole report."""
    cells: Mapping[str, str] = field(default_factory=dict)
    """Its row in a folder's table, by the columns' headers."""
    lines: Sequence[str] = ()
    """What follows that table."""

    def print(self, as_json: bool, warnings: Sequence[str] = ()) -> None:
        """`warnings` are those about the files and the data, which no pass gave."""
        if as_json:
            every = [*warnings, *self.data.get("warnings", ())]
            print_json({**self.data, "warnings": every} if warnings else self.data)
        else:
            self.show()


def print_json(data: Mapping[str, Any]) -> None:
    print(json.dumps(data, indent=2, default=methodcaller("as_json")))


def convert_and_report(
    arguments: Namespace, output: Path, convert: Callable[[Path, Given, Path], ModelReport]
) -> None:
    """Converts a command's input, a model or a folder, and prints the report."""
    model, given = arguments.input, arguments.given
    with noting_warnings() as warnings:
        if model.is_dir():
            from planish.api.folders.conversion import convert_folder, lone_model
            from planish.tools.cli.folder_report import print_folder

            if (model := lone_model(model, given)) is None:
                source, calibrates = arguments.input, arguments.command == "quantize"
                outcome = convert_folder(source, output, given, convert, calibrates=calibrates)
                print_folder(outcome, arguments.json, warnings)
                return
        convert(model, given, output).print(arguments.json, warnings)
