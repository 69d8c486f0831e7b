"""Makes flags of declared options, and adds those that name a command's files."""

from argparse import SUPPRESS, Action, ArgumentError, ArgumentParser, Namespace, _ActionsContainer
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from planish.api.options import CheckingOptions
from planish.support.errors import PlanishError
from planish.support.option_names import flag, flag_off
from planish.support.options import Declaration, Declarations, Section, declarations
from planish.support.parsers import PARSE_ERRORS
from planish.tools.entry import declare_outputs

CHECKING = declarations(CheckingOptions)

STATUS = {"same": 0, "different": 1, "unknown": 2}
"""The exit status for each verdict of a check."""


class _OptionFlag(Action):
    """Parses the flag's words, and puts the value into the namespace's `given`."""

    def __init__(self, option_strings: Sequence[str], dest: str, declared: Declaration) -> None:
        super().__init__(
            option_strings,
            dest,
            nargs=declared.parser.nargs,
            default=SUPPRESS,
            type=str.lower if declared.choices else None,
            choices=declared.choices,
            help=declared.description,
            metavar=declared.metavar,
        )
        self._parser = declared.parser
        self._words: list[str] = []

    def __call__(self, _: ArgumentParser, found: Namespace, text: Any, used: Any = None) -> None:
        value = text
        if self._parser.repeats:
            self._words += [text] if isinstance(text, str) else text
            value = self._words
        if value == []:  # a flag with no words is a switch
            value = used != flag_off(self.dest)
        try:
            found.given = {**found.given, self.dest: self._parser.parse(value)}
        except PARSE_ERRORS:
            expected = self._parser.expected_text or self._parser.expected
            raise ArgumentError(self, f"expected {expected}, not {text!r}") from None


def add_options(parser: _ActionsContainer, options: Declarations, *names: str) -> None:
    """Adds a flag for each of `options`, or for those with these names."""
    parser.set_defaults(given={})
    for name in names or options:
        flags = options[name].flags or [flag(name)]
        parser.add_argument(*flags, action=_OptionFlag, dest=name, declared=options[name])


def add_files_and_options(
    parser: ArgumentParser, options: Declarations
) -> Mapping[Section, _ActionsContainer]:
    """Adds the flags of a command that turns one model into another. Returns their groups."""
    parser.usage = "%(prog)s input -o output [options]"
    parser.add_argument("input", type=Path, help="ONNX, textual IR, StableHLO or a folder")
    parser.add_argument("second", type=Path, nargs="?", metavar="output", help="the same as -o")
    groups = {section: parser.add_argument_group(section) for section in Section}
    result = groups[Section.RESULT]
    result.add_argument("-o", "--output", type=Path, metavar="FILE", help="where to write")
    for name, declared in options.items():
        add_options(groups[declared.section], options, name)
    result.add_argument("--json", action="store_true", help="print the report as JSON")
    return groups


def declared_output(arguments: Namespace, *, may_replace_input: bool) -> Path:
    if (output := arguments.output or arguments.second) is None:
        raise PlanishError("say where to write, with -o FILE or as a second argument")
    if arguments.output and arguments.second:
        raise PlanishError(f"there are two outputs: {arguments.second} and {arguments.output}")
    output = Path("/dev/stdout") if str(output) == "-" else output
    declare_outputs(output, replaceable=arguments.input if may_replace_input else None)
    return Path(output)
