"""Checks the result of each pass, for `planish-opt --check-each`."""

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.passes import ModulePass

from planish.checking.blame.find_rewrite import RewriteBisector
from planish.checking.compare.comparison import Comparison
from planish.checking.options import CheckOptions
from planish.checking.result import CheckResult, with_details
from planish.dialects import names
from planish.execution.child_process import workspace
from planish.execution.loaded_model import LoadedModel
from planish.execution.subgraph import duplicate
from planish.formats.text.verifier import verify_module
from planish.support.diagnostics import Diagnostic
from planish.support.errors import PlanishError
from planish.transforms.rewrite.passes import Pass
from planish.transforms.rewrite.run import Listener, Run, hearing_all_runs
from planish.transforms.rewrite.scheduler import Pipeline


class CheckEachPass(Listener):
    """Interprets each function before and after each pass that changes something."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._snapshots: list[ModuleOp | None] = []

    def before_pass(self, pass_: ModulePass, module: ModuleOp) -> None:
        self._snapshots.append(None if isinstance(pass_, Pipeline) else duplicate(module))

    def after_pass(self, pass_: ModulePass, module: ModuleOp, changed: bool) -> None:
        if (before := self._snapshots.pop()) is None or not changed:
            return
        try:
            verify_module(module)
        except PlanishError as error:
            raise PlanishError(f"after '{pass_.name}': {error.message}", error.place) from error
        old, after = _functions(before), duplicate(module)
        for name, function in _functions(module).items():
            if name in old:
                models = (LoadedModel(m, function_name=name) for m in (before, after))
                result = self._check(pass_, *models)
                what, place = f"@{name} after '{pass_.name}'", names.place(function)
                if result.verdict == "different":
                    raise PlanishError(f"{what} is {result}", place)
                if not result:
                    message = f"{what} is not checked: {result.reason}"
                    self._run.say(function, Diagnostic("warning", message, place))

    def _check(self, pass_: ModulePass, before: LoadedModel, after: LoadedModel) -> CheckResult:
        if len(before.function.body.blocks) != 1 or len(after.function.body.blocks) != 1:
            return CheckResult("unknown", "it has several blocks")

        if not isinstance(pass_, Pass):  # its rewrites cannot be told apart
            with workspace():
                options = CheckOptions("builtin", edges_may_become_defined=True)
                result = Comparison(before, options).against(after)
            is_wrong = result.verdict == "different"
            return with_details(result, f"at fault: the pass {pass_.name}" if is_wrong else None)

        def transform(module: ModuleOp, run: Run) -> None:
            run.target = self._run.target
            pass_.run_on(module, run)

        options = CheckOptions.after_one_pass(exact=pass_.options.exact)
        with hearing_all_runs():  # the rewrites that it repeats have been heard of
            return RewriteBisector(before, transform, options).check(after)


def _functions(module: ModuleOp) -> dict[str, FuncOp]:
    found = (op for op in module.ops if isinstance(op, FuncOp) and not op.is_declaration)
    return {function.sym_name.data: function for function in found}
