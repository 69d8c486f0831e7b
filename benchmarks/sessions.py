"""Sessions on one thread by default, with the optimizations that an application gets."""

import sys
from pathlib import Path
from typing import Any

import onnxruntime as ort


def cpu_session(
    path: Path, *, never_saturates: bool = False, threads: int = 1
) -> ort.InferenceSession:
    options = ort.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 4
    # Idle threads would go on spinning while another session is timed.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    options.add_session_config_entry("session.x64quantprecision", str(int(never_saturates)))
    return ort.InferenceSession(path, options, providers=["CPUExecutionProvider"])


class OpenVinoSession:
    """It runs as ONNX Runtime's does. By default it computes in bf16 where the processor can."""

    def __init__(self, path: Path, *, in_f32: bool = False, threads: int = 1) -> None:
        sys.modules["openvino_telemetry"] = None  # or importing OpenVINO sends a usage report
        import openvino

        settings = {"INFERENCE_NUM_THREADS": threads, "ENABLE_CPU_PINNING": False}
        settings |= {"INFERENCE_PRECISION_HINT": "f32"} if in_f32 else {}
        self._model = openvino.Core().compile_model(path, "CPU", settings)

    def run(self, _: None, feeds: dict[str, Any]) -> list[Any]:
        return list(self._model(feeds).to_tuple())


Session = ort.InferenceSession | OpenVinoSession
