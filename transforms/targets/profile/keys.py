"""Checks the keys of a profile's tables, and the names in them. Letter case does not matter."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import cache
from typing import Any, NamedTuple

from onnx import defs

from planish.formats.onnx.mappings import READERS
from planish.support.errors import PlanishError, nearest


class ProfileKey(NamedTuple):
    kind: type
    description: str
    item_kinds: tuple[type, ...] = ()

    def takes(self, value: Any) -> bool:
        if isinstance(value, list) and any(type(item) not in self.item_kinds for item in value):
            return False
        return type(value) is self.kind and not (isinstance(value, int) and value < 0)


COUNT = ProfileKey(int, "a whole number")
SWITCH = ProfileKey(bool, "true or false")
TEXT = ProfileKey(str, "text in quotes")
DTYPES = ProfileKey(list, 'a list of names, as in ["float32", "int64"]', (str,))


def checked_keys(
    given: Mapping[str, Any], keys: Mapping[str, ProfileKey], owner: str
) -> dict[str, Any]:
    table = {key.lower(): value for key, value in given.items()}
    if len(table) < len(given):
        raise PlanishError("a key is given twice, in different letter case")
    for key, value in table.items():
        if key not in keys:
            hint = nearest(key, keys) or f"; the keys are {', '.join(keys)}"
            raise PlanishError(f"{owner} has no key '{key}'{hint}")
        if not keys[key].takes(value):
            raise PlanishError(f"'{key}' must be {keys[key].description}")
    return table


@cache
def schemas_by_type() -> Mapping[str, list[Any]]:
    """Every version of each op, by its type with any domain."""
    found = defaultdict(list)
    for schema in defs.get_all_schemas_with_history():
        found[f"{schema.domain}.{schema.name}".lstrip(".")].append(schema)
    return dict(found)


@cache
def _known_op_types() -> Mapping[str, str]:
    typed = (f"{domain}.{name}".lstrip(".") for domain, name in READERS)  # a vendor's too
    return {name.lower(): name for name in (*schemas_by_type(), *typed)}


def op_types(names: Iterable[str]) -> list[str]:
    """Checks op types and mends their case. A glob, or a name with a domain, is taken on trust."""
    known, names = _known_op_types(), [name.strip() for name in names]
    if wrong := [n for n in names if not {".", "*"} & set(n) and n.lower() not in known]:
        plain = [name for name in known.values() if "." not in name]
        raise PlanishError("\n  ".join(f"ONNX has no op '{n}'{nearest(n, plain)}" for n in wrong))
    return [known.get(name.lower(), name) for name in names]


OPS = ProfileKey(list, 'a list of names, as in ["Add", "Mul"]', (str,))


def one_of(name: str, known: Collection[str], complaint: str) -> str:
    if name in known:
        return name
    by_case = {each.lower(): each for each in known}
    if name.lower() in by_case:
        return by_case[name.lower()]
    hint = nearest(name, known) or f"; there are {', '.join(by_case.values())}"
    raise PlanishError(f"{complaint} '{name}'{hint}")
