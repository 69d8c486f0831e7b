"""Reads a profile's file."""

import tomllib
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from planish.execution.engine_names import RUNTIMES
from planish.formats.models import read_text
from planish.formats.onnx.proto.bindings import newest_opset
from planish.formats.onnx.versions import check_opset
from planish.support.errors import PlanishError, located, nearest
from planish.transforms.registry import SHIPPED_PROFILES
from planish.transforms.targets.profile.limits import Limits
from planish.transforms.targets.profile.op_tables import extended_op_limits
from planish.transforms.targets.profile.tables import (
    COUNT,
    DTYPES,
    SWITCH,
    TEXT,
    ProfileKey,
    checked,
    dtypes_named,
    op_types,
)

FORMAT = 1

_LONGEST_CHAIN = 16

_OPS = ProfileKey(list, 'a list of names, as in ["Add", "Mul"]', (str,))
_KEYS = {
    "format": COUNT,
    "extends": ProfileKey(str, "the name or the path of a profile"),
    "tested_with": TEXT,
    "engine": TEXT,
    "opset": COUNT,
    "max_opset": COUNT,
    "ops": _OPS,
    "with_ops": _OPS,
    "without_ops": _OPS,
    "onnxruntime_kernels": SWITCH,
    "static_shapes": SWITCH,
    "fix_implied_sizes": SWITCH,
    "may_fail_when_empty": SWITCH,
    "dtypes": DTYPES,
    "max_rank": COUNT,
    "op": ProfileKey(dict, "a table for each op, as in [op.Conv]"),
}


def read_profile(name: str) -> Limits:
    """`name` is that of a shipped profile, or a path."""
    return _shipped(name.lower()) if name.lower() in SHIPPED_PROFILES else _read(Path(name), 0)


@cache
def _shipped(name: str) -> Limits:
    return _read(SHIPPED_PROFILES[name], 0)


def _read(path: Path, depth: int) -> Limits:
    with located(path):
        try:
            table = _checked(tomllib.loads(read_text(path)))
        except ValueError as error:  # also from a number with thousands of digits
            raise PlanishError(f"the profile is not valid TOML: {error}") from None
        except RecursionError:
            raise PlanishError("the profile is nested too deeply") from None
        base = _base(table.pop("extends"), path, depth) if "extends" in table else Limits()
        return _extended(base, table)


def _checked(given: dict[str, Any]) -> dict[str, Any]:
    version = next((value for key, value in given.items() if key.lower() == "format"), FORMAT)
    if type(version) is int and version != FORMAT:
        raise PlanishError(f"the profile has format {version}; this Planish reads format {FORMAT}")
    table = checked(given, _KEYS, "a profile")
    table.pop("format", None)
    if not table:
        raise PlanishError("the profile is empty; it needs at least 'opset' or 'ops'")
    return table


def _base(name: str, path: Path, depth: int) -> Limits:
    if name.lower() in SHIPPED_PROFILES:
        return _shipped(name.lower())
    if "\0" in name or not (path.parent / name).is_file():
        hint = (
            nearest(name, SHIPPED_PROFILES)
            or f"; give {', '.join(SHIPPED_PROFILES)} or a file beside this one"
        )
        raise PlanishError(f"there is no profile '{name}' to extend{hint}")
    if depth == _LONGEST_CHAIN:
        raise PlanishError(f"profiles extend each other in a circle, or over {depth} deep")
    return _read(path.parent / name, depth + 1)


def _extended(base: Limits, table: dict[str, Any]) -> Limits:
    """A key replaces that of `base`. Only the exceptions and the ops' tables add up."""
    if "opset" in table:
        check_opset(table["opset"])
    if "max_opset" in table:  # the device may know newer ones than we do
        check_opset(min(table["max_opset"], newest_opset()))
    if "engine" in table:
        table["engine"] = engine = table["engine"].lower()
        if engine not in RUNTIMES:
            hint = nearest(engine, RUNTIMES) or f"; the engines are {', '.join(RUNTIMES)}"
            raise PlanishError(f"there is no engine '{engine}'{hint}")
    if "ops" in table:
        table["ops"] = frozenset(op_types(table["ops"]))
    exceptions = [] if "ops" in table else list(base.exceptions)
    for key, has in ("without_ops", False), ("with_ops", True):
        exceptions += ((op_type, has) for op_type in op_types(table.pop(key, [])))
    if "dtypes" in table:
        table["dtypes"] = dtypes_named(table["dtypes"])
    table["op"] = extended_op_limits(base.op, table.get("op", {}))
    return replace(base, exceptions=tuple(exceptions), **table)
