"""The tables that the commands print."""

from collections import Counter

from rich import box
from rich.console import Console
from rich.filesize import decimal
from rich.table import Column, Table
from rich.text import Text

from planish.formats.footprint import Footprint
from planish.support.errors import printable


def table(first: str, *numbers: str) -> Table:
    columns = (Column(header, justify="right") for header in numbers)
    return Table(Column(first, overflow="fold"), *columns, box=box.SIMPLE_HEAD, pad_edge=False)


def plain(text: str) -> Text:
    """Wraps a model's own text, so that it is not read as markup."""
    return Text(printable(text))


def new_console() -> Console:
    console = Console(highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 10_000  # a name stays on one line, for grep
    return console


def change(before: float | None, after: float | None) -> str:
    """Words a change as in `-12%`, or `3.1x` from double on. One that rounds to 0 is blank."""
    if not before or after is None:
        return ""
    share = after / before - 1
    if abs(share) < 0.0005:
        return ""
    if share >= 1:
        return f"{after / before:.1f}x"
    return f"{share:+.1%}" if abs(share) < 0.1 else f"{share:+.0%}"


def side_by_side(before: Footprint, after: Footprint) -> Table:
    sizes = ("" if each.bytes is None else decimal(each.bytes) for each in (before, after))
    both = table("Model", "Before", "After", "Change")
    both.add_row("File size", *sizes, change(before.bytes, after.bytes))
    both.add_row("Nodes", str(before.nodes), str(after.nodes), change(before.nodes, after.nodes))
    if before.opset or after.opset:
        both.add_row("Opset", str(before.opset or ""), str(after.opset or ""))
    return both


def size_cells(before: Footprint, after: Footprint) -> dict[str, str]:
    """The same in one row, by the columns' headers."""
    return {
        "Before": decimal(before.bytes or 0),
        "After": decimal(after.bytes or 0),
        "Nodes": f"{before.nodes} to {after.nodes}",
    }


def print_changes(before: Footprint, after: Footprint, fired: Counter[str]) -> None:
    ops = table("Op", "Before", "After")
    for name in sorted(before.ops.keys() | after.ops.keys()):
        old, new = before.ops[name], after.ops[name]
        style = "green" if new < old else "yellow" if new > old else ""
        ops.add_row(plain(name), str(old), Text(str(new), style))
    ops.add_row("Total", str(before.nodes), str(after.nodes), style="bold")
    rules = table("Rule", "Fired")
    for name, count in fired.most_common():
        rules.add_row(plain(name), str(count))
    new_console().print(ops, rules if fired else "No rule fired.", side_by_side(before, after))
