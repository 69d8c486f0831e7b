"""Lists ONNX Runtime's kernels in the child process. Only that process imports this module."""

from collections.abc import Mapping, Sequence
from typing import Any

from planish.execution.onnxruntime_session import ort  # type: ignore[attr-defined]
from planish.execution.session_setup import SessionSetup

_STATE = ort.capi.onnxruntime_pybind11_state


class KernelList:
    """A session with no model. Its values are the CPU provider's kernels for standard ops."""

    def __init__(self, path: str, setup: SessionSetup) -> None:
        self._kernels = _STATE.get_all_opkernel_def()

    def run(self, fetches: Sequence[str], feeds: Mapping[str, Any]) -> list[Any]:
        own = (k for k in self._kernels if k.provider == "CPUExecutionProvider" and not k.domain)
        return [(each.op_name, each.version_range, each.type_constraints, []) for each in own]


class CudaKernelList(KernelList):
    """The CUDA provider's kernels for vendors' ops too, each with the types of its op's inputs."""

    def run(self, fetches: Sequence[str], feeds: Mapping[str, Any]) -> list[Any]:
        schemas = _STATE.get_all_operator_schema()
        inputs = {(s.domain, s.name): [each.typeStr for each in s.inputs] for s in schemas}
        own = [k for k in self._kernels if k.provider == "CUDAExecutionProvider"]
        if not own:
            raise LookupError("the installed package has no CUDA provider")
        return [
            (
                f"{k.domain}.{k.op_name}".lstrip("."),
                k.version_range,
                k.type_constraints,
                inputs[k.domain, k.op_name],
            )
            for k in own
            if "internal" not in k.domain and not k.op_name.startswith("Memcpy")
        ]
