"""How far the results of a changed chain are from those of the original."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import takewhile
from textwrap import shorten
from typing import Any

from planish.checking.metrics import FLOORS, Metric
from planish.raw_data.library import quiet

_LONGEST_EXAMPLE = 200


@dataclass
class ChainResult(ABC):
    parts: Sequence[str]
    is_held_out: bool
    samples: int
    repeats: bool = field(default=False, kw_only=True)
    """Whether the result before it says the same."""

    @property
    @abstractmethod
    def is_same(self) -> bool: ...

    @property
    @abstractmethod
    def warning(self) -> str | None: ...

    @abstractmethod
    def _finding(self) -> str: ...

    @abstractmethod
    def _figures(self) -> dict[str, Any]: ...

    def follows(self, earlier: "ChainResult") -> None:
        self.repeats = (self.samples, self._finding()) == (earlier.samples, earlier._finding())

    def __str__(self) -> str:
        if self.repeats:
            return f"{' + '.join(self.parts)}: as above."
        samples = (
            f"{self.samples} {'held-out ' * self.is_held_out}sample{'s' * (self.samples != 1)}"
        )
        return f"{' + '.join(self.parts)}, on {samples}: {self._finding()}"

    def as_data(self) -> dict[str, Any]:
        about = {"parts": list(self.parts), "samples": self.samples, "held_out": self.is_held_out}
        return about | self._figures()


@dataclass
class TextsResult(ChainResult):
    unit: str
    """Words, or tokens without a tokenizer or for a continuation, which may hold no word."""
    changed_samples: int = 0
    count: int = 0
    changed: int = 0
    """How many words were replaced, added or lost."""
    choices: int = 0
    """The tokens that both chose after the same text. What follows a change differs anyway."""
    example: Sequence[str] = ()

    def add(self, old: Sequence[int], new: Sequence[int], tokenizer: Any) -> None:
        with quiet():
            texts = [
                " ".join(map(str, x))
                if tokenizer is None
                else tokenizer.decode(x, skip_special_tokens=True)
                for x in (old, new)
            ]
        units: Sequence[Sequence[object]] = [text.split() for text in texts]
        before, after = units if self.unit == "words" else (old, new)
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
        return f"another token is chosen in {share} of the steps of {' + '.join(self.parts)}"

    def _finding(self) -> str:
        if self.is_same:
            return f"all {self.count} {self.unit} are the same."
        changed = f"{self.changed} of {self.count} {self.unit} changed"
        agreeing = f"until a text first differs, {self.token_agreement:.1%} of the tokens agree"
        old, new = (shorten(text, _LONGEST_EXAMPLE, placeholder=" ...") for text in self.example)
        found = f"{changed}, in {self.changed_samples} of the texts; {agreeing}."
        return f"{found}\n  Before: {old}\n  After:  {new}" if old and new != old else found

    def _figures(self) -> dict[str, Any]:
        keys = "changed_samples", "unit", "count", "changed", "token_agreement"
        return {key: getattr(self, key) for key in keys} | {"example": list(self.example) or None}
