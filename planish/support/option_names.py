"""Names an option in a message as the user would type it: as a flag, a keyword or a pass option."""

import shlex
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from enum import Enum, auto


class Syntax(Enum):
    FLAG = auto()
    """`--max-opset 23`, for the `planish` command."""
    KEYWORD = auto()
    """`max_opset=23`, for the Python functions."""
    PASS_OPTION = auto()
    """`{max-opset=23}`. It is the default, since xDSL's tools run passes with no call to set it."""


_syntax = ContextVar("syntax", default=Syntax.PASS_OPTION)
_pass_options: set[str] = set()


@contextmanager
def naming_options(syntax: Syntax) -> Iterator[None]:
    """The messages that are made in the block name options in this syntax."""
    token = _syntax.set(syntax)
    try:
        yield
    finally:
        _syntax.reset(token)


def register_pass_options(names: Iterable[str]) -> None:
    """Says that passes take these options. A pass names any other as the flag of `planish`."""
    _pass_options.update(names)


def flag(name: str) -> str:
    name = "dim" if name == "dims" else name  # the flag sets one size at a time
    return f"--{name.replace('_', '-')}"


def flag_off(name: str) -> str:
    """The flag that sets a switch to False."""
    return flag(f"no_{name}")


def option(name: str, *values: str | float) -> str:
    """The option with this keyword, and any values for it. A switch has True or False."""
    syntax = _syntax.get()
    if syntax is Syntax.KEYWORD:
        literals = ", ".join(map(_literal, values))
        if len(values) > 1:
            return f"{name}=[{literals}]"
        return f"{name}={literals}" if values else f"`{name}`"
    if values and values[0] is False:
        return flag_off(name)
    words = [str(value) for value in values if value is not True]
    if syntax is Syntax.FLAG or name not in _pass_options:
        return " ".join([flag(name), *map(shlex.quote, words)])
    listed = ",".join(word if shlex.quote(word) == word else _literal(word) for word in words)
    name = name.replace("_", "-")
    return f"{{{name}={listed}}}" if words else f"{{{name}}}"


def _literal(value: str | float) -> str:
    if not isinstance(value, str):
        return str(value)
    escaped = value.replace("\\", "\\\\").replace('"', '\\"')
    return f'"{escaped}"'
