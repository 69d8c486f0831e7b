"""OpenVINO's side of the child process. Only that process imports this module."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

# Importing OpenVINO sends a usage report, unless this package cannot be imported.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import openvino  # noqa: E402

_CORE = openvino.Core()


class OpenVinoSession:
    def __init__(self, path: str, *, optimized: bool) -> None:
        # By default it computes in bfloat16 on a processor that has it.
        self._model = _CORE.compile_model(path, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})

    def run(self, fetches: Sequence[str], feeds: Mapping[str, Any]) -> list[Any]:
        kept = {name for port in self._model.inputs for name in port.get_names()}
        results = self._model({name: value for name, value in feeds.items() if name in kept})
        return [np.array(results[name]) for name in fetches]
