"""The one reader of `--data`, and `.npz` files for inputs."""

import math
import os
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice, repeat
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from planish.checking.inputs.array_files import StoredArray
from planish.checking.inputs.conversion import converted, fits
from planish.checking.inputs.generate import InputGenerator
from planish.checking.inputs.sources import InputSet, PreparedData, Sources
from planish.checking.inputs.trials import ORDINARY
from planish.dialects import dims
from planish.dialects.cache_ports import PAST_LENGTHS
from planish.dialects.dims import Shape
from planish.dialects.dtypes import Array
from planish.dialects.inference import facts
from planish.dialects.model import Port
from planish.execution.loaded_model import LoadedModel
from planish.execution.values import Feeds
from planish.support.errors import PlanishError, located
from planish.support.files import replacing

File: TypeAlias = str | os.PathLike[str]
Data: TypeAlias = File | Mapping[str, Any] | Iterable[Any] | PreparedData
"""Files, a folder, arrays with samples along the first axis, or any iterable of input sets."""

MOST_SAMPLES = 1024
_GENERATED_SIZE = 8


class DataReader:
    """Reads data for a model. `old_inputs` are those before surgery, which may rename some."""

    def __init__(
        self,
        ports: Sequence[Port],
        old_inputs: Sequence[str] = (),
        new_names: Mapping[str, str] = {},
    ) -> None:
        self._ports = {port.name: port for port in ports}
        self._sources = Sources(ports, old_inputs, new_names)
        self._forms = defaultdict[str, dict[bool, str]](dict)
        """For each input, a place where it lacks the batch axis, and one with many samples."""

    def runs(
        self, data: Data, most: int, *, singly: bool = False, must_split: bool = False
    ) -> Iterator[InputSet]:
        """Yields the inputs of the first `most` runs.

        A set that the model takes as it is makes one run, unless its samples are wanted `singly`.
        With `must_split`, inputs that do not agree on the number of samples are an error.
        """
        if isinstance(data, PreparedData):
            each = self._sources.prepared(data, most)
        else:
            sets = self._sources.sets(data)
            each = (run for given in sets for run in self._split(given, most, singly, must_split))
        for run in islice(each, most):
            with located(run.place):
                feeds = {n: converted(self._ports[n], value) for n, value in run.arrays.items()}
            yield replace(run, arrays=feeds)

    def _shape(self, name: str) -> Shape | None:
        return facts(self._ports[name].value).shape

    def _split(
        self, given: InputSet, most: int, singly: bool, must_split: bool
    ) -> Iterator[InputSet]:
        with located(place := given.place):
            arrays = {name: self._with_batch_axis(name, given) for name in given.arrays}
        shapes = {n: x.shape for n, x in arrays.items() if isinstance(x, np.ndarray | StoredArray)}
        rows = {n: self._rows(n, shape) for n, shape in shapes.items()}
        counts = {name: shapes[name][0] // each for name, each in rows.items() if each}
        is_taken = all(fits(self._shape(name), shape) for name, shape in shapes.items())
        splits = singly and (given.is_stack or self._is_batch(shapes))
        is_even = len(set(counts.values())) == 1 and 0 not in counts.values()
        if is_taken:
            splits &= must_split or (is_even and self._has_separate_rows(counts))
        else:  # only calibration may leave out rows that fill no batch; else the shape is refused
            splits = must_split or all(shapes[n][0] % each == 0 for n, each in rows.items() if each)
        if not counts or not splits:
            yield InputSet({name: _loaded(value) for name, value in arrays.items()}, place)
            return
        for name in counts:
            if not shapes[name][0]:
                raise PlanishError("the arrays hold no sample", place)
            if not counts[name]:
                cause = f"the input '{name}' takes {rows[name]} samples at a time"
                raise PlanishError(f"{cause}, but there are {shapes[name][0]}", place)
        if not is_even:
            listed = ", ".join(f"{count} of '{name}'" for name, count in counts.items())
            raise PlanishError(f"each input needs as many samples, but there are {listed}", place)
        count = max(counts.values())
        parts = {n: self._parts(n, x, rows.get(n), min(count, most)) for n, x in arrays.items()}
        for index, values in enumerate(zip(*parts.values(), strict=True)):
            where = f"{place}, sample {index}" if count > 1 else place
            yield InputSet(dict(zip(parts, values, strict=True)), where)

    def _is_batch(self, names: Iterable[str]) -> bool:
        """Whether the model calls the first axis of these inputs a batch."""
        first, *others = {(self._shape(name) or (0,))[0] for name in names} or {0}
        return not others and isinstance(first, dims.Expr) and "batch" in dims.label(first).lower()

    def _has_separate_rows(self, names: Iterable[str]) -> bool:
        """Whether the first axis may be a batch, unlike that of a signal or a square matrix."""
        shapes = [self._shape(name) or () for name in names]
        later = {size for shape in shapes for size in shape[1:]}
        return bool(later) and not any(
            isinstance(s[0], dims.Expr) and s[0] in later for s in shapes if s
        )

    def _with_batch_axis(self, name: str, given: InputSet) -> Any:
        value, wanted = given.arrays[name], self._shape(name)
        if not wanted or not isinstance(value, np.ndarray | StoredArray):
            return value
        shape, forms = value.shape, self._forms[name]
        lacks_axis = fits(wanted[1:], shape)
        if lacks_axis or (len(shape) >= len(wanted) and shape[0] > 1):
            forms[lacks_axis] = given.place
        if len(forms) > 1:
            cause = f"'{name}' has no batch axis in {forms[True]}, but has one in {forms[False]}"
            raise PlanishError(f"{cause}; leave out what is not an input, such as labels")
        if not lacks_axis:
            return value
        if given.is_stack and shape and shape[0] > 1 and fits(wanted[1:], (1, *shape[1:])):
            raise PlanishError(
                f"the input '{name}' is {list(wanted)}, so {list(shape)} is ambiguous: one sample "
                f"without a batch axis, or {shape[0]} samples that lack an axis; save it with that "
                "axis, or put each sample's file in a folder"
            )
        return _loaded(value)[None]

    def _rows(self, name: str, shape: tuple[int, ...]) -> int | None:
        """How many rows make a sample. It is None for a setting that all samples share."""
        wanted = self._shape(name)
        if wanted is None or not shape:
            return 1 if shape else None
        if fits(wanted, shape[1:]):
            return 1
        if not wanted or not fits(wanted[1:], shape[1:]) or wanted == (math.prod(shape),):
            return None
        return wanted[0] if isinstance(wanted[0], int) else 1

    def _parts(self, name: str, value: Any, rows: int | None, count: int) -> Iterator[Any]:
        if not rows:
            return repeat(_loaded(value), count)
        stored = isinstance(value, StoredArray)
        parts = value.parts(rows, count) if stored else iter(np.split(value[: rows * count], count))
        wanted = self._shape(name)
        has_own_axis = wanted is not None and len(value.shape) > len(wanted)
        return (part[0, ...] for part in parts) if has_own_axis else parts


def _loaded(value: Any) -> Any:
    return value.whole() if isinstance(value, StoredArray) else value


def given_sets(data: Data, ports: Sequence[Port], most: int) -> Iterator[Feeds]:
    """Yields the first sets as they are given, or without data one that is empty."""
    is_empty = True
    for run in DataReader(ports).runs(data, most):
        is_empty = False
        yield run.arrays
    if is_empty and data:
        raise PlanishError("the data holds no sample")
    if is_empty:
        yield {}


def input_sets(data: Data, model: LoadedModel, most: int = MOST_SAMPLES) -> list[Feeds]:
    """Reads each set. Missing inputs are generated as for a check, and a missing cache is empty."""
    return _completed(given_sets(data, model.inputs, most), model)


def first_samples(data: Data, model: LoadedModel, count: int) -> list[Feeds]:
    """Reads only the first samples, one for each run, and completes them as `input_sets` does."""
    runs = DataReader(model.inputs).runs(data, count, singly=True)
    return _completed((run.arrays for run in runs), model)


def _completed(given: Iterable[Feeds], model: LoadedModel) -> list[Feeds]:
    sets: list[Feeds] = []
    for number, feeds in enumerate(given):
        if any(port.name not in feeds and port.default is None for port in model.inputs):
            generator = InputGenerator(model, feeds)
            no_past = {s: 0 for s in generator.dimensions.symbols if dims.label(s) in PAST_LENGTHS}
            sizes = generator.dimensions.choose(1, [_GENERATED_SIZE], no_past)
            feeds = generator.make(sizes, ORDINARY, number)
        sets.append(feeds)
    return sets


def save_arrays(values: Feeds, path: Path) -> None:
    """Writes a `.npz` file, or for a single array a `.npy` file."""
    arrays = dict(entry for name, value in values.items() for entry in _flattened(name, value))
    is_single = path.suffix.lower() == ".npy"
    if is_single and len(arrays) != 1:
        raise PlanishError(f"there are {len(arrays)} arrays, so name a .npz file", str(path))
    with replacing(path) as stream:
        if is_single:
            np.save(stream, arrays.popitem()[1], allow_pickle=False)
            return
        # Not np.savez, which takes names as keywords and so has no room for one called "file".
        with zipfile.ZipFile(stream, "w") as archive:
            for name, array in arrays.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, array, allow_pickle=False)


def _flattened(name: str, value: Any) -> Iterator[tuple[str, Array]]:
    if isinstance(value, list | dict):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _flattened(f"{name}[{key}]", item)
    elif value is not None:
        array = np.asarray(value)
        yield name, array.astype(str) if array.dtype.kind == "O" else array
