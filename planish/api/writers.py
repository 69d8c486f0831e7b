"""Chooses how a result is written, and refuses the options that do not suit its format."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeAlias

from xdsl.dialects.builtin import ModuleOp

from planish.api.options import OutputOptions
from planish.formats import models
from planish.support.errors import PlanishError
from planish.support.option_names import option
from planish.support.options import Given, filled
from planish.transforms import registry
from planish.transforms.rewrite.options import Options
from planish.transforms.rewrite.target import target_kind

Writer: TypeAlias = Callable[[ModuleOp, Path], None]

_ONLY_FOR_ONNX = ("opset", "save_as_external_data", "check", "best_effort", "value_info")


def file_writer(given: Given, path: Path) -> Writer:
    output, name = filled(OutputOptions, given), filled(Options, given).target
    kind, target = target_kind(name), option("target", name)
    is_default = output.weights == "inline" and not kind.writes_onnx
    if output.weights and not (kind.takes_parameters or is_default):
        others = (option("target", n) for n in registry.TARGETS if target_kind(n).takes_parameters)
        raise PlanishError(f"{option('weights')} applies only to {' or '.join(others)}")
    if kind.writes_onnx:
        external_data = output.save_as_external_data
        return partial(models.save, external_data=external_data, value_info=output.value_info)
    from planish.formats import lowered

    if models.is_onnx(path):
        raise PlanishError(f"{target} writes MLIR, so name a .mlir file", str(path))
    for refused in filter(given.get, _ONLY_FOR_ONNX):
        raise PlanishError(f"{option(refused)} is for ONNX models, but {target} writes MLIR")
    return partial(lowered.save, as_parameters=output.weights == "parameters")


def require_onnx_result(target: str, advice: str) -> None:
    """Refuses a target whose result cannot be returned as a `ModelProto`."""
    if not target_kind(target).writes_onnx:
        cause = f"a model lowered to {target} is MLIR, so it cannot be returned as ONNX"
        raise PlanishError(f"{cause}; {advice}")
