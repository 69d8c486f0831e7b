"""The kind of the target. The model in the folder is one for ONNX Runtime's profile."""

from collections.abc import Iterator
from dataclasses import replace

from xdsl.dialects.builtin import ModuleOp

from planish.dialects import model
from planish.genai.ports import GenaiPorts
from planish.support.errors import PlanishError
from planish.transforms.rewrite.legality import UNSUPPORTED, Constraint, Illegal
from planish.transforms.rewrite.options import Options
from planish.transforms.rewrite.target import Packaging, Target, open_target
from planish.transforms.targets.profile.target import PROFILE

_PACKAGING = Packaging("onnxruntime", "genai.package:GenaiPackage", ("quantize-one-token",))


class IsDecoder(Constraint):
    def check_ports(self, module: ModuleOp) -> Iterator[tuple[model.Port, Illegal]]:
        inputs = model.inputs(function := model.main_function(module))
        try:
            GenaiPorts.of(inputs, model.outputs(function))
        except PlanishError as error:
            yield from ((port, Illegal(UNSUPPORTED, error.message)) for port in inputs[:1])


def _build(module: ModuleOp, options: Options, _: int | None) -> Target:
    inner = open_target(module, replace(options, target=_PACKAGING.inner_target))
    return inner.adding(IsDecoder())


GENAI = PROFILE._replace(build=_build, packaging=_PACKAGING)
