"""Lists ONNX Runtime's kernels in the child process. Only that process imports this module."""

from collections.abc import Mapping, Sequence
from typing import Any

from planish.execution.onnxruntime_session import ort  # type: ignore[attr-defined]
from planish.execution.session_setup import SessionSetup


class KernelList:
    """A session with no model. Its values are the CPU provider's kernels for standard ops."""

    def __init__(self, path: str, setup: SessionSetup) -> None:
        self._kernels = ort.capi.onnxruntime_pybind11_state.get_all_opkernel_def()

    def run(self, fetches: Sequence[str], feeds: Mapping[str, Any]) -> list[Any]:
        own = (k for k in self._kernels if k.provider == "CPUExecutionProvider" and not k.domain)
        return [(each.op_name, each.version_range, each.type_constraints) for each in own]
