"""Messages about a place in the input."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from dataclasses import dataclass
from typing import Literal

from planish.support.errors import PlanishError, printable


@dataclass(frozen=True)
class Diagnostic:
    severity: Literal["error", "warning", "remark", "note"]
    message: str
    place: str | None = None

    @staticmethod
    def of(error: PlanishError) -> "Diagnostic":
        return Diagnostic("error", error.message, error.place)

    def __str__(self) -> str:
        text = f"{self.place + ': ' if self.place else ''}{self.severity}: {self.message}"
        return "\n  ".join(map(printable, text.split("\n  ")))


_handler: ContextVar[Callable[[Diagnostic], None] | None] = ContextVar("warnings", default=None)


def warn(message: str, place: str | None) -> None:
    """Warns about an input, before any pass runs. By default it uses Python's `warnings`."""
    if (handler := _handler.get()) is not None:
        handler(Diagnostic("warning", message, place))
    else:
        warnings.warn(f"{place}: {message}" if place else message, stacklevel=4)


@contextmanager
def noting_warnings() -> Iterator[list[str]]:
    """Lists the block's warnings for a report, each once. They are still issued."""
    noted, outer = list[str](), copy_context()

    def note(warning: Diagnostic) -> None:
        noted.extend({warning.message} - set(noted))
        outer.run(warn, warning.message, warning.place)

    with warnings_to(note):
        yield noted


@contextmanager
def warnings_to(handler: Callable[[Diagnostic], None]) -> Iterator[None]:
    token = _handler.set(handler)
    try:
        yield
    finally:
        _handler.reset(token)
