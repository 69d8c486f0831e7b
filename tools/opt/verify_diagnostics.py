"""`--verify-diagnostics`: compares diagnostics with the `expected-...` comments of the input."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from planish.support.diagnostics import Diagnostic
from planish.support.errors import PlanishError

_EXPECTED = re.compile(
    r"expected-(?P<severity>error|warning|remark|note)(?P<re>-re)? *"
    r"(?:@(?P<where>[+-]\d{1,9}|below|above|unknown))? *\{\{(?P<message>.*)\}\}"
)


@dataclass(frozen=True)
class _Expectation:
    severity: str
    message: str
    pattern: re.Pattern[str]
    place: str
    """The place of the comment."""


def mismatches(text: str, name: str, seen: Iterable[Diagnostic], remarks: bool) -> list[Diagnostic]:
    """An error for each unexpected diagnostic, and for each expected one that never came."""
    by_line: dict[int | None, list[_Expectation]] = defaultdict(list)
    for line, expectation in _expectations(text, name):
        by_line[line].append(expectation)
    errors, matched = [], set()
    for found in seen:
        at = re.fullmatch(r".*:(\d+):\d+", found.place or "")
        candidates = by_line.get(int(at[1]) if at else None, ())
        matching = [
            e
            for e in candidates
            if e.severity == found.severity and e.pattern.search(found.message)
        ]
        if matching:
            matched.add(next((e for e in matching if e not in matched), matching[0]))
        elif remarks or found.severity != "remark":
            message = f"unexpected {found.severity}: {found.message}"
            errors.append(Diagnostic("error", message, found.place))
    for e in (e for listed in by_line.values() for e in listed if e not in matched):
        message = f'expected {e.severity} "{e.message}" was not produced'
        errors.append(Diagnostic("error", message, e.place))
    return errors


def _expectations(text: str, name: str) -> Iterator[tuple[int | None, _Expectation]]:
    """Yields each expectation with the line that it is about, or None for `@unknown`."""
    matches = (_EXPECTED.search(line) for line in text.split("\n"))
    found = {number: match for number, match in enumerate(matches, 1) if match}
    for number, match in found.items():
        where, place = match["where"] or "0", f"{name}:{number}:{match.start() + 1}"
        line = number
        if step := {"below": 1, "above": -1}.get(where):
            while line in found:
                line += step
        elif where != "unknown":
            line += int(where)
        pattern = _pattern(match["message"], bool(match["re"]), place)
        expectation = _Expectation(match["severity"], match["message"], pattern, place)
        yield None if where == "unknown" else line, expectation


def _pattern(message: str, has_regex: bool, place: str) -> re.Pattern[str]:
    parts = re.split(r"\{\{(.*?)\}\}", message) if has_regex else [message]
    try:
        return re.compile(
            "".join(f"(?:{p})" if i % 2 else re.escape(p) for i, p in enumerate(parts))
        )
    except re.error as error:
        raise PlanishError(f"this is not a regular expression: {error}", place) from error
