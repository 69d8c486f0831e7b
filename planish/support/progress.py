"""Progress bars on standard error. In a pipe they show nothing, and rich is not imported."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

from planish.support.errors import printable

if TYPE_CHECKING:
    from rich.progress import Progress

_display: ContextVar[Progress | None] = ContextVar("display", default=None)


@contextmanager
def progress(title: str, total: int | None = None) -> Iterator[Callable[[str], None]]:
    """Gives a function to call as each step begins, with what that step does. Bars may nest."""
    if sys.stderr is None or not sys.stderr.isatty():
        yield lambda step: None
        return
    with ExitStack() as cleanup:
        if (display := _display.get()) is None:
            display = cleanup.enter_context(_new_display())
            cleanup.callback(_display.reset, _display.set(display))
        task, begun = display.add_task(title, total=total, step=""), 0
        cleanup.callback(display.remove_task, task)

        def begin(step: str) -> None:
            nonlocal begun
            display.update(task, completed=begun, step=printable(step))
            begun += 1

        yield begin


def _new_display() -> Progress:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(bar_width=20),
        TimeElapsedColumn(),
        TextColumn("{task.fields[step]}", style="dim", markup=False),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        refresh_per_second=5,
    )
