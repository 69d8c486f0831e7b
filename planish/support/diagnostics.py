"""Messages about a place in the input."""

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
