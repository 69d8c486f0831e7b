"""`--verify-diagnostics`: compares diagnostics with the `expected-...` comments of the input."""

import re
from collections.abc import Iterable

from planish.support.diagnostics import Diagnostic

_EXPECTED = re.compile(
    r"expected-(error|warning|remark) *(?:@([+-]\d+|below|above))? *\{\{(.*?)\}\}"
)


def mismatches(text: str, name: str, seen: Iterable[Diagnostic], remarks: bool) -> list[Diagnostic]:
    """An error for each unexpected diagnostic, and for each expected one that never came."""
    expected = []
    for number, line in enumerate(text.split("\n"), 1):
        for severity, where, message in _EXPECTED.findall(line):
            offset = {"": 0, "below": 1, "above": -1}.get(where)
            expected.append(
                (number + (int(where) if offset is None else offset), severity, message)
            )
    errors = []
    for found in seen:
        fitting = (
            e
            for e in expected
            if (found.place or "").startswith(f"{name}:{e[0]}:")
            and e[1] == found.severity
            and e[2] in found.message
        )
        if match := next(fitting, None):
            expected.remove(match)
        elif remarks or found.severity != "remark":
            errors.append(
                Diagnostic("error", f"unexpected {found.severity}: {found.message}", found.place)
            )
    missing = (
        Diagnostic("error", f'expected {severity} "{message}" was not produced', f"{name}:{line}:1")
        for line, severity, message in expected
    )
    return [*errors, *missing]
