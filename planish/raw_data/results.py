"""How far the texts of a changed chain are from those of the original."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import takewhile
from textwrap import shorten
from typing import Any

from planish.checking.metrics import FLOORS, Metric

_LONGEST_EXAMPLE = 200


@dataclass
class ChainResult:
    parts: Sequence[str]
    unit: str
    """Words, or tokens where there is no tokenizer."""
    is_held_out: bool
    samples: int = 0
    changed_samples: int = 0
    count: int = 0
    changed: int = 0
    """How many words were replaced, added or lost."""
    choices: int = 0
    """The tokens that both chose after the same text. What follows a change differs anyway."""
    example: Sequence[str] = field(default_factory=tuple)

    def add(self, old: Sequence[int], new: Sequence[int], texts: Sequence[str]) -> None:
        before, after = (text.split() for text in texts)
        edits = SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
        self.changed += sum(max(b - a, d - c) for kind, a, b, c, d in edits if kind != "equal")
        self.samples, self.count = self.samples + 1, self.count + len(before)
        shared = takewhile(lambda pair: pair[0] == pair[1], zip(old, new, strict=False))
        self.choices += len(list(shared)) + (old != new)
        if old != new:
            self.changed_samples += 1
            self.example = self.example or texts

    @property
    def is_same(self) -> bool:
        return not self.changed_samples

    @property
    def token_agreement(self) -> float:
        return 1 - self.changed_samples / max(self.choices, 1)

    @property
    def warning(self) -> str | None:
        """One text that goes another way proves little."""
        if self.changed_samples < 2 or 1 - self.token_agreement <= FLOORS[Metric.MISMATCH]:
            return None
        share = f"{1 - self.token_agreement:.0%}"
        return f"{' and '.join(self.parts)} choose another token in {share} of their steps"

    def __str__(self) -> str:
        samples = (
            f"{self.samples} {'held-out ' * self.is_held_out}sample{'s' * (self.samples != 1)}"
        )
        chain = f"{' + '.join(self.parts)}, on {samples}"
        if self.is_same:
            return f"{chain}: all {self.count} {self.unit} are the same."
        old, new = (shorten(text, _LONGEST_EXAMPLE, placeholder=" ...") for text in self.example)
        return (
            f"{chain}: {self.changed} of {self.count} {self.unit} changed, in "
            f"{self.changed_samples} of the texts. Until a text first differs, "
            f"{self.token_agreement:.1%} of the tokens agree. {old!r} became {new!r}."
        )

    def as_data(self) -> dict[str, Any]:
        return {
            "parts": list(self.parts),
            "samples": self.samples,
            "held_out": self.is_held_out,
            "changed_samples": self.changed_samples,
            "unit": self.unit,
            "count": self.count,
            "changed": self.changed,
            "token_agreement": self.token_agreement,
            "example": list(self.example) or None,
        }
