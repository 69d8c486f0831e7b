"""One report for all the models of a folder."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from rich.filesize import decimal
from rich.table import Table

from planish.api.folders.job import FolderOutcome
from planish.support.errors import first_few, printable
from planish.tools.cli.measurement import counted
from planish.tools.cli.model_report import ModelReport, print_json
from planish.tools.cli.summary import new_console, plain, table

_MOST_NAMED = 6
_WORDS = ("Worst error", "Floor", "Checked", "Mostly")
"""The columns that hold no number."""


def print_folder(
    outcome: FolderOutcome[ModelReport], as_json: bool, warnings: Sequence[str] = ()
) -> None:
    """A single model gets its whole report, and each of several gets a row."""
    if as_json:
        print_json(_as_data(outcome) | {"warnings": warnings})
        return
    if outcome.has_failed:
        return
    if len(outcome.models) == 1:
        ((name, report),) = outcome.models.items()
        print(f"{printable(name)}:")
        report.show()
    else:
        new_console().print(_rows(outcome.models))
        said = ((line, name) for name, each in outcome.models.items() for line in each.lines)
        for line, names in sorted(_grouped(said).items(), key=lambda item: len(item[1])):
            whose = "" if len(names) == len(outcome.models) else f"{', '.join(names)}: "
            print("\n".join(map(printable, f"{whose}{line}".split("\n"))))
    for line in _of_the_folder(outcome):
        print(printable(line))


def _rows(models: Mapping[str, ModelReport]) -> Table:
    headers = dict.fromkeys(h for each in models.values() for h, cell in each.cells.items() if cell)
    listed = table("Model")
    for header in headers:
        listed.add_column(header, justify="left" if header in _WORDS else "right", overflow="fold")
    for name, report in models.items():
        listed.add_row(plain(name), *(plain(report.cells.get(header, "")) for header in headers))
    return listed


def _grouped(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for text, name in pairs:
        groups[text].append(name)
    return groups


def _of_the_folder(outcome: FolderOutcome[ModelReport]) -> Iterator[str]:
    yield from (line for chain in outcome.chains for line in str(chain).split("\n"))
    yield from (f"Note: {note}" for note in outcome.notes)
    for reason, names in _grouped((why, name) for name, why in outcome.skipped.items()).items():
        yield f"Skipped {first_few(names, _MOST_NAMED)}: {reason}."
    if (others := outcome.others) and others.copied:
        yield f"Copied {counted(len(others.copied), 'file')}, {decimal(others.bytes)}."
    if others and others.linked:
        yield f"Kept as links, since they lead elsewhere: {first_few(others.linked, _MOST_NAMED)}."


def _as_data(outcome: FolderOutcome[ModelReport]) -> dict[str, Any]:
    others = outcome.others
    return {
        "models": {name: report.data for name, report in outcome.models.items()},
        "skipped": outcome.skipped,
        "chains": [chain.as_data() for chain in outcome.chains],
        "copied": others.copied if others else [],
        "linked": others.linked if others else [],
        "notes": outcome.notes,
    }
