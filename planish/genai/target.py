"""The kind of the target. The model in the folder is one for ONNX Runtime's profile."""

from dataclasses import replace

from xdsl.dialects.builtin import ModuleOp

from planish.transforms.rewrite.options import Options
from planish.transforms.rewrite.target import Packaging, Target, open_target
from planish.transforms.targets.profile.target import PROFILE

_PACKAGING = Packaging("onnxruntime", "genai.package:GenaiPackage")


def _build(module: ModuleOp, options: Options, _: int | None) -> Target:
    return open_target(module, replace(options, target=_PACKAGING.inner_target))


GENAI = PROFILE._replace(build=_build, packaging=_PACKAGING)
