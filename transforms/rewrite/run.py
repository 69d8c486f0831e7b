"""The state that the passes of one run share, and how to watch them."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from planish.dialects import names
from planish.support.diagnostics import Diagnostic
from planish.transforms.rewrite.target import Target

if TYPE_CHECKING:
    from planish.transforms.rewrite.edit import Edit
    from planish.transforms.rewrite.focus import Focus
    from planish.transforms.rewrite.rule import Rule


class Listener:
    """Override what you want to hear of."""

    @property
    def asks_why(self) -> bool:
        """Whether the run must look for near misses, and for the ops of each match."""
        return False

    def before_pass(self, pass_: ModulePass, module: ModuleOp) -> None:
        pass

    def after_pass(self, pass_: ModulePass, module: ModuleOp, changed: bool) -> None:
        pass

    def before_rewrite(self, rule: Rule, edit: Edit) -> None:
        """The old ops still stand, and the new ones are built but not yet inserted."""

    def rewrote_directly(self, rule: Rule) -> None:
        """The rule has used xDSL's rewriter itself, so there was no `before_rewrite`."""

    def rewrite_is_illegal(self, rule: Rule, edit: Edit) -> None:
        """The rewrite passed every guard but the target's. Its new ops are about to be dropped."""

    def fused_op_is_missing(self, rule: Rule, op: Operation) -> None:
        """A fusion matched at `op` and declined, and the target lacks the op that it makes."""

    def declined(self, rule: Rule, op: Operation, reason: str, matched: Set[Operation]) -> None:
        """A rule declined. `matched` has `op`, and the other ops that it would have replaced."""

    def diagnostic(self, diagnostic: Diagnostic) -> None:
        pass


_hearing_all: ContextVar[tuple[Listener, ...]] = ContextVar("hearing_all", default=())


@contextmanager
def hearing_all_runs(*listeners: Listener) -> Iterator[None]:
    """In the block, just these hear of the passes and rewrites of every run, whoever starts it."""
    token = _hearing_all.set(listeners)
    try:
        yield
    finally:
        _hearing_all.reset(token)


class WarningCollector(Listener):
    def __init__(self, earlier: Sequence[Diagnostic] = ()) -> None:
        self.warnings = list(earlier)

    def diagnostic(self, diagnostic: Diagnostic) -> None:
        if diagnostic.severity == "warning":
            self.warnings.append(diagnostic)


@dataclass
class PrintDiagnostics(Listener):
    """Prints warnings, and remarks if asked, to standard error."""

    remarks: bool = False

    @property
    def asks_why(self) -> bool:
        return self.remarks

    def diagnostic(self, diagnostic: Diagnostic) -> None:
        if self.remarks or diagnostic.severity != "remark":
            print(diagnostic, file=sys.stderr)


@dataclass
class Run:
    listeners: Sequence[Listener] = ()
    max_rewrites: int | None = None
    """No rule fires once this many have."""
    target: Target = field(default_factory=Target)
    fired: Counter[str] = field(default_factory=Counter)
    rewrites: int = 0
    focus: Focus | None = None
    """The ops near recent changes, while the driver repeats passes on a large model."""
    samples: Sequence[Mapping[str, Any]] = ()
    """Real inputs by name, for a pass that measures the model on them."""
    _said: set[tuple[Operation | None, str]] = field(default_factory=set)

    @cached_property
    def asks_why(self) -> bool:
        return any(listener.asks_why for listener in self.listeners)

    @property
    def audience(self) -> Sequence[Listener]:
        """Those who hear of passes and rewrites."""
        return *self.listeners, *_hearing_all.get()

    @property
    def is_stopped(self) -> bool:
        return self.max_rewrites is not None and self.rewrites >= self.max_rewrites

    def record(self, rule: Rule, edit: Edit) -> None:
        for listener in self.audience:
            listener.before_rewrite(rule, edit)
        self.fired[rule.name] += 1
        self.rewrites += 1

    def decline(
        self, rule: Rule, op: Operation, reason: str, matched: Set[Operation], *, warn: bool
    ) -> None:
        message = f"{rule.name} declined on {names.describe(op)}: {reason}"
        if self.say(op, Diagnostic("warning" if warn else "remark", message, names.place(op))):
            for listener in self.listeners:
                listener.declined(rule, op, reason, matched)

    def say(self, op: Operation, diagnostic: Diagnostic) -> bool:
        """Passes visit an op many times, but each thing is said of it once."""
        is_general = diagnostic.severity == "warning" and diagnostic.place is None
        if (key := (None if is_general else op, diagnostic.message)) in self._said:
            return False
        self._said.add(key)
        for listener in self.listeners:
            listener.diagnostic(diagnostic)
        return True
