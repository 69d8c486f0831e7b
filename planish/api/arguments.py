"""Checks the arguments of the public functions, which also take flags' text."""

import math
import os
import re
import reprlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import wraps
from inspect import signature
from numbers import Integral
from typing import Any, ParamSpec, TypeAlias, TypeVar

import numpy as np

from planish.formats.onnx.proto.bindings import newest_opset, pb
from planish.formats.text.stablehlo import Exported
from planish.support.errors import PlanishError
from planish.support.option_names import Syntax, naming_options

_P = ParamSpec("_P")
_R = TypeVar("_R")

Parser: TypeAlias = tuple[Callable[[Any], Any], str]
"""With what it expects, for an error."""


class _WrongArgument(PlanishError, TypeError):
    """Callers may catch either."""


def parsing_arguments(**own: Parser) -> Callable[[Callable[_P, _R]], Callable[_P, _R]]:
    """Gives a function each argument in the form that it expects. None stands for the default."""
    parsers = _PARSERS | own

    def decorate(function: Callable[_P, _R]) -> Callable[_P, _R]:
        @wraps(function)
        def call(*positional: _P.args, **keywords: _P.kwargs) -> _R:
            bound = signature(function).bind(*positional, **keywords)
            for name, value in list(bound.arguments.items()):
                if value is None and parsers[name] is not _MODEL:
                    del bound.arguments[name]
                else:
                    bound.arguments[name] = _parsed(name, value, *parsers[name])
            with naming_options(Syntax.KEYWORD):
                return function(*bound.args, **bound.kwargs)

        return call

    return decorate


def parsed_keywords(**given: Any) -> dict[str, Any]:
    """The same for a function that passes its keywords on. An unknown one is left as it is."""
    present = {name: value for name, value in given.items() if value is not None or name == "model"}
    return {n: _parsed(n, v, *_PARSERS[n]) if n in _PARSERS else v for n, v in present.items()}


def _parsed(name: str, value: Any, parse: Callable[[Any], Any], expected: str) -> Any:
    try:
        return parse(value)
    except (TypeError, ValueError, OverflowError):
        raise _WrongArgument(f"{name} must be {expected}, not {_shown(value)}") from None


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
    return value if isinstance(value, pb.ModelProto | Exported) else _path(value)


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


def byte_count(value: Any) -> int:
    """Also as in `60MB`, `1.5 GiB` or `500k`."""
    if isinstance(value, str) and (unit := re.search(r"([kmg]?)(i?)b?\s*$", value.lower())):
        power = " kmg".index(unit[1] or " ")
        value = float(value[: unit.start()]) * (1024 if unit[2] else 1000) ** power
    if (count := round(_number(value))) <= 0:
        raise ValueError
    return count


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


def _switch_or_words(value: Any) -> bool | tuple[str, ...]:
    return (_words(value) or False) if isinstance(value, Iterable) else _switch(value)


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


def _samples(value: Any) -> Any:
    if isinstance(value, str | os.PathLike):
        return _path(value)
    if isinstance(value, bytes) or not (
        isinstance(value, Iterable) or hasattr(value, "__getitem__")
    ):
        raise TypeError
    return value


SAMPLES = _samples, "a path, a mapping of inputs to arrays, or an iterable of such mappings"
_MODEL = _model, "a ModelProto, a path or a JAX export"
_SWITCH = _switch, "True or False"
_NAMES = _names, "a name or a list of names"
_PORTS = _by_name(_port_type), "names, or a mapping of names to element types"
_PER_CHANNEL = _per_channel, "a number, a list of numbers, or a mapping of inputs to those"
_PARSERS: dict[str, Parser] = {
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
    "optimize": _SWITCH,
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
    "reverse_channels": (_switch_or_words, "True, False, or the names of inputs"),
    "layout": (_by_name(_text), "'nhwc' or 'nchw', or a mapping of inputs to those"),
    "kv_cache": _SWITCH,
    "output_slice": (
        _by_name(lambda value: value),
        "NAME[INDEX] words, or a mapping of outputs to indices",
    ),
    "bits": (_integer, "8 or 4"),
    "max_size": (byte_count, "a number of bytes, or a size such as '60MB'"),
    "max_error": (_number, "a number"),
    "metric": (lambda value: _text(value).lower(), "'kl', 'cosine' or 'relative'"),
    "static": _SWITCH,
    "portable": _SWITCH,
    "exclude": (_words, "a name or a glob, or a list of them"),
    "before": _MODEL,
    "after": _MODEL,
    "data": (_data, "a path, a list of paths, or a mapping of inputs to arrays"),
    "dims": (_sizes, "NAME=SIZE words, or a mapping of names to whole numbers"),
    "rtol": (_number, "a number"),
    "atol": (_number, "a number"),
    "engine": (_text, "an engine's name"),
}
