"""Finds the sets of inputs in files, folders and Python's objects, and names their arrays."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from itertools import count, takewhile
from pathlib import Path
from typing import Any, TypeAlias

from xdsl.dialects.builtin import ModuleOp

from planish.checking.inputs.array_files import StoredArray, numpy_file, onnx_file
from planish.checking.inputs.conversion import as_array, fits
from planish.checking.inputs.sizes import element_tensor
from planish.dialects import dims
from planish.dialects.cache_ports import LENGTH_AXIS, PAST_LENGTHS
from planish.dialects.inference import facts
from planish.dialects.model import Port
from planish.dialects.tensor import is_tensor_type
from planish.execution.loaded_model import LoadedModel
from planish.support.errors import PlanishError, located, nearest
from planish.support.files import reporting

Arrays: TypeAlias = dict[str, Any]

_MISSPELT = 0.7
"""A key that is so like the name of an optional input was meant for it."""
_ONNX_INPUT = re.compile(r"input_\d+\.pb", re.IGNORECASE)


@dataclass(frozen=True)
class InputSet:
    arrays: Arrays
    """By the name of their input. A tensor is an array or a `StoredArray`."""
    place: str
    is_stack: bool = False
    """Whether it was given as a whole, with samples along the first axis, not as one of many."""
    is_held_out: bool = False
    """Whether calibration must leave it for the measurement."""


class PreparedData(ABC):
    """Data that is made to fit the model that reads it, as texts and images are."""

    @abstractmethod
    def sets(self, model: LoadedModel, most: int) -> Sequence[InputSet]:
        """A fair choice of at most `most` sets, of which each is one run."""


def is_past(port: Port) -> bool:
    shape = facts(port.value).shape or ()
    is_open = len(shape) == 4 and shape[LENGTH_AXIS] in {dims.named(name) for name in PAST_LENGTHS}
    return is_open and port.default is None


class Sources:
    """`old_inputs` are the inputs before surgery, and `new_names` has those that it renamed."""

    def __init__(
        self, ports: Sequence[Port], old_inputs: Sequence[str], new_names: Mapping[str, str]
    ) -> None:
        self._ports = {port.name: port for port in ports}
        self._new_names = {old: new for old, new in new_names.items() if old not in self._ports}
        self._old = [self._new_names.get(name, name) for name in old_inputs] or list(self._ports)
        self._known = {*self._ports, *self._new_names, *old_inputs}
        self._required = [p.name for p in ports if p.default is None and not is_past(p)]
        self._readers: dict[str, Callable[[Path, str | None], Arrays]] = {
            ".npz": self._from_numpy,
            ".npy": self._from_numpy,
            ".pb": self._from_onnx,
        }
        """What turns each kind of file into arrays, given the input that the user named for it."""

    def sets(self, data: Any) -> Iterator[InputSet]:
        if _is_path(data):
            data = [data]
        if isinstance(data, Mapping) or hasattr(data, "__array__"):
            yield self._from_item(data, "data", is_stack=True)
        elif isinstance(data, list | tuple) and all(map(_is_path, data)):
            yield from self._from_paths([self._split_name(os.fspath(item)) for item in data])
        else:
            for index, item in enumerate(data):
                yield self._from_item(item, f"item {index} of the data")

    def prepared(self, data: PreparedData, most: int) -> Iterator[InputSet]:
        owners = (port.value.owner.get_toplevel_object() for port in self._ports.values())
        if not isinstance(module := next(owners, None), ModuleOp):
            raise PlanishError("the model has no inputs, so it takes no data")
        for each in data.sets(LoadedModel(module), most):
            yield replace(each, arrays=self._named(each.arrays))

    def _from_item(self, item: Any, place: str, *, is_stack: bool = False) -> InputSet:
        with located(place):
            if not isinstance(item, Mapping):
                item = self._by_position(item if self._is_tuple(item) else [item])
            arrays = self._named(self._unless_unnamed(item))
            tensors = (name for name in arrays if is_tensor_type(self._ports[name].value.type))
            # A loader may reuse its buffer, but a whole array may be large, and mapped from a file.
            own = {
                n: as_array(arrays[n]) if is_stack else as_array(arrays[n]).copy() for n in tensors
            }
            return InputSet(arrays | own, place, is_stack)

    def _is_tuple(self, item: Any) -> bool:
        """A DataLoader gives a list for a tuple, but a list may also be one input's rows."""
        if not isinstance(item, list) or not item or len(self._required) != 1:
            return isinstance(item, list | tuple)
        port = self._ports[self._required[0]]
        if not hasattr(item[0], "shape") or not is_tensor_type(port.value.type):
            return isinstance(item[0], Mapping)
        is_ragged = len({getattr(each, "shape", None) for each in item}) > 1
        return is_ragged or len(item[0].shape) + 1 != len(facts(port.value).shape or ())

    def _unless_unnamed(self, item: Mapping[Any, Any]) -> Mapping[Any, Any]:
        """NumPy calls unnamed arrays `arr_0`, `arr_1` and so on."""
        is_unnamed = list(item) == [f"arr_{i}" for i in range(len(item) or 1)]
        return (
            self._by_position(list(item.values()))
            if is_unnamed and "arr_0" not in self._known
            else item
        )

    def _by_position(self, values: Sequence[Any]) -> Mapping[str, Any]:
        """Takes the inputs in order. What follows is labels, unless it could be an input too."""
        if values and isinstance(first := values[0], Mapping):
            return first
        names = self._required or list(self._ports)
        named = dict(zip(names, values, strict=False))
        if len(named) < len(names) or any(
            self._could_be(name, own, other)
            for other in values[len(named) :]
            for name, own in named.items()
        ):
            cause = f"it is not clear which input each of {len(values)} unnamed arrays is"
            raise PlanishError(f"{cause}; give a mapping of inputs to arrays; {self._listed}")
        return named

    def _could_be(self, name: str, own: Any, other: Any) -> bool:
        """Whether `other` has the form of `own`, which is given for this input."""
        old, new = (tuple(getattr(each, "shape", ())) for each in (own, other))
        wanted = element_tensor(self._ports[name]).shape
        depth = max(min(len(old) - 1, len(wanted or ()) - 1), 0)
        tail = wanted and wanted[len(wanted) - depth :]
        return len(old) == len(new) and fits(tail, new[len(new) - depth :])

    def _named(self, item: Mapping[Any, Any]) -> Arrays:
        """Drops other keys, such as labels, unless one may be meant for an input that is absent."""
        arrays = {self._new_names.get(key, str(key)): value for key, value in item.items()}
        absent = [name for name in self._ports if name not in arrays]
        lacks_one = not set(self._required).isdisjoint(absent)
        for key in (key for key in arrays if key not in self._known):
            if lacks_one or get_close_matches(key.lower(), map(str.lower, absent), 1, _MISSPELT):
                raise self._no_input(key, absent)
        return {name: value for name, value in arrays.items() if name in self._ports}

    def _no_input(self, name: str, likely: Iterable[str], place: str | None = None) -> PlanishError:
        hint = nearest(name, likely) or f"; {self._listed}"
        return PlanishError(f"the model has no input '{name}'{hint}", place)

    @property
    def _listed(self) -> str:
        return f"the inputs are: {', '.join(self._ports) or 'none'}"

    def _split_name(self, item: str) -> tuple[str | None, Path]:
        """Splits `NAME=FILE`, or takes a bare `FILE`. Names and paths may both hold `=`."""
        if "=" not in item or Path(item).exists():
            return None, Path(item)
        known = (name for name in self._known if item.startswith(f"{name}="))
        if (name := max(known, key=len, default=None)) is None:
            name, _, path = item.partition("=")
            raise self._no_input(name, self._ports, path)
        return name, Path(item[len(name) + 1 :])

    def _from_paths(self, items: list[tuple[str | None, Path]]) -> Iterator[InputSet]:
        """Files beside a folder go with each of its sets."""
        folders = [path for name, path in items if name is None and path.is_dir()]
        groups = self._groups([item for item in items if item[1] not in folders])
        shared = dict[str, Any]()
        for folder in folders:
            for arrays, place, is_stack in self._from_folder(folder):
                if len(groups) == 1 and groups[0][0].keys().isdisjoint(arrays):
                    shared = groups.pop()[0]
                with located(place):
                    yield InputSet(self._named(shared | arrays), place, is_stack)
        for arrays, place in groups:
            with located(place):
                yield InputSet(self._named(arrays), place, is_stack=True)

    def _groups(self, files: list[tuple[str | None, Path]]) -> list[tuple[Arrays, str]]:
        """Files of different inputs make one set."""
        groups: list[tuple[Arrays, str]] = []
        others = self._other_files([path for name, path in files if name is None])
        for name, path in files:
            arrays = self._read(path, name or (path.stem if path in others else None))
            if groups and groups[-1][0].keys().isdisjoint(arrays):
                earlier, place = groups.pop()
                groups.append((earlier | arrays, f"{place} and {path}"))
            else:
                groups.append((arrays, str(path)))
        return groups

    def _other_files(self, files: Iterable[Path]) -> list[Path]:
        """The `.npy` files, such as labels, beside those that are named after inputs."""
        single = [file for file in files if file.suffix.lower() == ".npy"]
        own = [file for file in single if file.stem in self._known]
        others = [file for file in single if file.stem not in self._known] if own else []
        if len(self._required) == 1 and others and (name := own[0].stem) in self._ports:
            first = StoredArray(own[0])  # an input may be called "0", as a sample may
            return [file for file in others if not self._could_be(name, first, StoredArray(file))]
        return others

    def _from_folder(
        self, folder: Path, *, is_inner: bool = False
    ) -> Iterator[tuple[Arrays, str, bool]]:
        with reporting(folder, "read"):
            shown = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
            inner = sorted((p for p in shown if p.is_dir() and not is_inner), key=_by_number)
        tensors = sorted((p for p in shown if _ONNX_INPUT.fullmatch(p.name)), key=_by_number)
        files = tensors or [p for p in shown if p.suffix.lower() in self._readers.keys() - {".pb"}]
        tests = [path for path in inner if path.name.lower().startswith("test_data_set")]
        if tests or (inner and not files):
            for each in tests or inner:
                yield from self._from_folder(each, is_inner=True)
        elif not files:
            what = (
                "holds no .npz, .npy or input_0.pb file, image or recording"
                if shown
                else "is empty"
            )
            raise PlanishError(f"the folder {what}; it needs a file of inputs", str(folder))
        elif any(f.stem in self._known and f.suffix.lower() == ".npy" for f in files) or tensors:
            groups = self._groups([(None, file) for file in files])
            is_stack = len(groups) == 1 and not (is_inner or tensors)
            yield from ((arrays, place, is_stack) for arrays, place in groups)
        else:
            yield from ((self._read(file, None), str(file), False) for file in files)

    def _read(self, path: Path, name: str | None) -> Arrays:
        with located(path):
            return self._readers.get(path.suffix.lower(), self._from_numpy)(path, name)

    def _from_numpy(self, path: Path, name: str | None) -> Arrays:
        if isinstance(arrays := numpy_file(path), StoredArray):
            return {name or self._only_input(path): arrays}
        if name is not None or not arrays:
            cause = "a .npz file must hold arrays under the inputs' names, with no NAME="
            raise PlanishError(cause)
        # The arrays `name[0]`, `name[1]` and so on are the sequence `name`.
        gathered: Arrays = dict(self._unless_unnamed(arrays))
        for name in self._known - gathered.keys():
            for key in takewhile(arrays.__contains__, (f"{name}[{index}]" for index in count())):
                if key not in self._known:
                    gathered.setdefault(name, []).append(gathered.pop(key).whole())
        return gathered

    def _from_onnx(self, path: Path, name: str | None) -> Arrays:
        """`input_N.pb` is the Nth input without a default, unless its tensor names another."""
        order = [n for n in self._old if n not in self._ports or self._ports[n].default is None]
        numbered = {f"input_{index}": each for index, each in enumerate(order)}
        guess = name or numbered.get(path.stem.lower())
        port = self._ports.get(guess or "")
        own, value = onnx_file(path, port.value.type if port else None)
        if _ONNX_INPUT.fullmatch(path.name) and not guess and own not in self._known:
            raise PlanishError(f"the model has fewer inputs; {self._listed}")
        known = name or (own if own in self._known else guess)
        return {known or self._only_input(path): value}

    def _only_input(self, path: Path) -> str:
        if path.stem in self._known or len(self._required) == 1:
            return path.stem if path.stem in self._known else self._required[0]
        raise PlanishError(f"say which input this is, as NAME={path}; {self._listed}")


def _is_path(item: object) -> bool:
    return isinstance(item, str | os.PathLike)


def _by_number(path: Path) -> tuple[int, str]:
    """Puts `set_2` before `set_10`."""
    return len(path.name), path.name
