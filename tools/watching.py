"""The listeners behind the flags that print IR, times and statistics."""

from __future__ import annotations

import sys
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from planish.transforms.run import Listener

if TYPE_CHECKING:
    from planish.transforms.editing import Edit
    from planish.transforms.rule import Rule

EVERY_PASS = "*"


@dataclass
class PrintAround(Listener):
    """mlir-opt's dumps, on standard error. `before` and `after` hold names of passes."""

    spell: Callable[[ModuleOp], str]
    before: Collection[str]
    after: Collection[str]
    only_changes: bool

    def before_pass(self, pass_: ModulePass, module: ModuleOp) -> None:
        if pass_.name in self.before or EVERY_PASS in self.before:
            self._dump("Before", pass_, module)

    def after_pass(self, pass_: ModulePass, module: ModuleOp, changed: bool) -> None:
        is_named = pass_.name in self.after or EVERY_PASS in self.after
        if is_named and (changed or not self.only_changes):
            self._dump("After", pass_, module)

    def _dump(self, when: str, pass_: ModulePass, module: ModuleOp) -> None:
        title = f"// -----// IR Dump {when} {type(pass_).__name__} ({pass_.name}) //----- //"
        print(title, self.spell(module), sep="\n", file=sys.stderr)


@dataclass
class PrintBetween(Listener):
    """xdsl-opt's dumps, on standard output: after each pass that another follows."""

    spell: Callable[[ModuleOp], str]
    _finished: str = ""

    def before_pass(self, pass_: ModulePass, module: ModuleOp) -> None:
        if self._finished:
            print(f"IR after {self._finished}:", self.spell(module), "", sep="\n")
        self._finished = ""

    def after_pass(self, pass_: ModulePass, module: ModuleOp, changed: bool) -> None:
        self._finished = pass_.name


@dataclass
class _Totals:
    seconds: float = 0.0
    fired: Counter[str] = field(default_factory=Counter)
    inside: dict[str, _Totals] = field(default_factory=dict)

    def rows(self, depth: int = 0) -> Iterator[tuple[str, str, _Totals]]:
        for name, totals in self.inside.items():
            yield "  " * depth, name, totals
            yield from totals.rows(depth + 1)


class Profile(Listener):
    """Time and rewrites by pass. The runs of a repeated pass add up."""

    def __init__(self) -> None:
        self._root = _Totals()
        self._open = [(self._root, time.perf_counter())]

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        depth = len(self._open)
        self._enter(name)
        try:
            yield
        finally:
            self._leave_to(depth)

    def _enter(self, name: str) -> None:
        totals = self._open[-1][0].inside.setdefault(name, _Totals())
        self._open.append((totals, time.perf_counter()))

    def _leave_to(self, depth: int) -> None:
        while len(self._open) > depth:
            totals, start = self._open.pop()
            totals.seconds += time.perf_counter() - start

    def abandon_passes(self) -> None:
        """A pass that fails never reports its end."""
        self._leave_to(1)

    def before_pass(self, pass_: ModulePass, module: ModuleOp) -> None:
        self._enter(pass_.name)

    def after_pass(self, pass_: ModulePass, module: ModuleOp, changed: bool) -> None:
        self._leave_to(len(self._open) - 1)

    def before_rewrite(self, rule: Rule, edit: Edit) -> None:
        self._open[-1][0].fired[rule.name] += 1

    def timing(self) -> str:
        total = time.perf_counter() - self._open[0][1]
        rest = total - sum(totals.seconds for totals in self._root.inside.values())
        rows = [(indent + name, totals.seconds) for indent, name, totals in self._root.rows()]
        lines = [_banner("Execution time report"), f"  Total Execution Time: {total:.4f} seconds\n"]
        lines.append("  ----Wall Time----  ----Name----")
        for name, seconds in (*rows, ("Rest", rest), ("Total", total)):
            lines.append(f"  {seconds:8.4f} ({seconds / total:6.1%})  {name}")
        return "\n".join(lines)

    def statistics(self) -> str:
        lines = [_banner("Pass statistics report")]
        for indent, name, totals in self._root.rows():
            if name not in (PARSER, OUTPUT):
                lines.append(indent + name)
                lines += (f"{indent}  (S) {n} {rule}" for rule, n in totals.fired.most_common())
        return "\n".join(lines)


PARSER, OUTPUT = "Parser", "Output"


def _banner(title: str) -> str:
    rule = f"==={'-' * 73}==="
    return f"{rule}\n{f'... {title} ...'.center(len(rule)).rstrip()}\n{rule}"
