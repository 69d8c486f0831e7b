"""One run of `planish-opt`: read, transform, write.

What only some runs need is imported there, since start-up is most of what a small file costs.
"""

import os
import re
import sys
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from itertools import chain, zip_longest
from pathlib import Path

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp

from planish.api.rewrite_checks import RewriteChecks
from planish.dialects import model, plugins
from planish.formats import models
from planish.formats.text import header
from planish.formats.text.printer import Style, TextPrinter, print_module, stream_whole_module
from planish.formats.text.reader import new_context, parse_module, read_module, with_plain_newlines
from planish.support.diagnostics import Diagnostic, warnings_to
from planish.support.errors import PlanishError, located
from planish.support.files import replacing
from planish.support.overwrites import register_input
from planish.support.paths import is_open_as, is_special
from planish.tools.entry import declare_outputs, require_open
from planish.tools.opt import pipelines

SEPARATOR = "// -----"


class OptRun:
    def __init__(self, arguments: Namespace) -> None:
        self.flags = flags = arguments
        self.name = "<stdin>" if flags.input == "-" else flags.input
        self.output = None if flags.output == "-" else Path(flags.output)
        self.steps = [step for text in flags.passes for step in pipelines.parse_pipeline(text)]
        self.style = Style(flags.print_op_generic, flags.print_debuginfo, flags.elide_above)
        self.format_module: Callable[[ModuleOp], str] = partial(print_module, **vars(self.style))
        self.diagnostics: list[Diagnostic] = []
        """The diagnostics that --verify-diagnostics collects, in place of printing them."""
        self.has_failed = False
        self.profiler = None
        if flags.mlir_timing or flags.mlir_pass_statistics:
            from planish.tools.opt.timing import PassProfiler

            self.profiler = PassProfiler()
        self.verified = RewriteChecks(flags.verify_rewrites)

    def run(self) -> int:
        flags = self.flags
        listings = {"list_passes": _list_passes, "emit_irdl": _irdl, "show_dialects": _dialects}
        listing = next((make for flag, make in listings.items() if getattr(flags, flag)), None)
        source = Path("/dev/stdin" if self.flags.input == "-" else self.name)
        declare_outputs(self.output, replaceable=None if listing else source)
        register_input(source)
        if self.output is None:
            require_open("stdout")
        if listing:
            self._write([listing()])
            return 0
        if flags.dump_pass_pipeline:
            print(pipelines.describe(self.steps), file=sys.stderr)
        text = "" if self._is_binary() else self._read_text()
        modules = []
        for index, part in enumerate(self._parts(text)):
            module = self._process(part)
            if self.output:
                modules.append(module)
            else:
                self._print(module, is_first=not index)
        if self.flags.verify_diagnostics:
            from planish.tools.opt.verify_diagnostics import mismatches

            for error in mismatches(text, self.name, self.diagnostics, self.flags.remarks):
                self._fail(error)
        if self.output and not self.has_failed:
            with self._stage("Output"):
                self._save(modules, self.output)
        if self.verified.tally and not self.has_failed:
            print(self.verified.tally, file=sys.stderr)
        if self.profiler and self.flags.mlir_pass_statistics:
            print(self.profiler.statistics(), file=sys.stderr)
        if self.profiler and self.flags.mlir_timing:
            print(self.profiler.timing(), file=sys.stderr)
        return int(self.has_failed)

    def _is_binary(self) -> bool:
        path = Path(self.name)
        return models.is_onnx(path) or (path.suffix.lower() != ".mlir" and models.is_mlir(path))

    def _read_text(self) -> str:
        if self.flags.input != "-":
            return with_plain_newlines(models.read_text(Path(self.name)))
        require_open("stdin")
        with located(self.name):
            return with_plain_newlines(models.decode(sys.stdin.buffer.read()))

    def _parts(self, text: str) -> Iterator[str]:
        """Blank lines stand for the parts before, so that each keeps its line numbers."""
        separator, line = rf"(?m)^[ \t]*{SEPARATOR}[ \t]*$", 0
        for part in re.split(separator, text) if self.flags.split_input_file else [text]:
            yield "\n" * line + part
            line += part.count("\n")

    def _process(self, text: str) -> ModuleOp | None:
        """Reads and transforms one part. After an error it returns None, and the others run."""
        context = new_context(allow_unregistered=self.flags.allow_unregistered_dialect)
        try:
            with located(self.name), warnings_to(self._warn):
                with self._stage("Parser"):
                    module = self._parse(text, context)
                if self.flags.verify_roundtrip:
                    _verify_round_trip(module, self.name, context)
                if self.steps:
                    with self.verified.verifying():
                        self._transform(module, context)
        except PlanishError as error:
            report = self.diagnostics.append if self.flags.verify_diagnostics else self._fail
            report(Diagnostic.of(error))
            return None
        return module

    def _warn(self, warning: Diagnostic) -> None:
        if self.flags.verify_diagnostics:
            self.diagnostics.append(warning)
        else:
            print(warning, file=sys.stderr)

    def _fail(self, error: Diagnostic) -> None:
        print(error, file=sys.stderr)
        self.has_failed = True

    def _parse(self, text: str, context: Context) -> ModuleOp:
        if self._is_binary():
            return models.load(self.name)
        module = read_module(text, self.name, context, verifies=not self.flags.disable_verify)
        if self.output and models.is_onnx(self.output):
            model.fix_interface(module)
        return module

    def _transform(self, module: ModuleOp, context: Context) -> None:
        from planish.tools.opt import print_ir, run_pipeline
        from planish.transforms.rewrite.run import Run

        flags = self.flags
        listeners = print_ir.listeners_for(flags, self.format_module, self.diagnostics)
        run = Run([*listeners, self.profiler] if self.profiler else listeners, flags.max_rewrites)
        if flags.check_each:
            from planish.checking.blame.each_pass import CheckEachPass

            run.listeners = [*run.listeners, CheckEachPass(run)]
        manager = run_pipeline.PassManager(context, run, module)
        manager.verifies = flags.verify_each and not flags.disable_verify
        manager.onnx_output = bool(self.output and models.is_onnx(self.output))
        try:
            manager.run_steps(self.steps, module)
        except PlanishError:
            if flags.mlir_print_ir_after_failure and manager.latest:
                print_ir.dump("After", manager.latest, self.format_module(module), has_failed=True)
            raise

    def _stage(self, name: str) -> AbstractContextManager[None]:
        return self.profiler.stage(name) if self.profiler else nullcontext()

    def _print(self, module: ModuleOp | None, is_first: bool) -> None:
        with self._stage("Output"), located(self.name):
            sys.stdout.writelines(self._text(module, is_first))

    def _text(self, module: ModuleOp | None, is_first: bool) -> Iterator[str]:
        """Only a terminal gets references in place of weights: anything else may be stored."""
        if self.output is None:
            is_terminal = sys.stdout.isatty()
        else:
            is_terminal = is_open_as(self.output, 1) and os.isatty(1)
        if not is_first:
            yield f"{SEPARATOR}\n"
        if module is not None and is_terminal:
            yield from TextPrinter(module, self.style).chunks()
        elif module is not None:
            yield from stream_whole_module(module, self.style)

    def _save(self, modules: list[ModuleOp | None], path: Path) -> None:
        module = modules[0] if len(modules) == 1 else None
        if module is not None and models.is_onnx(path):
            models.save(module, path)
        elif module is not None and not is_special(path):
            from planish.formats.text.weights_file import save_text

            with located(self.name):
                save_text(module, path, self.style)
        elif len(modules) > 1 and (models.is_onnx(path) or any(map(_has_weights_file, modules))):
            raise PlanishError("the parts of a split input cannot be saved as one model", str(path))
        elif not models.is_onnx(path):
            parts = (self._text(part, not index) for index, part in enumerate(modules))
            with located(self.name):
                self._write(chain.from_iterable(parts))

    def _write(self, pieces: Iterable[str]) -> None:
        if self.output is None:
            sys.stdout.writelines(pieces)
            return
        with replacing(self.output) as stream:
            stream.writelines(map(str.encode, pieces))


def _verify_round_trip(module: ModuleOp, name: str, context: Context) -> None:
    """Each form of the text must be read as a module that prints the same again."""
    wanted = print_module(module, generic=True, debuginfo=True)
    for form, is_generic in ("custom", False), ("generic", True):
        try:
            with warnings_to(lambda _: None):
                text = print_module(module, generic=is_generic, debuginfo=True)
                again = parse_module(text, name, context)
        except PlanishError as error:
            raise PlanishError(f"the {form} form cannot be read again: {error.message}") from error
        found = print_module(again, generic=True, debuginfo=True)
        for old, new in zip_longest(wanted.splitlines(), found.splitlines(), fillvalue=""):
            if old != new:
                lines = f"{old.strip()[:300]}\n  became {new.strip()[:300]}"
                raise PlanishError(f"the {form} form is read as another module:\n  {lines}")


def _has_weights_file(module: ModuleOp | None) -> bool:
    return module is not None and bool((found := header.read(module)) and found.weights)


def _irdl() -> str:
    from planish.formats.text.irdl import describe_dialects

    return describe_dialects()


def _dialects() -> str:
    names = {*new_context().registered_dialect_names}
    names.update(name for universe in plugins.universes() for name in universe.all_dialects)
    return f"Available Dialects: {','.join(sorted(names))}\n"


def _list_passes() -> str:
    """Planish's passes and plugins' with their options and rules, then xDSL's by name."""
    from planish.transforms.rewrite.passes import all_passes

    lines, described = [], all_passes()
    for kind in described:
        lines.append(kind.name)
        lines += (f"    {line}" for line in (kind.__doc__ or "").strip().splitlines()[:1])
        if options := ", ".join(kind.option_types()).replace("_", "-"):
            lines.append(f"    options: {options}")
        lines += (f"    - {rule.name} ({rule.numerics.name.lower()})" for rule in kind.all_rules())
    others = pipelines.available_passes().keys() - {kind.name for kind in described}
    return "\n".join([*lines, "", "From xDSL and its plugins:", *sorted(others), ""])
