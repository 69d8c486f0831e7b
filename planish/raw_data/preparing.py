"""What the media share: the settings, and the base of those that prepare samples for one model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np

from planish.checking.inputs.conversion import fits
from planish.checking.inputs.sources import Arrays
from planish.dialects import dims
from planish.dialects.inference import facts
from planish.dialects.model import Port
from planish.dialects.tensor import is_tensor_type
from planish.execution.loaded_model import LoadedModel
from planish.raw_data import library
from planish.raw_data.files import spread
from planish.support.diagnostics import warn
from planish.support.options import Given
from planish.support.progress import progress

_Item = TypeVar("_Item")
_MOST_CHECKED = 10_000


@dataclass
class RawSettings:
    """The options, and what the parts of a model load and say only once."""

    given: Given
    calibrates: bool
    checked: set[str] = field(default_factory=set)
    _said: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.loaded = cache(library.loaded)

    def say(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            warn(message, None)

    def shape_of(self, port: Port) -> list[int | None]:
        """An open size is None, unless a check's `dims` fix it."""
        sizes: Mapping[str, int] = self.given.get("dims") or {}
        shape = facts(port.value).shape or ()
        return [n if isinstance(n, int) else sizes.get(dims.label(n)) for n in shape]


class Preparation(ABC, Generic[_Item]):
    """Turns files of one medium into the inputs of one model. It raises `Unsuited` if it cannot."""

    most: ClassVar[int]
    """More samples would take time, and change little."""
    items: Sequence[tuple[str, _Item]]
    """Each sample with its place, in the order of use."""
    batch: int = 1

    def __init__(self, model: LoadedModel, path: Path | None, settings: RawSettings) -> None:
        self.model, self.path, self.settings = model, path, settings
        tensors = (port for port in model.inputs if is_tensor_type(port.value.type))
        self.ports = {port.name: port for port in tensors if port.default is None}

    @abstractmethod
    def open(self, files: Sequence[Path]) -> None:
        """Sets `items` and `batch`."""

    @abstractmethod
    def arrays(self, items: Sequence[tuple[str, _Item]]) -> Arrays:
        """The inputs for one batch."""

    def __len__(self) -> int:
        return max(len(self.items) // self.batch, 1)

    def batch_at(self, index: int) -> list[tuple[str, _Item]]:
        """Too few samples for a fixed batch are repeated."""
        start = index * self.batch
        return [self.items[n % len(self.items)] for n in range(start, start + self.batch)]

    def unsuited(self, cause: str) -> library.Unsuited:
        listed = ", ".join(f"'{name}' is {facts(p.value)}" for name, p in self.ports.items())
        place = self.model.path or self.path
        return library.Unsuited(f"{cause}: {listed[:300]}", str(place) if place else None)

    def chosen(self, files: Sequence[Path], noun: str, check: Callable[[Path], Any]) -> list[Path]:
        """All files get the quick `check`, so that no luck decides whether a damaged one shows."""
        if noun not in self.settings.checked:
            with progress(f"Checking the {noun}"):
                for path in spread(files, _MOST_CHECKED):
                    check(path)
            self.settings.checked.add(noun)
        if len(files) > self.most:
            self.settings.say(
                f"of {len(files)} {noun}, at most {self.most} are used, evenly spread"
            )
        return spread(files, self.most)

    def taken(self, made: Mapping[str, Any]) -> Arrays:
        """The library's results that the model takes. A mask of another size hides nothing."""
        arrays = {name: np.asarray(x) for name, x in made.items() if name in self.ports}
        for name, x in arrays.items():
            if "mask" in name and not fits(facts(self.ports[name].value).shape, x.shape):
                sizes = self.settings.shape_of(self.ports[name])[1:]
                arrays[name] = np.ones([len(x), *(size or 1 for size in sizes)], x.dtype)
        return arrays
