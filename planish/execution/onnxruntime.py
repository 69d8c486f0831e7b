"""The ONNX Runtime engine."""

import re

from planish.execution.errors import Failed, Unsupported
from planish.execution.runtime import RuntimeRunner


class OnnxRuntimeRunner(RuntimeRunner):
    engine = "onnxruntime"
    title = "ONNX Runtime"
    session_class = "planish.execution.onnxruntime_session:OnnxRuntimeSession"

    def error_for(self, message: str) -> Failed | Unsupported:
        cause = re.sub(r"^\[ONNXRuntimeError\] : \d+ : ", "", message)
        cause = re.sub(r"Load model from .*? failed:|/\S+\.(cc|h):\d+ [^(]*\(.*?\) ", "", cause)
        # Text is written for no runtime in particular, so a missing kernel is not its fault.
        is_lacking = self.model.proto is None and "NOT_IMPLEMENTED" in cause
        return (Unsupported if is_lacking else Failed)(f"{self.title}: {cause}")


class DeployedOnnxRuntime(OnnxRuntimeRunner):
    """ONNX Runtime for measuring, with its default optimizations, memory arena and threads."""

    session_class = "planish.execution.onnxruntime_session:DeployedSession"
