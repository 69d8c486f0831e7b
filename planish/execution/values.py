"""Run-time values: an array, a list for a sequence, a dict for a map, None for an empty optional.

Strings are bytes inside the dialect, and text for users and for other engines.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np

from planish.dialects.model import Port
from planish.execution.errors import Failed

Feeds: TypeAlias = Mapping[str, Any]
"""Values by name."""


def arguments_for(ports: Iterable[Port], feeds: Feeds) -> list[Any]:
    """What the interpreter takes for these inputs: the value that is fed, or else the default."""
    arguments = []
    for port in ports:
        if port.name in feeds:
            arguments.append(with_bytes(feeds[port.name]))
        elif (default := port.default) is not None:
            arguments.append(default.array())
        else:
            raise Failed(f"the input '{port.name}' has no value")
    return arguments


def with_text(value: Any) -> Any:
    return _convert(value, lambda s: s.decode(errors="replace") if isinstance(s, bytes) else s)


def with_bytes(value: Any) -> Any:
    return _convert(value, lambda s: s.encode() if isinstance(s, str) else s)


def _convert(value: Any, string: Callable[[Any], Any]) -> Any:
    if isinstance(value, list):
        return [_convert(item, string) for item in value]
    if isinstance(value, np.ndarray) and value.dtype.kind in "OSU":
        return np.array([string(s) for s in value.ravel().tolist()], object).reshape(value.shape)
    return np.asarray(value) if isinstance(value, np.generic) else value


def has_empty(values: Feeds) -> bool:
    return any(isinstance(value, np.ndarray) and not value.size for value in values.values())


def describe(value: Any) -> str:
    """The value's type and shape, as in `float32[2, 3]`."""
    if isinstance(value, np.ndarray):
        return f"{'string' if value.dtype.kind in 'OSU' else value.dtype.name}{list(value.shape)}"
    if isinstance(value, list | dict):
        return f"a {'sequence' if isinstance(value, list) else 'map'} of {len(value)}"
    return "an empty optional" if value is None else type(value).__name__
