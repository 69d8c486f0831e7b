"""ONNX Runtime's side of the child process. Only that process imports this module."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

from planish.execution.session_setup import SessionSetup

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read on import

import onnxruntime as ort

ort.disable_telemetry_events()

_FATAL_ONLY = 4
_MANY_INPUTS = 256
"""Past this many inputs a binding is used, as `run` takes time quadratic in their number."""


@cache
def _share_an_arena() -> None:
    """Sessions run in turn, and each would otherwise keep the memory of its largest run."""
    memory = ort.OrtMemoryInfo(
        "Cpu", ort.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, ort.OrtMemType.DEFAULT
    )
    ort.create_and_register_allocator(memory, ort.OrtArenaCfg(0, -1, -1, -1))  # the defaults


class OnnxRuntimeSession:
    missing_kernel = ort.capi.onnxruntime_pybind11_state.NotImplemented

    def __init__(self, path: str, setup: SessionSetup) -> None:
        options = ort.SessionOptions()
        options.log_severity_level = _FATAL_ONLY
        options.intra_op_num_threads = setup.threads or 0
        if not setup.optimized:
            options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
        if setup.is_deployed:
            # Otherwise its threads would go on spinning while another session is timed.
            options.add_session_config_entry("session.force_spinning_stop", "1")
            _share_an_arena()
            options.add_session_config_entry("session.use_env_allocators", "1")
        else:
            options.enable_cpu_mem_arena = False  # several sessions stand at once
            options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = self._open(path, options, setup)

    def _open(self, path: str, options: Any, setup: SessionSetup) -> Any:
        return ort.InferenceSession(path, options, ["CPUExecutionProvider"], enable_fallback=False)

    def run(self, fetches: Sequence[str], feeds: Mapping[str, Any]) -> list[Any]:
        if len(feeds) > _MANY_INPUTS:
            with suppress(Exception):  # a binding takes only tensors of numbers
                return self._run_bound(fetches, feeds)
        return list(self._session.run(fetches, feeds))

    def _run_bound(self, fetches: Sequence[str], feeds: Mapping[str, Any]) -> list[Any]:
        binding = self._session.io_binding()
        for name, value in feeds.items():
            binding.bind_cpu_input(name, value)
        for name in fetches:
            binding.bind_output(name)
        self._session.run_with_iobinding(binding)
        return list(binding.copy_outputs_to_cpu())


class CudaSession(OnnxRuntimeSession):
    def _open(self, path: str, options: Any, setup: SessionSetup) -> Any:
        _load_nvidia_libraries()
        # By default it rounds the operands of float32 products to 11 bits.
        provider = "CUDAExecutionProvider", {"use_tf32": int(setup.is_deployed)}
        session = ort.InferenceSession(path, options, [provider], enable_fallback=False)
        if provider[0] not in session.get_providers():  # it goes on without, after a warning
            raise RuntimeError("the CUDA provider did not start")
        return session


@cache
def _load_nvidia_libraries() -> None:
    """Those that pip installed are not on the system's path. Old releases cannot look for them."""
    with suppress(AttributeError):
        ort.preload_dlls()
