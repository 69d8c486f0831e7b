"""What other packages and files add: each is an xDSL `Universe` of dialects and passes."""

from __future__ import annotations

import os
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from traceback import extract_tb
from types import ModuleType
from typing import TYPE_CHECKING

from planish.support.errors import PlanishError
from planish.support.files import reporting

if TYPE_CHECKING:
    from xdsl.ir import Dialect
    from xdsl.universe import Universe

_from_files: dict[Path, Universe] = {}


def universes() -> list[Universe]:
    return [*_installed(), *_from_files.values()]


def dialects() -> Iterator[Dialect]:
    """Returns the plugins' dialects that hold ops like the nn dialect's."""
    from planish.dialects.op import NnOp

    loaded = (load() for universe in universes() for load in universe.all_dialects.values())
    return (each for each in loaded if any(issubclass(op, NnOp) for op in each.operations))


@cache
def _installed() -> list[Universe]:
    from importlib.metadata import entry_points

    found = sorted(entry_points(group="xdsl.universe"), key=lambda entry: entry.name)
    return [entry.load() for entry in found if entry.name not in ("xdsl", "planish")]


def load_plugin(path: str | os.PathLike[str]) -> None:
    """Runs a Python file, and makes the ops and passes that it defines known from then on."""
    if (resolved := Path(path).resolve()) not in _from_files:
        module = _run(Path(path))
        universe = getattr(module, "UNIVERSE", None) or _universe_of(module)
        _require_new_names(universe, str(path))
        _from_files[resolved] = universe


@contextmanager
def loading(paths: Iterable[str | os.PathLike[str]]) -> Iterator[None]:
    """Loads the plugins at these paths for the block alone."""
    before = dict(_from_files)
    try:
        for path in paths:
            load_plugin(path)
        yield
    finally:
        _from_files.clear()
        _from_files.update(before)


def _run(path: Path) -> ModuleType:
    with reporting(path, "read"):
        source = path.read_bytes()
    module = ModuleType(f"planish_plugin_{len(_from_files)}_{path.stem}")
    module.__file__, sys.modules[module.__name__] = str(path), module  # dataclasses look there
    try:
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        lines = [f.lineno for f in extract_tb(error.__traceback__) if f.filename == str(path)]
        line = lines[-1] if lines else getattr(error, "lineno", None)
        cause = f"{type(error).__name__}: {error.msg if isinstance(error, SyntaxError) else error}"
        place = f"{path}:{line}" if line else str(path)
        raise PlanishError(f"the plugin cannot be loaded: {cause}", place) from error
    return module


def _universe_of(module: ModuleType) -> Universe:
    from xdsl.ir import Dialect, Operation
    from xdsl.passes import ModulePass
    from xdsl.universe import Universe

    classes = (each for each in vars(module).values() if isinstance(each, type))
    named = [
        kind for kind in classes if kind.__module__ == module.__name__ and "name" in vars(kind)
    ]
    ops = defaultdict(list)
    for kind in (kind for kind in named if issubclass(kind, Operation)):
        ops[kind.name.partition(".")[0] if "." in kind.name else ""].append(kind)
    return Universe(
        all_dialects={name: partial(Dialect, name, own) for name, own in ops.items()},
        all_passes={
            k.name: partial(lambda own: own, k) for k in named if issubclass(k, ModulePass)
        },
    )


def _require_new_names(universe: Universe, place: str) -> None:
    from xdsl.dialects import get_all_dialects

    if not universe.all_dialects and not universe.all_passes:
        raise PlanishError("the plugin defines no op and no pass that has a `name`", place)
    taken = {"", "nn", *get_all_dialects()}.union(*(u.all_dialects for u in _from_files.values()))
    for name in universe.all_dialects.keys() & taken:
        cause = f"the dialect '{name}' exists already" if name else "an op's name has no dialect"
        raise PlanishError(f"{cause}; name each op as in 'example.conv_relu'", place)
    for name in universe.all_passes:
        if name.startswith("nn-"):
            cause = f"the pass '{name}' has a name like Planish's own; choose another"
            raise PlanishError(cause, place)
