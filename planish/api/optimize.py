"""`planish.optimize`."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from planish.api.arguments import parsing_arguments
from planish.api.job import Job, python_warnings
from planish.formats import models
from planish.support.errors import PlanishError
from planish.transforms.rewrite.options import Options
from planish.transforms.rewrite.run import Run
from planish.transforms.rewrite.target import target_kind
from planish.transforms.surgery.cutting import require_typed_ports
from planish.transforms.surgery.preprocessing import PerChannel

if TYPE_CHECKING:
    from onnx import ModelProto

    from planish.checking.inputs.data import Data


@parsing_arguments()
def optimize(
    model: models.Model,
    *,
    target: str | os.PathLike[str] = Options.target,
    opset: int | str | None = None,
    exact: bool = False,
    freeze_random: bool = False,
    enable: Iterable[str] = (),
    disable: Iterable[str] = (),
    max_opset: int | None = None,
    size_threshold: int = Options.size_threshold,
    standard_ops: bool = False,
    check: bool = False,
    data: Data = (),
    input_shapes: Mapping[str, Iterable[int | str | None]] | Iterable[str] = (),
    dim: Mapping[str, int | str] | Iterable[str] = (),
    inputs: Mapping[str, str | None] | Iterable[str] = (),
    outputs: Mapping[str, str | None] | Iterable[str] = (),
    rename: Mapping[str, str] | Iterable[str] = (),
    freeze: Mapping[str, Any] | Iterable[str] = (),
    dtype: str | None = None,
    convert_interface: bool = False,
    mean: PerChannel | None = None,
    scale: PerChannel | None = None,
    reverse_channels: bool | Iterable[str] = False,
    layout: Mapping[str, str] | Iterable[str] | None = None,
    strip_metadata: bool = False,
    best_effort: bool = False,
    value_info: bool = False,
    kv_cache: bool = False,
    output_slice: Mapping[str, Any] | Iterable[str] = (),
) -> ModelProto:
    """A smaller model that computes the same as `model`, a `ModelProto` or a path.

    The arguments mirror the flags of `planish optimize`, and also take their text. `model` itself
    is not changed. Bad input raises `PlanishError`, and so does a result that `check` does not show
    to be the same. Warnings go through Python's `warnings`.
    """
    job = Job.of(model, locals())
    if data and not check and dtype is None:
        raise PlanishError("data needs check or dtype")
    if not target_kind(job.options.target).writes_onnx:
        cause = f"a model lowered to {target} is MLIR, so it cannot be returned as ONNX"
        raise PlanishError(f"{cause}; call planish.to_module")
    with models.terms_for(model):
        module = job.load()
        with python_warnings() as listener:
            require_typed_ports(module, job.carry_out(module, Run([listener])))
        result = models.to_proto(module, value_info=value_info)
        if check:
            from planish.checking.options import CheckOptions

            if not (outcome := job.check(result, CheckOptions(data=data))):
                raise PlanishError(f"the check failed: {outcome}")
            if outcome.sensitivity is not None:
                warnings.warn(str(outcome), stacklevel=3)
        return result
