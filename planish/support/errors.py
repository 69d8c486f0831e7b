"""The error that users see."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class PlanishError(Exception):
    """Input that Planish cannot work with. `place` is a file, or `file:line:column`."""

    def __init__(self, message: str, place: str | None = None) -> None:
        super().__init__(message, place)
        self.message = message
        self.place = place

    def __str__(self) -> str:
        return f"{self.place}: {self.message}" if self.place else self.message


class Inapplicable(PlanishError):
    """The model has nothing that an option applies to, though another model of its folder may.

    `name` is the one that the option gave. With no `keyword`, the command itself does not apply.
    """

    def __init__(
        self,
        message: str,
        place: str | None = None,
        *,
        keyword: str | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(message, place)
        self.keyword, self.name = keyword, name


@contextmanager
def located(place: object) -> Iterator[None]:
    """Sets `place` as the location of an error from the block, unless it has one."""
    try:
        yield
    except PlanishError as error:
        error.place = error.place or (None if place is None else str(place))
        raise


def nearest(name: str, known: Iterable[str], count: int = 1) -> str:
    """A "did you mean" to append to a message, or nothing when no name is close."""
    from difflib import get_close_matches

    by_folded_case = {candidate.casefold(): candidate for candidate in known}
    matches = get_close_matches(name.casefold(), by_folded_case, count, cutoff=0.5)
    listed = " or ".join(f"'{by_folded_case[match]}'" for match in matches)
    return f"; did you mean {listed}?" if matches else ""


def first_few(items: Iterable[str], most: int) -> str:
    """Lists at most `most` items and counts the rest, as in `a, b and 3 more`."""
    listed = list(items)
    return ", ".join(listed[:most]) + (f" and {len(listed) - most} more" if listed[most:] else "")


def printable(text: str) -> str:
    """Escapes control characters, so that a model's names are safe in a terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
