"""The input sets that raw files give to a model which takes them directly."""

from collections.abc import Hashable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from planish.checking.inputs.sources import Arrays, InputSet
from planish.execution.loaded_model import LoadedModel
from planish.raw_data.files import Medium, RawFiles
from planish.raw_data.images import ImagePreparation
from planish.raw_data.library import Unsuited, imported
from planish.raw_data.preparing import Preparation, RawSettings
from planish.raw_data.recordings import RecordingPreparation
from planish.raw_data.texts import TextPreparation
from planish.support.errors import PlanishError
from planish.support.own_process import without_package

_PREPARATIONS: dict[Medium, type[Preparation[Any]]] = {
    Medium.TEXTS: TextPreparation,
    Medium.IMAGES: ImagePreparation,
    Medium.RECORDINGS: RecordingPreparation,
}
_FEW = 8
_HELD_OUT = range(1, 256, 4)
"""All parts of a model hold out the same samples, so the whole chain can be measured on those."""


@dataclass
class RawSamples:
    files: RawFiles
    settings: RawSettings
    _made: dict[Hashable, Arrays] = field(default_factory=dict)
    """A command reads its data many times, and the variants of a model take the same."""

    def __post_init__(self) -> None:
        if self.files.keys() == {Medium.TEXTS}:  # no tokenizer needs it, but some preprocessors do
            with without_package("torch"), suppress(PlanishError):  # a model may take strings
                imported("transformers")

    def _preparations(self, model: LoadedModel, path: Path | None) -> list[Preparation[Any]]:
        """One for each medium that the model takes."""
        found, refusals = [], []
        for medium, files in self.files.items():
            try:
                (preparation := _PREPARATIONS[medium](model, path, self.settings)).open(files)
                found.append(preparation)
            except Unsuited as error:
                refusals.append(error)
        if not found:
            raise refusals[0]
        if self.settings.calibrates and (count := max(len(x.items) for x in found)) < _FEW:
            samples = f"{count} sample{'s' * (count != 1)}"
            self.settings.say(f"the data has only {samples}; some tens give a safer result")
        return found

    def sets(self, model: LoadedModel, path: Path | None) -> Iterator[InputSet]:
        """Of two media, such as images and captions, the one with fewer samples is repeated."""
        preparations = self._preparations(model, path)
        interface = path and path.parent, *((p.name, p.value.type) for p in model.inputs)
        for index in range(max(map(len, preparations))):
            arrays: Arrays = {}
            batches = [each.batch_at(index) for each in preparations]
            for each, items in zip(preparations, batches, strict=True):
                if (key := (interface, type(each), index)) not in self._made:
                    self._made[key] = each.arrays(items)
                arrays |= self._made[key]
            place = " and ".join(items[0][0] for items in batches)
            yield InputSet(arrays, place, is_held_out=index in _HELD_OUT)
