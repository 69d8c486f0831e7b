"""Many sets of inputs that the user gives, for calibration."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, islice
from typing import TypeAlias

import numpy as np

from planish.checking.inputs.data import MOST_SAMPLES, Data, DataReader
from planish.checking.inputs.sources import is_past
from planish.dialects.cache_ports import LENGTH_AXIS
from planish.dialects.dtypes import Array
from planish.dialects.inference import facts
from planish.dialects.model import Port
from planish.execution.values import Feeds
from planish.support.errors import PlanishError, located

SampleData: TypeAlias = Data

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
    is_held_out: bool = False


class SampleReader(DataReader):
    """Reads samples for calibration, which need every input but a cache."""

    has_more = False
    """Whether there were more samples than it takes."""

    def read(self, data: SampleData) -> list[Sample]:
        runs = self.runs(data, MOST_SAMPLES + 1, singly=True, must_split=True)
        samples = [Sample(run.arrays, run.place, is_held_out=run.is_held_out) for run in runs]
        self.has_more = len(samples) > MOST_SAMPLES
        if not samples:
            raise PlanishError("the data holds no sample")
        return [self._checked(sample) for sample in samples[:MOST_SAMPLES]]

    def _checked(self, sample: Sample) -> Sample:
        with located(sample.place):
            feeds = dict(sample.feeds)
            for name, port in self._ports.items():
                if name not in feeds and is_past(port):
                    feeds[name] = self._empty(port, feeds)
                elif name not in feeds and port.default is None:
                    given = ", ".join(feeds) or "none"
                    raise PlanishError(f"the input '{name}' is missing; the data has: {given}")
            for name, value in feeds.items():
                if isinstance(value, np.ndarray) and facts(self._ports[name].value).dtype.is_float:
                    if np.isfinite(value).all():
                        continue
                    if np.isnan(value).any():
                        raise PlanishError(f"the input '{name}' holds NaN")
                    if not _MAY_HIDE_SCORES.search(name):
                        raise PlanishError(f"the input '{name}' holds infinity")
        return replace(sample, feeds=feeds)

    def _empty(self, past: Port, feeds: Feeds) -> Array:
        """Returns an empty cache, since a text without one is the first step."""
        pairs = (
            zip(self._shape(name) or (), np.shape(x), strict=False) for name, x in feeds.items()
        )
        sizes = {size: given for each in pairs for size, given in each}
        shape = [n if isinstance(n, int) else sizes.get(n, 1) for n in facts(past.value).dims]
        shape[LENGTH_AXIS] = 0
        return np.zeros(shape, facts(past.value).dtype.numpy)


def batched(samples: Sequence[Sample], most_elements: int) -> Iterator[Sample]:
    """Joins neighbours of equal shapes along the first axis."""
    for shapes, alike in groupby(samples, lambda s: {n: np.shape(x) for n, x in s.feeds.items()}):
        elements = max(1, *map(math.prod, shapes.values()))
        while parts := list(islice(alike, max(most_elements // elements, 1))):
            if len(parts) == 1:  # a copy would cost much, since a decoder's steps share their cache
                yield parts[0]
                continue
            feeds = {name: np.concatenate([part.feeds[name] for part in parts]) for name in shapes}
            yield Sample(feeds, parts[0].place, parts)
