"""`planish.quantize`."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from planish.api.arguments import SAMPLES, parsing_arguments
from planish.api.keywords import python_warnings
from planish.api.quantize_job import QuantizeJob
from planish.checking.inputs.samples import SampleData
from planish.execution.child_process import workspace
from planish.formats import models
from planish.support.errors import PlanishError
from planish.transforms.rewrite.options import Options
from planish.transforms.rewrite.run import Run
from planish.transforms.surgery.arguments import PerChannel

if TYPE_CHECKING:
    from onnx import ModelProto


@parsing_arguments(data=SAMPLES)
def quantize(
    model: models.Model,
    data: SampleData | None = None,
    *,
    bits: int | None = None,
    max_size: int | str | None = None,
    max_error: float | None = None,
    metric: str | None = None,
    static: bool = False,
    convert_interface: bool = False,
    portable: bool = False,
    exclude: Iterable[str] = (),
    target: str | os.PathLike[str] = Options.target,
    opset: int | str | None = None,
    max_opset: int | None = None,
    best_effort: bool = False,
    enable: Iterable[str] = (),
    disable: Iterable[str] = (),
    input_shapes: Mapping[str, Iterable[int | str | None]] | Iterable[str] = (),
    dim: Mapping[str, int | str] | Iterable[str] = (),
    inputs: Mapping[str, str | None] | Iterable[str] = (),
    outputs: Mapping[str, str | None] | Iterable[str] = (),
    rename: Mapping[str, str] | Iterable[str] = (),
    freeze: Mapping[str, Any] | Iterable[str] = (),
    mean: PerChannel | None = None,
    scale: PerChannel | None = None,
    reverse_channels: bool | Iterable[str] = False,
    layout: Mapping[str, str] | Iterable[str] | None = None,
    strip_metadata: bool = False,
    kv_cache: bool = False,
    output_slice: Mapping[str, Any] | Iterable[str] = (),
) -> ModelProto:
    """`model`, a `ModelProto` or a path, with its weights in 8 or 4 bits.

    `data` is any iterable of input sets, a mapping of inputs to arrays with samples along the first
    axis, or paths as for `--data`. The other arguments mirror the flags of `planish quantize`, and
    also take their text. `model` itself is not changed. Bad input and a missed budget raise
    `PlanishError`. Warnings, such as of a large error, go through Python's `warnings`.
    """
    job = QuantizeJob.of(model, locals())
    if job.lowering:
        cause = f"a model lowered to {target} is MLIR, so it cannot be returned as ONNX"
        advice = "quantise with static=True, then call planish.to_module"
        raise PlanishError(f"{cause}; {advice}")
    with models.terms_for(model), workspace(), python_warnings() as listener:
        loaded = job.optimizing.load()
        quantizing = job.start(loaded, Run([listener]), models.save, Path("model.onnx"))
        result = quantizing.result()
        if data is not None:
            quantizing.measure(times=False)
        return models.to_proto(result)
