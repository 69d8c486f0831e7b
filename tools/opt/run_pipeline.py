"""Runs a parsed pipeline: Planish's passes and external ones, with the same listeners."""

from collections.abc import Sequence
from dataclasses import replace

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter
from xdsl.utils.exceptions import DiagnosticException

from planish.dialects.inference import forget_all, walk
from planish.formats.text.verifier import verify_module
from planish.support.errors import PlanishError
from planish.tools.entry import describe_crash
from planish.tools.opt.pipelines import Nested
from planish.transforms.rewrite.passes import Pass
from planish.transforms.rewrite.run import Listener, Run


class PassManager(Listener):
    """Runs steps on a module. It listens too, to name the pass that fails inside `nn-pipeline`."""

    def __init__(self, context: Context, run: Run, root: ModuleOp) -> None:
        self.context, self.run, self.root = context, run, root
        self.verifies, self.onnx_output = True, False
        self._running: list[ModulePass] = []
        self._started: ModulePass | None = None
        run.listeners = [self, *run.listeners]

    @property
    def latest(self) -> ModulePass | None:
        """The innermost pass that runs, or else the last that did."""
        return self._running[-1] if self._running else self._started

    def before_pass(self, pass_: ModulePass, module: ModuleOp) -> None:
        self._running.append(pass_)

    def after_pass(self, pass_: ModulePass, module: ModuleOp, changed: bool) -> None:
        self._running.pop()

    def run_steps(self, steps: Sequence[ModulePass | Nested], module: ModuleOp) -> None:
        for step in steps:
            if isinstance(step, Nested):
                self._run_nested(step, module)
            else:
                self._run_pass(step, module)
            if module is self.root and self.verifies:
                self._verify_after(step)

    def _verify_after(self, step: ModulePass | Nested) -> None:
        try:
            verify_module(self.root)
        except PlanishError as error:
            name = f"{step.anchor}(...)" if isinstance(step, Nested) else step.name
            raise PlanishError(f"after '{name}': {error.message}", error.place) from error

    def _run_nested(self, nested: Nested, module: ModuleOp) -> None:
        """xDSL's passes take a module, so a function moves into one of its own meanwhile."""
        block = module.body.block
        for op in [op for op in block.ops if op.regions and nested.anchor in (op.name, "any")]:
            if isinstance(op, ModuleOp):
                self.run_steps(nested.steps, op)
                continue
            following = op.next_op
            alone = ModuleOp([block.detach_op(op)], module.attributes)
            self.run_steps(nested.steps, alone)
            module.attributes = alone.attributes
            ops = [alone.body.block.detach_op(made) for made in list(alone.ops)]
            Rewriter.insert_op(ops, InsertPoint(block, following))

    def _run_pass(self, pass_: ModulePass, module: ModuleOp) -> None:
        self._started = pass_
        try:
            if isinstance(pass_, Pass):
                if self.onnx_output:
                    pass_ = pass_.with_options(replace(pass_.options, onnx_output=True))
                pass_.run_alone(module, self.run)
            else:
                self._run_external(pass_, module)
        except (PlanishError, OSError, MemoryError):
            raise
        except Exception as error:
            name = (self.latest or pass_).name
            cause = str(error) if isinstance(error, DiagnosticException) else describe_crash(error)
            raise PlanishError(f"the pass '{name}' failed: {cause}") from error

    def _run_external(self, pass_: ModulePass, module: ModuleOp) -> None:
        from planish.api.xdsl_plugin import register_canonicalization  # it loads xDSL's registries

        register_canonicalization()
        for listener in self.run.audience:
            listener.before_pass(pass_, module)
        before = _snapshot(module)
        pass_.apply(self.context, module)
        forget_all(module)
        changed = _snapshot(module) != before
        for listener in self.run.audience:
            listener.after_pass(pass_, module, changed)


def _snapshot(module: ModuleOp) -> list[object]:
    return [
        (op, tuple(op.operands), tuple(op.result_types), op.attributes | op.properties)
        for op in (module, *walk(module))
    ]
