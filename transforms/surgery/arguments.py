"""Reads `NAME:VALUE` arguments, in which a name may hold the separator too."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, TypeAlias

from planish.support.errors import PlanishError, nearest

Named: TypeAlias = Mapping[str, Any] | Iterable[str] | str
"""A mapping, or the words that the flag takes."""


def pairs(given: Named, separator: str, known: Collection[str]) -> Iterator[tuple[str, Any]]:
    """The value is None where a word is only a name. A name may still be unknown."""
    if isinstance(given, Mapping):
        yield from given.items()
        return
    for word in [given] if isinstance(given, str) else given:
        cuts = [index for index, character in enumerate(word) if character == separator]
        end = next((i for i in (len(word), *reversed(cuts)) if word[:i] in known), None)
        end = end if end is not None else cuts[-1] if cuts else len(word)
        yield word[:end], word[end + 1 :] if end < len(word) else None


def by_name(
    given: Named, separator: str, known: Collection[str], flag: str, what: str
) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, value in pairs(given, separator, known):
        if name not in known:
            raise unknown(flag, what, name, known)
        if name in found:
            raise PlanishError(f"{flag} names '{name}' twice")
        found[name] = value
    return found


def unknown(flag: str, what: str, name: str, known: Collection[str]) -> PlanishError:
    listed = ", ".join(f"'{other}'" for other in known) if len(known) <= 8 else ""
    hint = nearest(str(name), known, 3) or (listed and f"; it has {listed}")
    return PlanishError(f"{flag}: the model has no {what} '{name}'{hint}")


def items(text: str) -> list[str]:
    """The parts of `1,2,3` or `[1, 2, 3]`."""
    inner = text.strip().strip("[]()")
    return [part.strip() for part in inner.split(",")] if inner.strip() else []
