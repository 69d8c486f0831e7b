"""Reads a profile's file."""

import math
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from planish.dialects.dtypes import DType, named
from planish.execution.engine_names import RUNTIMES
from planish.formats.models import read_text
from planish.formats.onnx.proto.bindings import newest_opset
from planish.formats.onnx.versions import check_opset
from planish.support.errors import PlanishError, located, nearest
from planish.transforms.registry import SHIPPED_PROFILES
from planish.transforms.rewrite.options import DTYPE_NAMES
from planish.transforms.targets.profile.conditions import CONDITIONS
from planish.transforms.targets.profile.keys import (
    COUNT,
    DTYPES,
    OPS,
    SWITCH,
    TEXT,
    ProfileKey,
    checked_keys,
    one_of,
    op_types,
    schemas_by_type,
)
from planish.transforms.targets.profile.limits import Limits
from planish.transforms.targets.profile.op_limits import EVERY_TENSOR, Allowed, OpLimits, Port
from planish.transforms.targets.profile.quantization import extended_forms


def _dtypes_named(names: Iterable[str]) -> frozenset[DType]:
    return frozenset(map(named, names))


FORMAT = 1

_LONGEST_CHAIN = 16

_RULES = ProfileKey(list, 'a list of names, as in ["fuse-gelu"]', (str,))
_KEYS = {
    "format": COUNT,
    "extends": ProfileKey(str, "the name or the path of a profile"),
    "tested_with": TEXT,
    "engine": TEXT,
    "opset": COUNT,
    "max_opset": COUNT,
    "ops": OPS,
    "with_ops": OPS,
    "without_ops": OPS,
    "vendor_ops": OPS,
    "with_rules": _RULES,
    "without_rules": _RULES,
    "onnxruntime_kernels": SWITCH,
    "cuda_kernels": SWITCH,
    "suggested_dtype": TEXT,
    "static_shapes": SWITCH,
    "fix_implied_sizes": SWITCH,
    "name_open_sizes": SWITCH,
    "explicit_attributes": SWITCH,
    "may_fail_when_empty": SWITCH,
    "dtypes": DTYPES,
    "max_rank": COUNT,
    "op": ProfileKey(dict, "a table for each op, as in [op.Conv]"),
    "quantization": ProfileKey(dict, "a table, as in [quantization]"),
}


def read_profile(name: str) -> Limits:
    """Reads the shipped profile of this name, or else the file at this path."""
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
    table = checked_keys(given, _KEYS, "a profile")
    table.pop("format", None)
    if not table:
        raise PlanishError("the profile is empty; it needs at least 'opset' or 'ops'")
    return table


def _base(name: str, path: Path, depth: int) -> Limits:
    if name.lower() in SHIPPED_PROFILES:
        return _shipped(name.lower())
    if "\0" in name or not (path.parent / name).is_file():
        choices = f"; give {', '.join(SHIPPED_PROFILES)} or a file beside this one"
        hint = nearest(name, SHIPPED_PROFILES) or choices
        raise PlanishError(f"there is no profile '{name}' to extend{hint}")
    if depth == _LONGEST_CHAIN:
        raise PlanishError(f"profiles extend each other in a circle, or over {depth} deep")
    return _read(path.parent / name, depth + 1)


def _extended(base: Limits, table: dict[str, Any]) -> Limits:
    """A key replaces that of `base`. Only the exceptions and the tables add up."""
    if "opset" in table:
        check_opset(table["opset"])
    if "max_opset" in table:  # the device may know newer ones than we do
        check_opset(min(table["max_opset"], newest_opset()))
    if "engine" in table:
        table["engine"] = engine = table["engine"].lower()
        if engine not in RUNTIMES:
            hint = nearest(engine, RUNTIMES) or f"; the engines are {', '.join(RUNTIMES)}"
            raise PlanishError(f"there is no engine '{engine}'{hint}")
    if "suggested_dtype" in table:
        table["suggested_dtype"] = one_of(
            table["suggested_dtype"], DTYPE_NAMES, "there is no dtype"
        )
    if "vendor_ops" in table:
        table["vendor_ops"] = tuple(name.strip() for name in table["vendor_ops"])
    if "ops" in table:
        table["ops"] = frozenset(op_types(table["ops"]))
        table.setdefault("vendor_ops", None)
    exceptions = [] if "ops" in table else list(base.exceptions)
    for key, has in ("without_ops", False), ("with_ops", True):
        exceptions += ((op_type, has) for op_type in op_types(table.pop(key, [])))
    for key in "with_rules", "without_rules":
        table[key] = getattr(base, key).union(name.strip().lower() for name in table.get(key, ()))
    if "dtypes" in table:
        table["dtypes"] = _dtypes_named(table["dtypes"])
    table["op"] = _extended_op_limits(base.op, table.get("op", {}))
    table["quantization"] = extended_forms(base.quantization, table.get("quantization", {}))
    return replace(base, exceptions=tuple(exceptions), **table)


_PORTS = ProfileKey(list, "a list of inputs, by ONNX's names or by positions from 0", (str, int))
_OP_KEYS = {
    "dtypes": DTYPES,
    "input_dtypes": ProfileKey(dict, 'a table, as in { indices = ["int32"] }'),
    "min_rank": COUNT,
    "max_rank": COUNT,
    "attributes": ProfileKey(dict, "a table, as in { strides = { max = 2 } }"),
    "constant": _PORTS,
    "not_constant": _PORTS,
    "absent": _PORTS,
    "fixed_axes": ProfileKey(list, "a list of axes, as in [1]", (int,)),
    "needs": ProfileKey(list, 'a list of names, as in ["symmetric_pads"]', (str,)),
    "not_after": OPS,
    "explicit_attributes": SWITCH,
    "gives_wrong_values": ProfileKey(str, "a text that says how"),
}
_SCALARS = (int, float, bool, str)


def _extended_op_limits(
    base: Mapping[str, OpLimits], tables: Mapping[str, Any]
) -> dict[str, OpLimits]:
    limits = dict(base)
    for op_type, table in zip(op_types(tables), tables.values(), strict=True):
        try:
            if "*" in op_type or not isinstance(table, dict):
                raise PlanishError("each op needs a table of its own, as in [op.Conv]")
            limits[op_type] = _extended_op(limits.get(op_type, OpLimits()), op_type, table)
        except PlanishError as error:
            raise PlanishError(f"[op.{op_type}]: {error.message}") from None
    return limits


def _extended_op(base: OpLimits, op_type: str, given: Mapping[str, Any]) -> OpLimits:
    table, names = checked_keys(given, _OP_KEYS, "an op"), _Names(op_type)
    dtypes: dict[Port, frozenset[DType]] = dict(base.dtypes)
    if "dtypes" in table:
        dtypes[EVERY_TENSOR] = _dtypes_named(table["dtypes"])
    for name, listed in table.pop("input_dtypes", {}).items():
        if not DTYPES.takes(listed):
            raise PlanishError(f"the types of '{name}' must be {DTYPES.description}")
        dtypes[names.port(int(name) if name.isdecimal() else name)] = _dtypes_named(listed)
    attributes = dict(base.attributes)
    for name, value in table.get("attributes", {}).items():
        attributes[names.attribute(name)] = _allowed(name, value)
    for key in table.keys() & {"constant", "not_constant", "absent"}:
        table[key] = map(names.port, table[key])
    if "not_after" in table:
        table["not_after"] = op_types(table["not_after"])
    if "needs" in table:
        table["needs"] = (one_of(name, CONDITIONS, "an op has no need") for name in table["needs"])
    lists = {key: tuple(value) for key, value in table.items() if _OP_KEYS[key].kind is list}
    return replace(base, **{**table, **lists, "dtypes": dtypes, "attributes": attributes})


class _Names:
    """The names of an op's ports and attributes, in any version. A vendor's op has no schema."""

    def __init__(self, op_type: str) -> None:
        self._schemas = schemas_by_type().get(op_type, [])

    def port(self, given: Port) -> Port:
        if isinstance(given, int) and given >= 0:
            return given
        if not self._schemas:
            raise PlanishError(f"give this op's inputs by their positions from 0, not as '{given}'")
        ports = [port.name for s in self._schemas for port in (*s.inputs, *s.outputs)]
        return one_of(str(given), ports, "it has no input or output")

    def attribute(self, given: str) -> str:
        inputs = (port.name for schema in self._schemas for port in schema.inputs)
        known = [*inputs, *(name for schema in self._schemas for name in schema.attributes)]
        return one_of(given, known, "it has no attribute") if self._schemas else given


def _allowed(name: str, given: Any) -> Allowed:
    if isinstance(given, dict):
        bounds = {key.lower(): bound for key, bound in given.items()}
        is_range = all(type(bound) in (int, float) and bound == bound for bound in bounds.values())
        if bounds and is_range and bounds.keys() <= {"min", "max"}:
            return Allowed(None, bounds.get("min", -math.inf), bounds.get("max", math.inf))
    elif choices := given if isinstance(given, list) else [given]:
        items = (item for each in choices for item in (each if type(each) is list else [each]))
        if all(type(item) in _SCALARS for item in items):
            return Allowed(tuple(tuple(each) if type(each) is list else each for each in choices))
    raise PlanishError(f"'{name}' must be a value, a list of values, or {{ min = 1, max = 2 }}")
