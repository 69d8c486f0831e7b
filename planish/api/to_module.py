"""`planish.to_module`."""

from typing import Any

from xdsl.dialects.builtin import ModuleOp

from planish.api.keywords import MODEL, python_warnings, taking
from planish.api.optimize import OPTIONS
from planish.api.optimizer import Optimizer
from planish.dialects import blobs
from planish.formats import models
from planish.support.options import declarations
from planish.support.parsers import SWITCH
from planish.transforms.rewrite.options import Options
from planish.transforms.rewrite.run import Run
from planish.transforms.surgery import Surgery

_OPTIONS = declarations(Surgery, Options) | {n: OPTIONS[n] for n in ("strip_metadata", "data")}


@taking(_OPTIONS, model=MODEL, optimize=SWITCH)
def to_module(model: models.Model, *, optimize: bool = True, **options: Any) -> ModuleOp:
    """Returns `model`, a `ModelProto` or a path, as an xDSL module: in the nn dialect, or lowered.

    It takes the keywords of `planish.optimize` but for `value_info` and those of the check, and a
    `target` may also be one that writes MLIR, such as "linalg". With `optimize` false, only the
    surgery and that lowering are done. The module refers to the weights in the model's file.
    """
    optimizer = Optimizer.of(model, options, onnx_output=False)
    with models.terms_for(model), python_warnings() as listener:
        module, run = optimizer.load(), Run([listener])
        if optimize:
            optimizer.carry_out(module, run)
        else:
            optimizer.only_lower(module, run)
    blobs.hand_to_xdsl(module)
    return module
