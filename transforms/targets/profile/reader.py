"""Reads a profile's file."""

import tomllib
from pathlib import Path
from typing import Any

from onnx import defs

from planish.dialects import dtypes
from planish.formats.models import read_text
from planish.formats.onnx.mappings import READERS
from planish.formats.onnx.versions import check_opset
from planish.support.errors import PlanishError, located, nearest

FORMAT = 1

_KEYS: dict[str, tuple[type, str]] = {
    "format": (int, "a whole number"),
    "opset": (int, "a whole number"),
    "ops": (list, 'a list of names, as in ["Add", "Mul"]'),
    "static_shapes": (bool, "true or false"),
    "dtypes": (list, 'a list of names, as in ["float32", "int64"]'),
    "max_rank": (int, "a whole number"),
}


def read_profile(path: Path, asked_opset: int | None) -> dict[str, Any]:
    """The fields of a `Profile` that the file sets."""
    with located(path):
        try:
            table = _checked(tomllib.loads(read_text(path)))
        except ValueError as error:  # also from a number with thousands of digits
            raise PlanishError(f"the profile is not valid TOML: {error}") from None
        except RecursionError:
            raise PlanishError("the profile is nested too deeply") from None
        opset = table.get("opset", asked_opset)
        if opset is not None:
            check_opset(opset)
        if asked_opset not in (None, opset):
            raise PlanishError(f"the profile has opset {opset}, but --opset says {asked_opset}")
        if "ops" in table:
            table["ops"] = _ops(table["ops"])
        if "dtypes" in table:
            table["dtypes"] = frozenset(map(dtypes.named, table["dtypes"]))
        return {key: value for key, value in table.items() if key != "format"}


def _checked(given: dict[str, Any]) -> dict[str, Any]:
    table = {key.lower(): value for key, value in given.items()}
    if len(table) < len(given):
        raise PlanishError("a key is given twice, in different letter case")
    if type(version := table.get("format")) is int and version != FORMAT:
        raise PlanishError(f"the profile has format {version}; this Planish reads format {FORMAT}")
    for key, value in table.items():
        if key not in _KEYS:
            hint = nearest(key, _KEYS) or f"; the keys are {', '.join(_KEYS)}"
            raise PlanishError(f"a profile has no key '{key}'{hint}")
        kind, description = _KEYS[key]
        is_wrong = type(value) is not kind or (isinstance(value, int) and value < 0)
        if is_wrong or (kind is list and not all(isinstance(item, str) for item in value)):
            raise PlanishError(f"'{key}' must be {description}")
    if not table.keys() - {"format"}:
        raise PlanishError("the profile is empty; it needs at least 'opset' or 'ops'")
    return table


def _ops(names: list[str]) -> frozenset[str]:
    """A name with a domain, as in `com.microsoft.Gelu`, is taken on trust."""
    schemas = defs.get_all_schemas()
    known = {schema.name.lower(): schema.name for schema in schemas if not schema.domain}
    known |= {name.lower(): name for domain, name in READERS if not domain}  # a vendor's too
    names = [name.strip() for name in names]
    if wrong := [name for name in names if "." not in name and name.lower() not in known]:
        lines = (f"ONNX has no op '{name}'{nearest(name, known.values())}" for name in wrong)
        raise PlanishError("\n  ".join(lines))
    return frozenset(known.get(name.lower(), name) for name in names)
