"""Many sets of inputs that the user gives, for calibration."""

import math
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from planish.checking.inputs.data import (
    MOST_SAMPLES,
    File,
    read_arrays,
    sample_files,
    split_name,
    validated,
)
from planish.dialects import dims
from planish.dialects.cache_ports import LENGTH_AXIS, PAST_LENGTH
from planish.dialects.dims import Shape
from planish.dialects.dtypes import Array
from planish.dialects.inference import facts
from planish.dialects.model import Port
from planish.dialects.tensor import is_tensor_type
from planish.execution.values import Feeds
from planish.support.errors import PlanishError, located

SampleData: TypeAlias = File | Mapping[str, Any] | Iterable[Any]
"""Files, a folder, arrays with samples along the first axis, or any iterable of input sets."""

_MOST_HELD_OUT = 64
_MAY_HIDE_SCORES = re.compile("mask|bias", re.IGNORECASE)


@dataclass(frozen=True)
class Sample:
    feeds: Feeds
    place: str
    """Where it came from, for an error."""
    parts: Sequence["Sample"] = ()
    """The single samples, if this is a batch."""
    is_own_text: bool = False
    """Whether the model wrote it, for want of data."""


class SampleReader:
    """Reads samples. `ignored` names inputs that a cut took away, and `new_names` renamed ones."""

    def __init__(
        self,
        ports: Sequence[Port],
        ignored: Collection[str] = (),
        new_names: Mapping[str, str] = {},
    ) -> None:
        self._ports = {port.name: port for port in ports}
        self._ignored = set(ignored) - self._ports.keys() - new_names.keys()
        self._new_names = {old: new for old, new in new_names.items() if old not in self._ports}
        self.has_more = False
        """Whether there were more samples than it takes."""

    def read(self, data: SampleData) -> list[Sample]:
        samples = list(islice(self._samples(data), MOST_SAMPLES + 1))
        self.has_more = len(samples) > MOST_SAMPLES
        if not samples:
            raise PlanishError("the data holds no sample")
        return [self._checked(sample) for sample in samples[:MOST_SAMPLES]]

    def _samples(self, data: Any) -> Iterator[Sample]:
        if _is_path(data):
            data = [data]
        if isinstance(data, Mapping) or hasattr(data, "__array__"):
            yield from self._stacked(self._named(data, "data"), "data")
        elif data and isinstance(data, list | tuple) and all(map(_is_path, data)):
            yield from self._from_files(list(map(os.fspath, data)))
        else:
            for index, item in enumerate(data):
                place = f"item {index} of the data"
                yield from self._one_set(self._named(item, place), place)

    def _from_files(self, items: list[str]) -> Iterator[Sample]:
        """Yields the samples in files and folders. Files of different inputs make one set."""
        groups: list[tuple[dict[str, Any], str]] = []
        for name, path in (split_name(item, self._ports) for item in items):
            if name is None and path.is_dir():
                for file in sample_files(path):
                    yield from self._one_set(self._read(file, None), str(file))
                continue
            arrays = self._read(path, name)
            if groups and groups[-1][0].keys().isdisjoint(arrays):
                earlier, place = groups.pop()
                groups.append((earlier | arrays, f"{place} and {path}"))
            else:
                groups.append((arrays, str(path)))
        for group in groups:
            yield from self._stacked(*group)

    def _read(self, path: Path, name: str | None) -> dict[str, Any]:
        with located(path):
            return self._named(dict(read_arrays(path, name, self._ports)), str(path))

    def _named(self, item: Any, place: str) -> dict[str, Any]:
        required = [
            n for n, port in self._ports.items() if port.default is None and not _is_past(port)
        ]
        if not isinstance(item, Mapping):
            item = item if isinstance(item, tuple) else (item,)
            if len(item) != len(required):
                cause = f"give a mapping of the inputs to arrays; they are: {', '.join(required)}"
                raise PlanishError(cause, place)
            item = dict(zip(required, item, strict=True))
        named = ((self._new_names.get(key, str(key)), value) for key, value in item.items())
        try:
            return {n: self._as_value(n, value) for n, value in named if n not in self._ignored}
        except (TypeError, ValueError, RuntimeError) as error:
            raise PlanishError(f"the inputs must be arrays: {error}", place) from None

    def _as_value(self, name: str, value: Any) -> Any:
        is_tensor = name not in self._ports or is_tensor_type(self._ports[name].value.type)
        return np.array(value) if is_tensor else value  # a copy, as a loader may reuse its buffer

    def _shape(self, name: str) -> Shape | None:
        return facts(self._ports[name].value).shape if name in self._ports else None

    def _one_set(self, arrays: dict[str, Any], place: str) -> Iterator[Sample]:
        """Yields one set of inputs, or its samples if the model calls its first axis a batch."""
        first_sizes = {(self._shape(name) or (0,))[0] for name in arrays}
        shared = first_sizes.pop() if len(first_sizes) == 1 else None
        is_batch = isinstance(shared, dims.Expr) and "batch" in dims.label(shared).lower()
        if is_batch and all(np.ndim(a) == len(self._shape(n) or ()) for n, a in arrays.items()):
            yield from self._stacked(arrays, place)
        else:
            yield Sample(arrays, place)

    def _stacked(self, arrays: dict[str, Any], place: str) -> Iterator[Sample]:
        parts = {name: self._parts(name, value, place) for name, value in arrays.items()}
        counts = {name: len(each) for name, each in parts.items() if each is not None}
        if len(set(counts.values())) > 1:
            listed = ", ".join(f"{count} of '{name}'" for name, count in counts.items())
            raise PlanishError(f"each input needs as many samples, but there are {listed}", place)
        if 0 in counts.values():
            raise PlanishError("the arrays hold no sample", place)
        count = max(counts.values(), default=1)
        for index in range(count):
            feeds = {n: arrays[n] if each is None else each[index] for n, each in parts.items()}
            yield Sample(feeds, f"{place}, sample {index}" if count > 1 else place)

    def _parts(self, name: str, value: Any, place: str) -> Any:
        """Splits an input into its samples. Returns None for a setting that all samples share."""
        if name not in self._ports or not isinstance(value, np.ndarray) or not value.ndim:
            return None
        if (shape := self._shape(name)) is not None and value.ndim == len(shape) + 1:
            return value
        if shape is not None and (value.ndim != len(shape) or shape == (value.size,)):
            return None
        batch = shape[0] if shape and isinstance(shape[0], int) else 1
        if 0 < len(value) < batch:
            cause = (
                f"the input '{name}' takes {batch} samples at a time, but there are {len(value)}"
            )
            raise PlanishError(cause, place)
        count = len(value) // batch if batch else 0
        return value[: count * batch].reshape(count, batch, *value.shape[1:])

    def _checked(self, sample: Sample) -> Sample:
        with located(sample.place):
            feeds = {n: validated(n, value, self._ports) for n, value in sample.feeds.items()}
            for name, port in self._ports.items():
                if name not in feeds and _is_past(port):
                    feeds[name] = self._empty(port, feeds)
                elif name not in feeds and port.default is None:
                    given = ", ".join(feeds) or "none"
                    raise PlanishError(f"the input '{name}' is missing; the data has: {given}")
            for name, value in feeds.items():
                if isinstance(value, np.ndarray) and facts(self._ports[name].value).dtype.is_float:
                    if np.isnan(value).any():
                        raise PlanishError(f"the input '{name}' holds NaN")
                    if np.isinf(value).any() and not _MAY_HIDE_SCORES.search(name):
                        raise PlanishError(f"the input '{name}' holds infinity")
        return Sample(feeds, sample.place)

    def _empty(self, past: Port, feeds: Feeds) -> Array:
        """Returns an empty cache, since a text without one is the first step."""
        pairs = (
            zip(self._shape(name) or (), np.shape(x), strict=False) for name, x in feeds.items()
        )
        sizes = {size: given for each in pairs for size, given in each}
        shape = [n if isinstance(n, int) else sizes.get(n, 1) for n in facts(past.value).dims]
        shape[LENGTH_AXIS] = 0
        return np.zeros(shape, facts(past.value).dtype.numpy)


def _is_past(port: Port) -> bool:
    shape = facts(port.value).shape or ()
    is_open = len(shape) == 4 and shape[LENGTH_AXIS] == dims.named(PAST_LENGTH)
    return is_open and port.default is None


def _is_path(item: object) -> bool:
    return isinstance(item, str | os.PathLike)


def hold_out(samples: Sequence[Sample], one_in: int) -> tuple[list[Sample], list[Sample]]:
    """Splits the samples into a calibration set, and a test set from all over the data."""
    count = min(max(len(samples) // one_in, 1), max(len(samples) - 1, 0), _MOST_HELD_OUT)
    held = {(2 * step + 1) * len(samples) // (2 * count) for step in range(count)}
    return [s for i, s in enumerate(samples) if i not in held], [samples[i] for i in sorted(held)]


def batched(samples: Sequence[Sample], most_elements: int) -> Iterator[Sample]:
    """Joins neighbours of equal shapes along the first axis."""
    for shapes, alike in groupby(samples, lambda s: {n: np.shape(x) for n, x in s.feeds.items()}):
        elements = max(1, *map(math.prod, shapes.values()))
        while parts := list(islice(alike, max(most_elements // elements, 1))):
            feeds = {name: np.concatenate([part.feeds[name] for part in parts]) for name in shapes}
            yield Sample(feeds, parts[0].place, parts if len(parts) > 1 else ())
