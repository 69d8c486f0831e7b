"""What a repair has learnt, as the lines of a profile that extends the target's."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from planish.execution.child_process import current_workspace
from planish.support.files import reporting
from planish.transforms.registry import SHIPPED_PROFILES
from planish.transforms.rewrite.options import Options
from planish.transforms.targets.profile.limits import Limits
from planish.transforms.targets.profile.reader import read_profile

_ADDING_UP = ("without_ops", "without_rules")


class Lesson(NamedTuple):
    """One line of a profile, at its top or in the table of an op."""

    key: str
    value: Any
    op_type: str | None = None
    is_telling: bool = True
    """False for a trait that most ops have, such as a rank. Any limit on it would get the op
    decomposed, so it is the cause only if the same op works without that trait."""

    @property
    def line(self) -> str:
        return f"{self.key} = {_as_toml(self.value)}"

    @property
    def table(self) -> str:
        is_bare = re.fullmatch(r"\w+", self.op_type or "", re.ASCII)
        return f"[op.{self.op_type if is_bare else _as_toml(self.op_type)}]"

    def __str__(self) -> str:
        return f"{self.table} {self.line}" if self.op_type else self.line


@dataclass(frozen=True)
class Lessons:
    base: str
    """The target that the user gave."""
    learnt: Mapping[tuple[str, str], Lesson] = field(default_factory=dict)

    def plus(self, *lessons: Lesson) -> Lessons:
        learnt = dict(self.learnt)
        for lesson in lessons:
            place = lesson.op_type or "", lesson.key
            if lesson.key in _ADDING_UP and place in learnt:
                lesson = lesson._replace(value=sorted({*learnt[place].value, *lesson.value}))
            learnt[place] = lesson
        return replace(self, learnt=learnt)

    @property
    def text(self) -> str:
        is_shipped = self.base.lower() in SHIPPED_PROFILES
        base = self.base.lower() if is_shipped else str(Path(self.base).absolute())
        lines, table = [Lesson("extends", base).line], None
        for _, lesson in sorted(self.learnt.items()):
            if lesson.op_type and lesson.table != table:
                lines += ["", table := lesson.table]
            lines.append(lesson.line)
        return "\n".join(lines) + "\n"

    @cached_property
    def target(self) -> str:
        """A file with `text`. The repair itself uses it, so what is printed is what was tried."""
        if not self.learnt:
            return self.base
        path = current_workspace().new_folder() / Path(self.base).name  # messages show the name
        with reporting(path, "write"):
            path.write_text(self.text, "utf-8")
        return str(path)

    @property
    def limits(self) -> Limits:
        return read_profile(self.target)

    def applied_to(self, options: Options) -> Options:
        return replace(options, target=self.target)


def _as_toml(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{key} = {_as_toml(each)}' for key, each in value.items())} }}"
    return json.dumps(value, ensure_ascii=False)  # its strings, numbers and lists are TOML's too
