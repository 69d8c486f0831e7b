"""What a report says of the trial on the target's runtime."""

from dataclasses import asdict, dataclass
from typing import Any

from planish.support.errors import printable


@dataclass(frozen=True)
class TrialReport:
    runtime: str
    """The runtime's title."""
    version: str | None = None
    tried: bool = False
    works: bool | None = None
    """None where the model was not tried, or only loaded."""
    sets: int = 0
    """How many sets of inputs it ran on."""
    reference: str | None = None
    """The engine whose values it matched."""
    notes: tuple[str, ...] = ()
    """Why it was not tried or does not work, or what was not compared."""
    repairs: tuple[str, ...] = ()
    """Each fault that was found and repaired."""
    profile: str | None = None
    """The text of a profile that holds what the repairs learnt."""

    @property
    def title(self) -> str:
        return f"{self.runtime} {self.version}" if self.version else self.runtime

    @property
    def outcome(self) -> str:
        if not self.works:
            return "it loads" if self.works is None else "it fails"
        sets = "1 set" if self.sets == 1 else f"{self.sets} sets"
        matches = f", and matches {self.reference}" if self.reference else ""
        return f"it runs on {sets} of inputs{matches}"

    @property
    def lesson(self) -> str | None:
        if self.profile is None:
            return None
        advice = "To do without the repair, save these lines as a .toml file and make it the target"
        return f"{advice}:\n\n{self.profile}"

    def __str__(self) -> str:
        notes = list(map(printable, self.notes))
        if not self.tried:
            return f"Not tried on {self.runtime}: {'; '.join(notes)}."
        lines = "\n  ".join([f"Tried on {self.title}: {self.outcome}.", *notes])
        return f"{lines}\n{self.lesson}" if self.lesson else lines

    def as_data(self) -> dict[str, Any]:
        return asdict(self)
