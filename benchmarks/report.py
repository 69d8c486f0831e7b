"""Markdown tables, and the targets that the figures are held to."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import geometric_mean


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"### {title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(row) + " |")
    print(flush=True)


@dataclass(frozen=True)
class Target:
    work: str
    limit: float
    figure: float | None
    """None when none of the chosen models counts towards it."""

    @staticmethod
    def mean(work: str, limit: float, ratios: Mapping[str, float]) -> "Target":
        figure = geometric_mean(ratios.values()) if ratios else None
        return Target(f"{work}, geometric mean of {len(ratios)}", limit, figure)

    @staticmethod
    def worst(work: str, limit: float, ratios: Mapping[str, float]) -> "Target":
        if not ratios:
            return Target(work, limit, None)
        model = max(ratios, key=ratios.__getitem__)
        return Target(f"{work}, worst of {len(ratios)} ({model})", limit, ratios[model])

    def row(self) -> list[str]:
        if self.figure is None:
            return [self.work, f"{self.limit:g}", "not measured", ""]
        is_met = self.figure <= self.limit
        return [self.work, f"{self.limit:g}", f"{self.figure:.4g}", "yes" if is_met else "**no**"]
