"""Converts a StableHLO module to nn ops, and to a model as an ONNX exporter would write it."""

from xdsl.dialects.builtin import ModuleOp

from planish.conversion.stablehlo_to_nn import cleanup, torch_idioms
from planish.dialects import inference, model, names
from planish.dialects.dtypes import F64
from planish.dialects.inference import facts, walk
from planish.dialects.stablehlo import StableHloOp
from planish.execution.onnxruntime_releases import older_release
from planish.formats.onnx.versions import check_opset
from planish.formats.text.header import mark_as_model
from planish.support.option_names import option
from planish.transforms import pipelines
from planish.transforms.legalize.illegal_ops import LegalizationError, remaining_ops
from planish.transforms.legalize.legalization import Decomposing
from planish.transforms.rewrite.driver import Composite
from planish.transforms.rewrite.options import Options
from planish.transforms.rewrite.passes import Pass
from planish.transforms.rewrite.run import Run
from planish.transforms.rewrite.target import Target, TargetKind
from planish.transforms.targets.onnx.constraints import InOpset, onnx_label
from planish.transforms.targets.onnxruntime.constraints import HasKernel
from planish.transforms.targets.onnxruntime.installed import WithinRelease

OPSET = 20
"""This opset is the first with Gelu. The next adds GroupNormalization, which few run fast."""


class ConvertStablehloToNn(Composite):
    """Converts every StableHLO and CHLO op to nn ops, or fails with a list of those left."""

    name = "convert-stablehlo-to-nn"
    steps = pipelines.STABLEHLO_TO_NN

    def transform(self, module: ModuleOp, run: Run) -> bool:
        if not any(isinstance(op, StableHloOp) for op in walk(module)):
            return False
        super().transform(module, run)
        return True


class CleanUp(Pass):
    """Simplifies what the converters leave, such as loops that only count."""

    name = "stablehlo-clean-up"
    single_sweep = True

    def transform(self, module: ModuleOp, run: Run) -> bool:
        changed = self.run_rules(self.made((*cleanup.RULES, *torch_idioms.RULES), run), module, run)
        inference.forget_all(module)  # what held of a loop's counter must not outlive the pass
        return changed


class _LegalizeForKernels(Decomposing):
    """StableHLO has each op for every type, and some ops that ONNX gets only later."""

    name = "stablehlo-fit-kernels"

    def transform(self, module: ModuleOp, run: Run) -> bool:
        return self.legalize(module, run, run.target.check, widens_floats=True)

    def refuse_the_rest(self, module: ModuleOp, run: Run, *, but_floats: bool) -> None:
        search = self.search(run, run.target.check, widens_floats=True)
        left = dict(remaining_ops(module, search))
        floats = [op for op in left if any(facts(v).dtype.is_float for v in op.operands)]
        if not (ops := [op for op in left if not (but_floats and op in floats)]):
            return
        hint = f"to write it for another runtime, give {option('best_effort', True)}"
        if any(facts(v).dtype is F64 for op in ops for v in op.operands):
            hint = f"it may fit with {option('dtype', 'fp32')}; {hint}"
        count = "1 op has" if len(ops) == 1 else f"{len(ops)} ops have"
        heading, lines = f"{count} no form for ONNX Runtime", [left[op] for op in ops]
        raise LegalizationError.of(heading, lines, hint, names.place(ops[0]))


def to_model(module: ModuleOp, options: Options) -> None:
    """No input shows what worked before, so for the default target each op must have a kernel."""
    ConvertStablehloToNn().run_alone(module, Run())
    check_opset(opset := min(OPSET, options.max_opset or OPSET))
    constraints = [InOpset(), HasKernel()]
    if (release := older_release()) and not release.why_unsupported:
        constraints.append(WithinRelease(release))
    kind = TargetKind(computes_ops=True)
    run = Run(
        target=Target(tuple(constraints), kind, opset=opset, own_opset=opset, label=onnx_label)
    )
    (legalize := _LegalizeForKernels()).run_on(module, run)
    if options.onnx_output and options.target.lower() == Options.target and not options.best_effort:
        legalize.refuse_the_rest(module, run, but_floats=options.dtype is not None)
    model.set_opsets(module, {model.STANDARD_DOMAIN: opset})
    mark_as_model(module)
