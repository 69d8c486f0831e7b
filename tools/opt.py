"""The `planish-opt` command."""

import argparse
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass, PassPipeline

from planish.formats import models
from planish.formats.text.printer import print_module
from planish.formats.text.reader import new_context, parse_module, verify_module
from planish.support.diagnostics import Diagnostic
from planish.support.errors import PlanishError
from planish.tools.entry import exit_status
from planish.tools.expectations import mismatches
from planish.transforms.passes import Pass
from planish.transforms.registry import OWN_PASSES
from planish.transforms.run import Listener, PrintDiagnostics, Run


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser("planish-opt", allow_abbrev=False)
    parser.add_argument("input", nargs="?", default="-")
    parser.add_argument("-o", "--output", type=Path)
    parser.add_argument("-p", "--passes", default="")
    flags = "split-input-file verify-diagnostics remarks print-op-generic print-debuginfo"
    for flag in (*flags.split(), "allow-unregistered-dialect"):
        parser.add_argument(f"--{flag}", action="store_true")
    return exit_status(lambda: _run(parser.parse_args(argv)))


class _Collector(Listener):
    def __init__(self) -> None:
        self.seen: list[Diagnostic] = []

    def diagnostic(self, diagnostic: Diagnostic) -> None:
        self.seen.append(diagnostic)


def _run(arguments: argparse.Namespace) -> int:
    passes = PassPipeline.parse_spec(OWN_PASSES, arguments.passes).passes
    collector = _Collector()
    run = Run([collector if arguments.verify_diagnostics else PrintDiagnostics(arguments.remarks)])
    path = Path(arguments.input)
    if models.is_onnx(path):
        _emit(_transformed(models.load(path), passes, run), arguments)
        return 0
    is_piped = arguments.input == "-"
    name = "<stdin>" if is_piped else arguments.input
    text = models.decode(sys.stdin.buffer.read()) if is_piped else models.read_text(path)
    line = 0
    for chunk in re.split(r"(?m)^// -----$", text) if arguments.split_input_file else [text]:
        if line:
            print("// -----")
        context = new_context(allow_unregistered=arguments.allow_unregistered_dialect)
        try:
            module = parse_module("\n" * line + chunk, name, context)
            _emit(_transformed(module, passes, run), arguments)
        except PlanishError as error:
            if not arguments.verify_diagnostics:
                raise
            collector.seen.append(Diagnostic.of(error))
        line += chunk.count("\n")
    errors = (
        mismatches(text, name, collector.seen, arguments.remarks)
        if arguments.verify_diagnostics
        else []
    )
    for diagnostic in errors:
        print(diagnostic, file=sys.stderr)
    return 1 if errors else 0


def _transformed(module: ModuleOp, passes: Sequence[ModulePass], run: Run) -> ModuleOp:
    for pass_ in passes:
        assert isinstance(pass_, Pass)
        pass_.run_alone(module, run)
        verify_module(module)
    return module


def _emit(module: ModuleOp, arguments: argparse.Namespace) -> None:
    if arguments.output:
        models.save(module, arguments.output)
    else:
        generic, debuginfo = arguments.print_op_generic, arguments.print_debuginfo
        sys.stdout.write(print_module(module, generic=generic, debuginfo=debuginfo))
