"""The names of open sizes, as exporters write them and as runtimes can read them."""

import re

from planish.dialects import dims

_NO_NAMES = {"", "?", "*", "-1", "none", "null", "unk", "unknown", "dynamic"}
_PLAIN = re.compile(r"[A-Za-z_][\w.]*", re.ASCII)
_HYPHENATED_WORDS = re.compile(r"\w+(-[A-Za-z_]\w*)+")


def is_no_name(name: str) -> bool:
    """Whether exporters write this for "any size". Two such sizes need not be equal."""
    return name.lower() in _NO_NAMES


def is_formula(name: str) -> bool:
    """Whether it spells arithmetic, as `past + 1` does. `batch-size` is no difference."""
    return not _HYPHENATED_WORDS.fullmatch(name) and dims.parse(name) != dims.named(name)


def plain_name(name: str) -> str:
    """Returns `name` if a runtime can parse it, and else the same words as an identifier."""
    if _PLAIN.fullmatch(name) or (name.isascii() and is_formula(name)):
        return name
    return _identifier(name)


def made_up_name(port: str, axis: int) -> str:
    """The name for a size of an input that came without one."""
    return _identifier(f"{port}_dim_{axis}")


def has_made_up_name(port: str, axis: int, size: dims.Dim) -> bool:
    """Underscores at the end keep two such names apart."""
    return not isinstance(size, int) and dims.label(size).rstrip("_") == made_up_name(port, axis)


def _identifier(text: str) -> str:
    return re.sub(r"^(?=\d)|\W", "_", text, flags=re.ASCII)
