"""Checks the arguments of `planish.optimize` and `planish.check`, which also take flags' text."""

import math
import os
import reprlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import wraps
from inspect import signature
from numbers import Integral
from typing import Any, ParamSpec, TypeVar

import numpy as np

from planish.formats.onnx.bindings import newest_opset, pb
from planish.support.errors import PlanishError

_P = ParamSpec("_P")
_R = TypeVar("_R")


class _WrongArgument(PlanishError, TypeError):
    """Callers may catch either."""


def parsing_arguments(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """Gives `function` each argument in the form that it expects. None stands for the default."""

    @wraps(function)
    def call(*positional: _P.args, **keywords: _P.kwargs) -> _R:
        bound = signature(function).bind(*positional, **keywords)
        for name, value in list(bound.arguments.items()):
            parse, expected = _PARSERS[name]
            if value is None and parse is not _model:
                del bound.arguments[name]
                continue
            try:
                bound.arguments[name] = parse(value)
            except (TypeError, ValueError, OverflowError):
                raise _WrongArgument(f"{name} must be {expected}, not {_shown(value)}") from None
        return function(*bound.args, **bound.kwargs)

    return call


def _shown(value: object) -> str:
    with suppress(ValueError):  # an integer too long to print
        return " ".join(reprlib.repr(value).split())
    return f"this {type(value).__name__}"


def _only(kind: Any, value: Any) -> Any:
    if not isinstance(value, kind):
        raise TypeError
    return value


def _text(value: Any) -> str:
    return str(_only(str, value))


def _path(value: Any) -> str:
    if b"\0" in os.fsencode(path := _text(os.fspath(value))):
        raise ValueError
    return path


def _model(value: Any) -> Any:
    return value if isinstance(value, pb.ModelProto) else _path(value)


def _switch(value: Any) -> bool:
    """Not just any truth value: "false" would count as true."""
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


def _opset(value: Any) -> int:
    is_latest = isinstance(value, str) and value.strip().lower() == "latest"
    return newest_opset() if is_latest else _integer(value)


def _dtype(value: Any) -> str:
    if isinstance(value, str):
        return value
    is_numpy = isinstance(value, np.dtype) or issubclass(value, np.generic)
    return _text(np.dtype(value).name if is_numpy else None)


def _words(value: Any) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else tuple(map(_text, value))


def _names(value: Any) -> tuple[str, ...]:
    return tuple(name.strip() for word in _words(value) for name in word.split(","))


def _size(value: Any) -> Any:
    return value if value is None or isinstance(value, str) else _integer(value)


def _ordered(value: Any, parse: Callable[[Any], Any]) -> list[Any]:
    """One item, or any nesting of them."""
    if isinstance(value, Mapping | set | frozenset | bytes):
        raise TypeError
    is_iterable = isinstance(value, Iterable) and not isinstance(value, str | np.ndarray)
    items = np.array(list(value) if is_iterable else value, object)
    return [parse(item) for item in items.ravel()]


def _shape(value: Any) -> Any:
    return value if isinstance(value, str) else _ordered(value, _size)


def _by_name(parse: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """A mapping whose values `parse` takes, or the flag's words."""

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


def _sizes(value: Any) -> dict[str, int]:
    if not isinstance(value, Mapping):
        value = dict(word.rpartition("=")[::2] for word in _names(value))
    return {_text(name): _integer(size) for name, size in value.items()}


def _data(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {_text(name): array for name, array in value.items()}
    return [_path(item) for item in ([value] if isinstance(value, str | os.PathLike) else value)]


_MODEL = _model, "a ModelProto or a path"
_SWITCH = _switch, "True or False"
_NAMES = _names, "a name or a list of names"
_PORTS = _by_name(_port_type), "names, or a mapping of names to element types"
_PER_CHANNEL = _per_channel, "a number, a list of numbers, or a mapping of inputs to those"
_PARSERS: dict[str, tuple[Callable[[Any], Any], str]] = {
    "model": _MODEL,
    "target": (_path, "a target's name or the path of a profile"),
    "opset": (_opset, "a whole number or 'latest'"),
    "exact": _SWITCH,
    "freeze_random": _SWITCH,
    "enable": _NAMES,
    "disable": _NAMES,
    "max_opset": (_integer, "a whole number"),
    "size_threshold": (lambda value: int(min(_number(value), 2**62)), "a number of bytes"),
    "standard_ops": _SWITCH,
    "check": _SWITCH,
    "strip_metadata": _SWITCH,
    "best_effort": _SWITCH,
    "value_info": _SWITCH,
    "input_shapes": (_by_name(_shape), "NAME:SIZES words, or a mapping of inputs to shapes"),
    "dim": (_by_name(_size), "NAME=SIZE words, or a mapping of names to sizes"),
    "inputs": _PORTS,
    "outputs": _PORTS,
    "rename": (_by_name(_text), "OLD=NEW words, or a mapping of names to names"),
    "freeze": (_by_name(lambda value: value), "NAME=VALUE words, or a mapping of inputs to values"),
    "dtype": (_dtype, "'fp16', 'bf16' or 'fp32'"),
    "convert_interface": _SWITCH,
    "mean": _PER_CHANNEL,
    "scale": _PER_CHANNEL,
    "reverse_channels": _SWITCH,
    "layout": (_text, "'nhwc' or 'nchw'"),
    "before": _MODEL,
    "after": _MODEL,
    "data": (_data, "a path, a list of paths, or a mapping of inputs to arrays"),
    "dims": (_sizes, "NAME=SIZE words, or a mapping of names to whole numbers"),
    "rtol": (_number, "a number"),
    "atol": (_number, "a number"),
    "engine": (_text, "an engine's name"),
}
