"""Converts a StableHLO module to nn ops, and to a model as an ONNX exporter would write it."""

from xdsl.dialects.builtin import ModuleOp

from planish.conversion.stablehlo_to_nn import cleanup
from planish.dialects import inference, model
from planish.dialects.inference import walk
from planish.dialects.stablehlo import StableHloOp
from planish.formats.onnx.versions import check_opset
from planish.formats.text.header import mark_as_model
from planish.transforms import pipelines
from planish.transforms.legalize.legalization import Decomposing
from planish.transforms.rewrite.driver import Composite
from planish.transforms.rewrite.passes import Pass
from planish.transforms.rewrite.run import Run
from planish.transforms.rewrite.target import Target, TargetKind
from planish.transforms.targets.onnx.constraints import InOpset
from planish.transforms.targets.onnxruntime.constraints import HasKernel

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
        changed = self.run_rules(self.made(cleanup.RULES, run), module, run)
        inference.forget_all(module)  # what held of a loop's counter must not outlive the pass
        return changed


class _LegalizeForKernels(Decomposing):
    """StableHLO has each op for every type, and some ops that ONNX gets only later."""

    name = "stablehlo-fit-kernels"

    def transform(self, module: ModuleOp, run: Run) -> bool:
        return self.legalize(module, run, run.target.check, widens_floats=True)


def to_model(module: ModuleOp, most_opset: int | None) -> None:
    ConvertStablehloToNn().run_alone(module, Run())
    check_opset(opset := min(OPSET, most_opset or OPSET))
    kind = TargetKind(computes_ops=True)
    target = Target((InOpset(), HasKernel()), kind, opset=opset, own_opset=opset)
    _LegalizeForKernels().run_on(module, Run(target=target))
    model.set_opsets(module, {model.STANDARD_DOMAIN: opset})
    mark_as_model(module)
