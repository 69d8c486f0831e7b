"""Reads the tables `[op.NAME]` of a profile."""

import math
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from planish.dialects.dtypes import DType
from planish.support.errors import PlanishError, nearest
from planish.transforms.targets.profile.conditions import CONDITIONS
from planish.transforms.targets.profile.op_limits import EVERY_TENSOR, Allowed, OpLimits, Port
from planish.transforms.targets.profile.tables import (
    COUNT,
    DTYPES,
    ProfileKey,
    checked,
    dtypes_named,
    op_types,
    schemas_by_type,
)

_PORTS = ProfileKey(list, "a list of inputs, by ONNX's names or by positions from 0", (str, int))
_KEYS = {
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
    "gives_wrong_values": ProfileKey(str, "a text that says how"),
}
_SCALARS = (int, float, bool, str)


def extended_op_limits(
    base: Mapping[str, OpLimits], tables: Mapping[str, Any]
) -> dict[str, OpLimits]:
    limits = dict(base)
    for op_type, table in zip(op_types(tables), tables.values(), strict=True):
        try:
            if "*" in op_type or not isinstance(table, dict):
                raise PlanishError("each op needs a table of its own, as in [op.Conv]")
            limits[op_type] = _extended(limits.get(op_type, OpLimits()), op_type, table)
        except PlanishError as error:
            raise PlanishError(f"[op.{op_type}]: {error.message}") from None
    return limits


def _extended(base: OpLimits, op_type: str, given: Mapping[str, Any]) -> OpLimits:
    table, names = checked(given, _KEYS, "an op"), _Names(op_type)
    dtypes: dict[Port, frozenset[DType]] = dict(base.dtypes)
    if "dtypes" in table:
        dtypes[EVERY_TENSOR] = dtypes_named(table["dtypes"])
    for name, listed in table.pop("input_dtypes", {}).items():
        if not DTYPES.takes(listed):
            raise PlanishError(f"the types of '{name}' must be {DTYPES.description}")
        dtypes[names.port(int(name) if name.isdecimal() else name)] = dtypes_named(listed)
    attributes = dict(base.attributes)
    for name, value in table.get("attributes", {}).items():
        attributes[names.attribute(name)] = _allowed(name, value)
    for key in table.keys() & {"constant", "not_constant", "absent"}:
        table[key] = map(names.port, table[key])
    if "needs" in table:
        table["needs"] = (_one_of(name, CONDITIONS, "an op has no need") for name in table["needs"])
    lists = {key: tuple(value) for key, value in table.items() if _KEYS[key].kind is list}
    return replace(base, **{**table, **lists, "dtypes": dtypes, "attributes": attributes})


class _Names:
    """Those of an op in any of its versions. A vendor's op has no schema to check them by."""

    def __init__(self, op_type: str) -> None:
        self._schemas = schemas_by_type().get(op_type, [])

    def port(self, given: Port) -> Port:
        if isinstance(given, int) and given >= 0:
            return given
        if not self._schemas:
            raise PlanishError(f"give this op's inputs by their positions from 0, not as '{given}'")
        ports = [port.name for s in self._schemas for port in (*s.inputs, *s.outputs)]
        return _one_of(str(given), ports, "it has no input or output")

    def attribute(self, given: str) -> str:
        inputs = (port.name for schema in self._schemas for port in schema.inputs)
        known = [*inputs, *(name for schema in self._schemas for name in schema.attributes)]
        return _one_of(given, known, "it has no attribute") if self._schemas else given


def _one_of(name: str, known: Collection[str], complaint: str) -> str:
    by_case = {each.lower(): each for each in known}
    if name in known or name.lower() in by_case:
        return name if name in known else by_case[name.lower()]
    hint = nearest(name, known) or f"; there are {', '.join(by_case.values())}"
    raise PlanishError(f"{complaint} '{name}'{hint}")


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
