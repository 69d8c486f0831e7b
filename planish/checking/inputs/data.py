"""Inputs that the user gives, and `.npz` files for them."""

import os
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count, takewhile
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from planish.checking.inputs.generate import InputGenerator
from planish.checking.inputs.sizes import element_tensor
from planish.checking.inputs.trials import ORDINARY
from planish.dialects import dims
from planish.dialects.attributes import MapType, OptionalType, SequenceType
from planish.dialects.cache_ports import PAST_LENGTH
from planish.dialects.dtypes import STRING, UNKNOWN, Array
from planish.dialects.model import Port
from planish.execution.loaded_model import LoadedModel
from planish.execution.values import Feeds, describe, with_text
from planish.support.errors import PlanishError, located, nearest
from planish.support.files import replacing, reporting

File: TypeAlias = str | os.PathLike[str]
Data: TypeAlias = Mapping[str, Any] | File | Sequence[File]
"""Arrays by input name; or files, each `FILE.npz`, `FILE.npy` or `NAME=FILE.npy`."""

MOST_SAMPLES = 1024
_GENERATED_SIZE = 8


def given_inputs(data: Data, ports: Sequence[Port]) -> dict[str, Any]:
    by_name = {port.name: port for port in ports}
    if isinstance(data, Mapping):
        try:
            return {name: validated(name, value, by_name) for name, value in data.items()}
        except (TypeError, ValueError) as error:
            raise PlanishError(f"data must hold arrays: {error}") from None
    feeds: dict[str, Any] = {}
    for item in [data] if isinstance(data, str | os.PathLike) else data:
        name, path = split_name(os.fspath(item), by_name)
        with located(path):
            for key, value in read_arrays(path, name, by_name):
                if key in feeds:
                    raise PlanishError(f"the input '{key}' is given twice")
                feeds[key] = validated(key, value, by_name)
    return feeds


def split_sets(data: Data) -> list[Data]:
    """Splits data into sets: one for each file in a folder. Other files go with every set."""
    if isinstance(data, Mapping):
        return [data]
    items = [data] if isinstance(data, str | os.PathLike) else data
    shared = [item for item in items if not Path(item).is_dir()]
    files = [file for item in items if Path(item).is_dir() for file in sample_files(Path(item))]
    return [[file, *shared] for file in files[:MOST_SAMPLES]] or [shared]


def input_sets(data: Data, model: LoadedModel) -> list[Feeds]:
    """Reads each set. Missing inputs are generated as for a check, and a missing cache is empty."""
    sets: list[Feeds] = []
    for number, each in enumerate(split_sets(data)):
        feeds = given_inputs(each, model.inputs)
        if any(port.name not in feeds and port.default is None for port in model.inputs):
            generator = InputGenerator(model, feeds)
            no_past = {s: 0 for s in generator.dimensions.symbols if dims.label(s) == PAST_LENGTH}
            sizes = generator.dimensions.choose(1, [_GENERATED_SIZE], no_past)
            feeds = generator.make(sizes, ORDINARY, number)
        sets.append(feeds)
    return sets


def sample_files(folder: Path) -> list[Path]:
    with reporting(folder, "read"):
        shown = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    if not (files := [path for path in shown if path.suffix.lower() in (".npz", ".npy")]):
        what = "holds no .npz or .npy file" if shown else "is empty"
        raise PlanishError(f"the folder {what}; it needs one for each set of inputs", str(folder))
    return files


def split_name(item: str, names: Iterable[str]) -> tuple[str | None, Path]:
    """Splits `NAME=FILE`, or takes a bare `FILE`. Names and paths may both hold `=`."""
    if "=" not in item or Path(item).exists():
        return None, Path(item)
    known = (name for name in names if item.startswith(f"{name}="))
    name = max(known, key=len, default=item.partition("=")[0])
    return name, Path(item[len(name) + 1 :])


def read_arrays(
    path: Path, name: str | None, ports: Mapping[str, Port]
) -> Iterable[tuple[str, Any]]:
    try:
        with reporting(path, "read"), path.open("rb") as file:
            if not file.peek(6).startswith((b"\x93NUMPY", b"PK")):
                raise PlanishError("this is not a .npy or .npz file")
            loaded = np.load(file, allow_pickle=False)
            if isinstance(loaded, np.ndarray):
                return [(name or _only_input(path, ports), loaded)]
            arrays = dict(loaded)
    except PlanishError:
        raise
    except Exception as error:  # NumPy evaluates a header as Python, and zipfile has many kinds
        if "allow_pickle" in str(error):
            cause = "it holds pickled Python objects, which are never loaded; save plain arrays"
            raise PlanishError(cause) from error
        raise PlanishError(f"the file is damaged: {error}") from error
    if name is not None or not arrays:
        raise PlanishError("a .npz file must hold arrays under the inputs' names, with no NAME=")
    if list(arrays) == ["arr_0"] and len(ports) == 1:
        return [(next(iter(ports)), arrays["arr_0"])]
    return _with_sequences(arrays, ports).items()


def _only_input(path: Path, ports: Mapping[str, Port]) -> str:
    required = [name for name, port in ports.items() if port.default is None]
    if path.stem in ports or len(required) == 1:
        return path.stem if path.stem in ports else required[0]
    raise PlanishError(f"say which input this is, as NAME={path}; {_listed(ports)}")


def _listed(ports: Iterable[str]) -> str:
    return f"the inputs are: {', '.join(ports) or 'none'}"


def _with_sequences(arrays: dict[str, Array], ports: Mapping[str, Port]) -> dict[str, Any]:
    """Gathers the arrays `name[0]`, `name[1]` and so on into the sequence `name`."""
    gathered: dict[str, Any] = dict(arrays)
    for name in ports.keys() - arrays.keys():
        for key in takewhile(arrays.__contains__, (f"{name}[{index}]" for index in count())):
            if key not in ports:
                gathered.setdefault(name, []).append(gathered.pop(key))
    return gathered


def validated(name: str, value: Any, ports: Mapping[str, Port]) -> Any:
    if name not in ports:
        hint = nearest(name, ports) or f"; {_listed(ports)}"
        raise PlanishError(f"the model has no input '{name}'{hint}")
    type = ports[name].value.type
    if isinstance(type, OptionalType):
        if value is None:
            return None
        type = type.element
    if isinstance(type, SequenceType):
        return [_validated_array(ports[name], item) for item in value]
    is_map = isinstance(value, dict) and isinstance(type, MapType)
    return value if is_map else _validated_array(ports[name], value)


def _validated_array(port: Port, value: Any) -> Array:
    tensor, array = element_tensor(port), np.asarray(value)
    dtype = tensor.dtype
    if dtype is not UNKNOWN and array.dtype.kind == "V" == dtype.numpy.kind:
        # NumPy saves bfloat16 and its like as raw bytes.
        array = array.view(dtype.numpy) if array.itemsize == dtype.numpy.itemsize else array
    array = array.astype(array.dtype.newbyteorder("="), copy=False)
    is_text = array.dtype.kind in "OSU"
    type_fits = dtype is UNKNOWN or (is_text if dtype is STRING else array.dtype == dtype.numpy)
    pairs = zip(tensor.shape or (), array.shape, strict=False)
    shape_fits = tensor.shape is None or (
        tensor.rank == array.ndim and all(a == b for a, b in pairs if isinstance(a, int))
    )
    if not (type_fits and shape_fits):
        shape = "" if tensor.shape is None else list(tensor.shape)
        wanted = f"{'string' if dtype is STRING else dtype.name}{shape}"
        raise PlanishError(f"the input '{port.name}' must be {wanted}, not {describe(array)}")
    return np.asarray(with_text(array))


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
