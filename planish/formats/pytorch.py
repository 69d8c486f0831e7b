"""What PyTorch exports, as ONNX. Only a caller that has imported PyTorch can hold such a thing."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any, cast

from planish.support.errors import PlanishError

if TYPE_CHECKING:
    from onnx import ModelProto


def as_onnx(program: Any) -> ModelProto | None:
    """Returns an `ONNXProgram` or an `ExportedProgram` as ONNX, and None for anything else."""
    if (torch := sys.modules.get("torch")) is None:
        return None
    if isinstance(program, torch.nn.Module):
        raise PlanishError("export the module first, with torch.export.export(module, inputs)")
    if isinstance(program, torch.export.ExportedProgram):
        program = _translated(torch, program)
    is_onnx = isinstance(program, torch.onnx.ONNXProgram)
    return cast("ModelProto", program.model_proto) if is_onnx else None


def _translated(torch: Any, program: Any) -> Any:
    try:
        # Its own optimizer takes longer than the translation, and Planish does that work anyway.
        return torch.onnx.export(program, dynamo=True, optimize=False, verbose=False)
    except ImportError as error:
        advice = "pip install 'planish[torch]'"
        raise PlanishError(f"reading an ExportedProgram takes {error.name}: {advice}") from None
    except torch.onnx.OnnxExporterError as error:
        cause: BaseException = error
        while cause.__cause__:
            cause = cause.__cause__
        text = " ".join(str(cause).split())[:400]
        raise PlanishError(f"PyTorch cannot translate the program to ONNX: {text}") from error
