"""The parsers of options' values. Each takes a flag's text, and the Python values that suit it."""

import math
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from copy import copy
from itertools import tee
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np


class ValueParser(NamedTuple):
    """Turns a keyword's value, or a flag's text, into the value of an option."""

    parse: Callable[[Any], Any]
    """It raises one of `PARSE_ERRORS` for a wrong value."""
    expected: str
    """What it takes, for an error."""
    nargs: int | str | None = None
    """How many words follow the flag, as in argparse."""
    repeats: bool = False
    """Whether the flag may be repeated. `parse` then gets all its words as one list."""
    expected_text: str | None = None
    """What the flag takes, where `expected` speaks of Python's values."""


PARSE_ERRORS = TypeError, ValueError, OverflowError

_SIZED = re.compile(r"(.+?=[^=,()]*(?=,)|.+),?")
"""A comma after a size ends a NAME=SIZE word. One in a formula's parentheses does not."""


def _only(kind: Any, value: Any) -> Any:
    if not isinstance(value, kind):
        raise TypeError
    return value


def _text(value: Any) -> str:
    return str(_only(str, value))


def path(value: Any) -> str:
    if b"\0" in os.fsencode(text := _text(os.fspath(value))):
        raise ValueError
    return text


def _switch(value: Any) -> bool:
    """It does not take just any truth value, since "false" would count as true."""
    if _only(Integral | np.bool_, value) not in (0, 1):
        raise ValueError
    return bool(value)


def _number(value: Any) -> float:
    if isinstance(value, bool | bytes) or math.isnan(number := float(value)):
        raise ValueError
    return number


def _integer(value: Any) -> int:
    if not (number := _number(value)).is_integer() or abs(number) > 2**63:
        raise ValueError
    return int(number)


def _byte_count(value: Any) -> int:
    """The text may have a unit, as in `60MB`, `1.5 GiB` or `500k`."""
    if isinstance(value, str) and (unit := re.search(r"([kmg]?)(i?)b?\s*$", value.lower())):
        power = " kmg".index(unit[1] or " ")
        value = float(value[: unit.start()]) * (1024 if unit[2] else 1000) ** power
    if (count := round(_number(value))) <= 0:
        raise ValueError
    return count


def _opset(value: Any) -> int:
    if not isinstance(value, str) or value.strip().lower() != "latest":
        return _integer(value)
    from onnx.defs import onnx_opset_version

    return onnx_opset_version()


def _dtype(value: Any) -> str:
    if isinstance(value, str):
        return value
    is_numpy = isinstance(value, np.dtype) or issubclass(value, np.generic)
    return _text(np.dtype(value).name if is_numpy else None)


def _words(value: Any) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else tuple(map(_text, value))


def _switch_or_words(value: Any) -> bool | tuple[str, ...]:
    return (_words(value) or False) if isinstance(value, Iterable) else _switch(value)


def _names(value: Any) -> tuple[str, ...]:
    return tuple(name.strip() for word in _words(value) for name in word.split(","))


def _size(value: Any) -> Any:
    return value if value is None or isinstance(value, str) else _integer(value)


def _ordered(value: Any, parse: Callable[[Any], Any]) -> list[Any]:
    """The parsed items of a value that is one item, or any nesting of them."""
    if isinstance(value, Mapping | set | frozenset | bytes):
        raise TypeError
    is_iterable = isinstance(value, Iterable) and not isinstance(value, str | np.ndarray)
    items = np.array(list(value) if is_iterable else value, object)
    return [parse(item) for item in items.ravel()]


def _shape(value: Any) -> Any:
    return value if isinstance(value, str) else _ordered(value, _size)


def _by_name(parse: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """A parser of the flag's words, or of a mapping whose values `parse` takes."""

    def parse_all(value: Any) -> Any:
        if not isinstance(value, Mapping):
            return _words(value)
        return {_text(k): None if v is None else parse(v) for k, v in value.items()}

    return parse_all


def _port_type(value: Any) -> str:
    return value.__name__ if value is float or value is bool else _dtype(value)


def _per_channel(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _per_channel(numbers) for key, numbers in value.items()}
    return _ordered(value, lambda item: item if isinstance(item, str) else float(item))


def _dims(value: Any) -> Any:
    if isinstance(value, Mapping):
        return _by_name(_size)(value)
    parts = (part for word in _words(value) for part in _SIZED.findall(word) or [word])
    pairs = [part.rpartition("=") for part in parts]
    if not all(name.strip() and size.strip() for name, _, size in pairs):
        raise ValueError
    return tuple(f"{name.strip()}={size.strip()}" for name, _, size in pairs)


def _sizes(value: Any) -> dict[str, int]:
    if not isinstance(value, Mapping):
        words = _dims(value)
        value = dict(word.rsplit("=", 1) for word in words)
        if len(value) < len(words) or not all(size.isdecimal() for size in value.values()):
            raise ValueError
    return {_text(name): _integer(size) for name, size in value.items()}


class _Replayed:
    """Gives the same items each time, as a loader that shuffles or a generator does not."""

    def __init__(self, items: Iterable[Any]) -> None:
        (self._items,) = tee(items, 1)

    def __iter__(self) -> Iterator[Any]:
        return copy(self._items)


def _data(value: Any) -> Any:
    """Takes what `_samples` does, for those who read it more than once."""
    if isinstance(value := _samples(value), str):
        return [value]
    if isinstance(value, Mapping):
        return {_text(name): array for name, array in value.items()}
    if hasattr(value, "__array__"):
        return {"arr_0": value}  # NumPy's name for the first unnamed array
    if isinstance(value, list):
        return [_only(Iterable, item) for item in value]
    return _Replayed(value)


def _samples(value: Any) -> Any:
    if isinstance(value, str | os.PathLike):
        return path(value)
    if isinstance(value, bytes) or not (
        isinstance(value, Iterable) or hasattr(value, "__getitem__")
    ):
        raise TypeError
    if isinstance(value, list | tuple):
        return [path(item) if isinstance(item, str | os.PathLike) else item for item in value]
    return value


def _many(parse: Callable[[Any], Any], expected: str) -> ValueParser:
    return ValueParser(parse, expected, nargs="+", repeats=True)


SWITCH = ValueParser(_switch, "True or False", nargs=0)
WORD = ValueParser(lambda value: _text(value).lower(), "a string")
INTEGER = ValueParser(_integer, "a whole number")
NUMBER = ValueParser(_number, "a number")
BYTES = ValueParser(lambda value: int(min(_number(value), 2**62)), "a number of bytes")
FILE_SIZE = ValueParser(_byte_count, "a number of bytes, or a size such as '60MB'")
OPSET = ValueParser(_opset, "a whole number or 'latest'")
DTYPE = ValueParser(_dtype, "'fp16', 'bf16' or 'fp32'")
TARGET = ValueParser(path, "a target's name or the path of a profile")
NAMES = ValueParser(_names, "a name or a list of names", repeats=True)
GLOBS = _many(_words, "a name or a glob, or a list of them")
SWITCH_OR_NAMES = ValueParser(
    _switch_or_words, "True, False, or the names of inputs", nargs="*", repeats=True
)

SHAPES = _many(_by_name(_shape), "NAME:SIZES words, or a mapping of inputs to shapes")
PORTS = _many(_by_name(_port_type), "names, or a mapping of names to element types")
RENAMES = _many(_by_name(_text), "OLD=NEW words, or a mapping of names to names")
VALUES = _many(_by_name(lambda value: value), "NAME=VALUE words, or a mapping of inputs to values")
SLICES = _many(VALUES.parse, "NAME[INDEX] words, or a mapping of outputs to indices")
LAYOUTS = _many(_by_name(_text), "'nhwc' or 'nchw', or a mapping of inputs to those")
PER_CHANNEL = _many(_per_channel, "a number, a list of numbers, or a mapping of inputs to those")

SAMPLES = _many(_samples, "a path, a mapping of inputs to arrays, or an iterable of such mappings")
DATA = ValueParser(_data, SAMPLES.expected, repeats=True)
DIMS = ValueParser(
    _dims,
    "NAME=SIZE words, or a mapping of names to sizes",
    repeats=True,
    expected_text="NAME=SIZE, such as batch=2",
)
FIXED_DIMS = DIMS._replace(
    parse=_sizes,
    expected="NAME=SIZE words, or a mapping of names to whole numbers",
    expected_text="NAME=SIZE, one number for each name, such as batch=2",
)
