"""Names an option in a message as the user would type it: as a flag, a keyword or a pass option."""

import shlex
from collections.abc import Collection, Iterable, Iterator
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
_offered = ContextVar[Collection[str] | None]("offered", default=None)
_pass_options: set[str] = set()


@contextmanager
def naming_options(syntax: Syntax, offered: Collection[str] | None = None) -> Iterator[None]:
    """The messages that are made in the block name options in this syntax.

    `offered` has the flags of the command that runs, or the function's keywords as flags.
    """
    tokens = _syntax.set(syntax), _offered.set(offered)
    try:
        yield
    finally:
        _syntax.reset(tokens[0])
        _offered.reset(tokens[1])


def has_option(name: str) -> bool:
    """Whether the command or function that runs takes the option with this keyword."""
    if _syntax.get() is Syntax.PASS_OPTION and name in _pass_options:
        return True
    offered = _offered.get()
    return offered is None or flag(name) in offered or flag_off(name) in offered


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
    """The option with this keyword, and any values for it. A switch has True or False.

    One that the running command lacks is named with `optimize`, which has all the shared ones.
    """
    syntax = _syntax.get()
    text = _spelled(syntax, name, values)
    if has_option(name):
        return text
    if syntax is Syntax.KEYWORD:
        return f"planish.optimize({text if values else f'{name}=...'})"
    return f"`planish optimize {text}`"


def _spelled(syntax: Syntax, name: str, values: tuple[str | float, ...]) -> str:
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
