"""Reads `NAME:VALUE` arguments, in which a name may hold the separator too."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from itertools import product
from typing import Any, TypeAlias

from planish.support.errors import Inapplicable, PlanishError, nearest
from planish.support.option_names import option

Named: TypeAlias = Mapping[str, Any] | Iterable[str] | str
"""An option's value is a mapping by name, or the words that its flag takes."""
PerChannel: TypeAlias = float | str | Iterable[float | str] | Mapping[str, Any]
"""One number, or one for each channel; by the input's name where several could be meant."""

_GLOB = re.compile(r"[*?\[]")


def invalid(keyword: str, cause: str) -> PlanishError:
    """Returns the error for a value of the option with this keyword."""
    return PlanishError(f"{option(keyword)}: {cause}")


def _absent(keyword: str, name: str, cause: str) -> PlanishError:
    return Inapplicable(f"{option(keyword)}: {cause}", keyword=keyword, name=name)


def words_of(given: Named) -> list[str]:
    """Returns the words of an option, or the keys of its mapping."""
    return [given] if isinstance(given, str) else list(given)


def pairs(given: Named, separator: str, known: Collection[str]) -> Iterator[tuple[str, Any]]:
    """Yields each name, which may be unknown, with its value or with None for a bare name."""
    if isinstance(given, Mapping):
        yield from given.items()
        return
    for word in words_of(given):
        readings = _readings(word, separator)
        usual = readings[1 if separator in word else 0]
        yield next(((name, value) for name, value in readings if name in known), usual)


def by_name(
    given: Named, separator: str, known: Collection[str], keyword: str, what: str
) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, value in pairs(given, separator, known):
        if name not in known:
            raise unknown(keyword, what, name, known)
        if name in found:
            raise PlanishError(f"{option(keyword)} names '{name}' twice")
        found[name] = value
    return found


def with_globs_expanded(
    given: Named, separator: str, known: Collection[str], preferred: Collection[str], keyword: str
) -> Named:
    """Each glob becomes the `preferred` names that it matches or, failing those, the `known` ones.

    A word that is a known name is no glob, and its value wins over a glob's.
    """
    is_mapping, words = isinstance(given, Mapping), words_of(given)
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
            raise _absent(keyword, name, f"no value of the model matches '{name}'{hint}")
    if is_mapping:
        return dict(expanded)
    return [name if value is None else f"{name}{separator}{value}" for name, value in expanded]


def _readings(word: str, separator: str) -> list[tuple[str, Any]]:
    """Returns each way to split `word` into a name and a value, the longest name first."""
    cuts = [index for index, character in enumerate(word) if character == separator]
    return [(word, None), *((word[:cut], word[cut + 1 :]) for cut in reversed(cuts))]


def unknown(keyword: str, what: str, name: str, known: Collection[str]) -> PlanishError:
    listed = ", ".join(f"'{other}'" for other in known) if len(known) <= 8 else ""
    hint = nearest(str(name), known, 3) or (listed and f"; it has {listed}")
    return _absent(keyword, name, f"the model has no {what} '{name}'{hint}")


def items(text: str) -> list[str]:
    """Returns the parts of `1,2,3` or `[1, 2, 3]`."""
    inner = text.strip().strip("[]()")
    return [part.strip() for part in inner.split(",")] if inner.strip() else []


def partition(given: Named, prefix: str) -> tuple[Named, Named]:
    """Returns the words or entries that do not start with `prefix`, and those that do.

    A dot at the end of the prefix does not count, so that `present*` starts with `present.`.
    """
    words, prefix = words_of(given), prefix.rstrip(".")
    others = [word for word in words if not word.startswith(prefix)]
    own = [word for word in words if word.startswith(prefix)]
    if isinstance(given, Mapping):
        return {name: given[name] for name in others}, {name: given[name] for name in own}
    return others, own
