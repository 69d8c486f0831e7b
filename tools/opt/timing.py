"""`--mlir-timing` and `--mlir-pass-statistics`."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from planish.transforms.rewrite.run import Listener

if TYPE_CHECKING:
    from planish.transforms.rewrite.edit import Edit
    from planish.transforms.rewrite.rule import Rule


@dataclass
class _Totals:
    seconds: float = 0.0
    fired: Counter[str] = field(default_factory=Counter)
    inside: dict[str, _Totals] = field(default_factory=dict)

    def rows(self, depth: int = 0) -> Iterator[tuple[str, str, _Totals]]:
        for name, totals in self.inside.items():
            yield "  " * depth, name, totals
            yield from totals.rows(depth + 1)


class PassProfiler(Listener):
    """Time and rewrites by pass. The runs of a repeated pass add up."""

    def __init__(self) -> None:
        self._root = _Totals()
        self._stages: set[str] = set()
        self._open = [(self._root, time.perf_counter())]

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Times reading or writing, which are not passes."""
        self._leave_to(1)  # a pass that failed never reported its end
        self._stages.add(name)
        self._enter(name)
        try:
            yield
        finally:
            self._leave_to(1)

    def _enter(self, name: str) -> None:
        totals = self._open[-1][0].inside.setdefault(name, _Totals())
        self._open.append((totals, time.perf_counter()))

    def _leave_to(self, depth: int) -> None:
        while len(self._open) > depth:
            totals, start = self._open.pop()
            totals.seconds += time.perf_counter() - start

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
            if name not in self._stages:
                lines.append(indent + name)
                lines += (f"{indent}  (S) {n} {rule}" for rule, n in totals.fired.most_common())
        return "\n".join(lines)


def _banner(title: str) -> str:
    rule = f"==={'-' * 73}==="
    return f"{rule}\n{f'... {title} ...'.center(len(rule)).rstrip()}\n{rule}"
