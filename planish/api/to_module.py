"""`planish.to_module`."""

from inspect import signature
from typing import Any

from xdsl.dialects.builtin import ModuleOp

from planish.api.arguments import parsed_keywords
from planish.api.job import Job, python_warnings
from planish.api.optimize import optimize as _optimize
from planish.dialects import blobs
from planish.formats import models
from planish.transforms.rewrite.run import Run


def to_module(model: models.Model, *, optimize: bool = True, **arguments: Any) -> ModuleOp:
    """`model`, a `ModelProto` or a path, as an xDSL module: in the nn dialect, or lowered.

    It takes the arguments of `planish.optimize` but for `check` and `value_info`, and a `target`
    may also be one that writes MLIR, such as "linalg". With `optimize` false, only the surgery and
    that lowering are done. The module refers to the weights in the model's file.
    """
    for name in arguments.keys() & {"check", "value_info"}:
        raise TypeError(f"to_module() got an unexpected keyword argument '{name}'")
    given = parsed_keywords(model=model, optimize=optimize, **arguments)
    is_optimized = given.pop("optimize", True)
    bound = signature(_optimize).bind(**given)
    bound.apply_defaults()
    job = Job.of(given["model"], bound.arguments, onnx_output=False)
    with models.terms_for(job.model), python_warnings(stacklevel=4) as listener:
        module = job.load()
        (job.carry_out if is_optimized else job.only_lower)(module, Run([listener]))
    blobs.hand_to_xdsl(module)
    return module
