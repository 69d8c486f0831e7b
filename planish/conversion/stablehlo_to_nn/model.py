"""Makes a StableHLO module a whole ONNX model, as if an exporter had written it."""

from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp

from planish.conversion.stablehlo_to_nn.conversion import ConvertStablehloToNn
from planish.dialects import model
from planish.formats.onnx.versions import check_opset
from planish.formats.text.header import mark_as_model
from planish.transforms.legalize.legalization import Decomposing
from planish.transforms.rewrite.run import Run
from planish.transforms.targets.onnxruntime.target import OnnxRuntime

OPSET = 20
"""The first with Gelu. The next adds GroupNormalization, which few runtimes run fast."""


@dataclass(frozen=True)
class _Kernels(OnnxRuntime):
    computes_ops = True


class _FitKernels(Decomposing):
    """StableHLO has each op for every type, and some ops that ONNX gets only later."""

    name = "stablehlo-fit-kernels"

    def transform(self, module: ModuleOp, run: Run) -> bool:
        return self._follow(self._routes(run, run.target), module, run)


def to_model(module: ModuleOp, most_opset: int | None) -> None:
    ConvertStablehloToNn().run_alone(module, Run())
    check_opset(opset := min(OPSET, most_opset or OPSET))
    _FitKernels().run_on(module, Run(target=_Kernels("onnx", opset, opset, needs_kernels=True)))
    model.set_opsets(module, {model.STANDARD_DOMAIN: opset})
    mark_as_model(module)
