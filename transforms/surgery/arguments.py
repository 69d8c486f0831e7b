"""Reads `NAME:VALUE` arguments, in which a name may hold the separator too."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from itertools import product
from typing import Any, TypeAlias

from planish.support.errors import PlanishError, nearest

Named: TypeAlias = Mapping[str, Any] | Iterable[str] | str
"""A mapping, or the words that the flag takes."""
PerChannel: TypeAlias = float | str | Iterable[float | str] | Mapping[str, Any]
"""One number, or one for each channel; by the input's name where several could be meant."""

_GLOB = re.compile(r"[*?\[]")


def pairs(given: Named, separator: str, known: Collection[str]) -> Iterator[tuple[str, Any]]:
    """Yields each name, which may be unknown, with its value or with None for a bare name."""
    if isinstance(given, Mapping):
        yield from given.items()
        return
    for word in [given] if isinstance(given, str) else given:
        cuts = [index for index, character in enumerate(word) if character == separator]
        last = cuts[-1] if cuts else len(word)
        end = next((i for i in (len(word), *reversed(cuts)) if word[:i] in known), last)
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


def with_globs_expanded(
    given: Named, separator: str, known: Collection[str], preferred: Collection[str], flag: str
) -> Named:
    """Each glob becomes the `preferred` names that it matches or, failing those, the `known` ones.

    A word that is a known name is no glob, and its value wins over a glob's.
    """
    is_mapping = isinstance(given, Mapping)
    words = [given] if isinstance(given, str) else list(given)
    named = list(pairs(given if is_mapping else words, separator, known))
    taken = {name for name, _ in named}
    expanded: list[tuple[str, Any]] = []
    for word, (name, value) in zip(words, named, strict=True):
        if name in known or not _GLOB.search(word):
            expanded.append((name, value))
            continue
        readings = [(name, value)] if is_mapping else _readings(word, separator)
        for (glob, wanted), names in product(readings, (preferred, known)):
            if matches := [other for other in names if fnmatchcase(other, glob)]:
                expanded += ((other, wanted) for other in matches if other not in taken)
                taken.update(matches)
                break
        else:
            hint = nearest(_GLOB.sub("", name), known, 3)
            raise PlanishError(f"{flag}: no value of the model matches '{name}'{hint}")
    if is_mapping:
        return dict(expanded)
    return [name if value is None else f"{name}{separator}{value}" for name, value in expanded]


def _readings(word: str, separator: str) -> list[tuple[str, Any]]:
    """Returns each way to split `word` into a name and a value, the longest name first."""
    cuts = [index for index, character in enumerate(word) if character == separator]
    return [(word, None), *((word[:cut], word[cut + 1 :]) for cut in reversed(cuts))]


def unknown(flag: str, what: str, name: str, known: Collection[str]) -> PlanishError:
    listed = ", ".join(f"'{other}'" for other in known) if len(known) <= 8 else ""
    hint = nearest(str(name), known, 3) or (listed and f"; it has {listed}")
    return PlanishError(f"{flag}: the model has no {what} '{name}'{hint}")


def items(text: str) -> list[str]:
    """Returns the parts of `1,2,3` or `[1, 2, 3]`."""
    inner = text.strip().strip("[]()")
    return [part.strip() for part in inner.split(",")] if inner.strip() else []


def partition(given: Named, prefix: str) -> tuple[Named, Named]:
    """Returns the words or entries that do not start with `prefix`, and those that do."""
    words = [given] if isinstance(given, str) else list(given)
    others = [word for word in words if not word.startswith(prefix)]
    own = [word for word in words if word.startswith(prefix)]
    if isinstance(given, Mapping):
        return {name: given[name] for name in others}, {name: given[name] for name in own}
    return others, own
