"""The listeners behind the flags that print IR and diagnostics while passes run."""

from __future__ import annotations

import sys
from argparse import Namespace
from collections.abc import Callable, Collection
from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from planish.support.diagnostics import Diagnostic
from planish.transforms.rewrite.run import Listener, PrintDiagnostics

EVERY_PASS = "*"


def listeners_for(
    flags: Namespace, format_module: Callable[[ModuleOp], str], collected: list[Diagnostic]
) -> list[Listener]:
    before, after = set(flags.mlir_print_ir_before), set(flags.mlir_print_ir_after)
    if flags.mlir_print_ir_before_all:
        before.add(EVERY_PASS)
    if flags.mlir_print_ir_after_all or (flags.mlir_print_ir_after_change and not after):
        after.add(EVERY_PASS)
    listeners: list[Listener] = [
        CollectDiagnostics(collected)
        if flags.verify_diagnostics
        else PrintDiagnostics(flags.remarks),
        PrintAround(format_module, before, after, flags.mlir_print_ir_after_change),
    ]
    return [*listeners, PrintBetween(format_module)] if flags.print_between_passes else listeners


@dataclass
class CollectDiagnostics(Listener):
    seen: list[Diagnostic]

    def diagnostic(self, diagnostic: Diagnostic) -> None:
        self.seen.append(diagnostic)


@dataclass
class PrintAround(Listener):
    """mlir-opt's dumps, on standard error. `before` and `after` hold names of passes."""

    format_module: Callable[[ModuleOp], str]
    before: Collection[str]
    after: Collection[str]
    only_changes: bool

    def before_pass(self, pass_: ModulePass, module: ModuleOp) -> None:
        if pass_.name in self.before or EVERY_PASS in self.before:
            dump("Before", pass_, self.format_module(module))

    def after_pass(self, pass_: ModulePass, module: ModuleOp, changed: bool) -> None:
        is_named = pass_.name in self.after or EVERY_PASS in self.after
        if is_named and (changed or not self.only_changes):
            dump("After", pass_, self.format_module(module))


def dump(when: str, pass_: ModulePass, text: str, *, has_failed: bool = False) -> None:
    what = f"{type(pass_).__name__}{' Failed' if has_failed else ''} ({pass_.name})"
    print(f"// -----// IR Dump {when} {what} //----- //", text, sep="\n", file=sys.stderr)


@dataclass
class PrintBetween(Listener):
    """xdsl-opt's dumps, on standard output: after each pass that another follows."""

    format_module: Callable[[ModuleOp], str]
    _finished: str = ""

    def before_pass(self, pass_: ModulePass, module: ModuleOp) -> None:
        if self._finished:
            print(f"IR after {self._finished}:", self.format_module(module), "", sep="\n")
        self._finished = ""

    def after_pass(self, pass_: ModulePass, module: ModuleOp, changed: bool) -> None:
        self._finished = pass_.name
