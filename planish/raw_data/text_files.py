"""Reads text files with one text, or one pair of texts, in each line."""

import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

from planish.raw_data.files import spread
from planish.support.errors import PlanishError, located
from planish.support.files import reporting

_LARGEST_READ_WHOLE, _BLOCK = 1 << 24, 1 << 17
_INVISIBLE = "\ufeff\x1a"
"""Joined files have byte-order marks inside, and old tools end a file with Ctrl-Z."""


def read_texts(files: Sequence[Path], most: int) -> tuple[list[tuple[str, list[str]]], bool]:
    """Returns an even spread of the texts with their places, and whether there were more."""
    texts, has_more = list[tuple[str, str]](), len(files) > most
    for path in spread(files, most):
        with located(path), reporting(path, "read"):
            is_huge = path.stat().st_size > _LARGEST_READ_WHOLE
            lines = list(_spaced_lines(path, -(-most // len(files))) if is_huge else _lines(path))
        has_more |= is_huge or len(lines) > most
        texts += ((f"{path}{where}", text) for where, text in spread(lines, most))
    if not texts:
        raise PlanishError("it holds no text; write one in each line", str(files[0]))
    return _split(spread(texts, most)), has_more or len(texts) > most


def _lines(path: Path) -> Iterator[tuple[str, str]]:
    for number, line in enumerate(path.read_bytes().splitlines(), 1):
        if text := _decoded(line, f"{path}:{number}"):
            yield f":{number}", text


def _spaced_lines(path: Path, count: int) -> Iterator[tuple[str, str]]:
    """Takes the first text after each of some evenly spaced bytes."""
    with path.open("rb") as file:
        for start in spread(range(path.stat().st_size), count):
            file.seek(start)
            lines = file.read(_BLOCK).splitlines()[bool(start) : -1]
            where = f", after byte {start}"
            if text := next(filter(None, (_decoded(x, f"{path}{where}") for x in lines)), None):
                yield where, text


def _decoded(line: bytes, place: str) -> str:
    """Accents and spaces come in their usual forms, whichever an editor saved."""
    try:
        text = line.decode()
    except UnicodeDecodeError:
        raise PlanishError("the text is not UTF-8; save it as UTF-8", place) from None
    if "\0" in text:
        raise PlanishError("the line holds a NUL byte, as in UTF-16; save it as UTF-8", place)
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").strip(_INVISIBLE).strip()


def _split(texts: list[tuple[str, str]]) -> list[tuple[str, list[str]]]:
    """The lines are pairs if each has one tab. Elsewhere a tab is a space like any other."""
    rows = [(place, [part.strip() for part in text.split("\t")]) for place, text in texts]
    widths = {len(parts) for _, parts in rows}
    if widths == {1} or len(widths) > 1:
        return [(place, [text]) for place, text in texts]
    columns = zip(*(parts for _, parts in rows[len(rows) > 2 :]), strict=True)  # past any heading
    if widths != {2} or any(map(_are_labels, columns)):
        cause = "the lines look like a table; keep only the text, or two with a tab between"
        raise PlanishError(cause, rows[0][0])
    return rows


def _are_labels(column: Sequence[str]) -> bool:
    """Whether it holds only numbers, or a few single words again and again."""
    are_classes = 2 * len(set(column)) <= len(column) and not any(" " in x for x in column)
    return (are_classes and all(map(str.isascii, column))) or not any(
        map(str.isalpha, "".join(column))
    )
