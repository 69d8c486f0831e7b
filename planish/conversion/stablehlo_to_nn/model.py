"""Makes a StableHLO module a whole ONNX model, as if an exporter had written it."""

from xdsl.dialects.builtin import ModuleOp

from planish.conversion.stablehlo_to_nn.conversion import ConvertStablehloToNn
from planish.dialects import model
from planish.formats.onnx.versions import check_opset
from planish.formats.text.header import mark_as_model
from planish.transforms.legalize.legalization import Decomposing
from planish.transforms.rewrite.run import Run
from planish.transforms.rewrite.target import Target, TargetKind
from planish.transforms.targets.onnx.constraints import InOpset
from planish.transforms.targets.onnxruntime.constraints import HasKernel

OPSET = 20
"""The first with Gelu. The next adds GroupNormalization, which few runtimes run fast."""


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
