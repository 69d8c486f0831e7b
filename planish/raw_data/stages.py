"""Parts that take, by name, what an earlier part gives, as a head takes a backbone's features."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from planish.checking.inputs.sources import InputSet
from planish.checking.measuring.quality import Qualities
from planish.checking.metrics import Quality
from planish.checking.tolerance import Tolerance, mismatch
from planish.raw_data.parts import ChainPart, names_of
from planish.raw_data.results import ChainResult
from planish.raw_data.writing import in_own_types, runner
from planish.support.errors import located


def feeds(line: Sequence[ChainPart], part: ChainPart) -> bool:
    """Whether the last of `line` gives an input of `part`, and they all leave none missing."""
    known = {p.name for each in line for p in (*each.model.inputs, *each.model.outputs)}
    return part.required <= known and any(p.name in part.required for p in line[-1].model.outputs)


def carried(line: Sequence[ChainPart], sets: Iterable[InputSet]) -> Iterator[InputSet]:
    """Adds to each set what the parts give, one after another."""
    runs = list(map(runner, line))
    for sample in sets:
        arrays = dict(sample.arrays)
        for part, run in zip(line, runs, strict=True):
            with located(sample.place):
                arrays |= run(in_own_types(part, arrays))
        yield replace(sample, arrays=arrays)


@dataclass
class StagesResult(ChainResult):
    output: str
    """The one that is nearest to its floor."""
    quality: Quality
    is_within_tolerance: bool

    @staticmethod
    def of(
        line: Sequence[ChainPart], pairs: Iterable[tuple[InputSet, InputSet]], is_held_out: bool
    ) -> "StagesResult":
        qualities, is_same = Qualities((last := line[-1]).model), True
        for old, new in ((a.arrays, b.arrays) for a, b in pairs):
            qualities.add({name: old[name] for name in last.required}, old, new)
            names = qualities.outputs.keys() & new.keys()
            is_same &= not any(mismatch(old[n], new[n], Tolerance()) for n in names)
        qualities.drop_unmeasured()
        name, quality = max(qualities.outputs.items(), key=lambda x: x[1].error / x[1].floor)
        parts = names_of(line)
        return StagesResult(parts, is_held_out, quality.runs, name, quality, is_same)

    @property
    def is_same(self) -> bool:
        return self.is_within_tolerance

    @property
    def warning(self) -> str | None:
        is_past = self.quality.error > self.quality.floor
        return f"the chain is past the floor of {self.quality.floor:g}: {self}" if is_past else None

    def _finding(self) -> str:
        quality = self.quality
        kept = "" if quality.agreement is None else f", and {quality.agreement:.1%} agree at top-1"
        return f"the {quality.metric.value} of '{self.output}' is {quality.error:.3g}{kept}."

    def _figures(self) -> dict[str, Any]:
        return {"output": self.output, **self.quality.as_data()}
