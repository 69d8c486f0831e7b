"""OpenVINO's side of the child process. Only that process imports this module."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from planish.execution.session_setup import SessionSetup

# Importing OpenVINO sends a usage report, unless this package cannot be imported.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import openvino  # noqa: E402

_CORE = openvino.Core()


class OpenVinoSession:
    def __init__(self, path: str, setup: SessionSetup) -> None:
        # By default it computes in bfloat16 on a processor that has it.
        config: dict[str, Any] = {} if setup.is_deployed else {"INFERENCE_PRECISION_HINT": "f32"}
        if setup.threads:
            config["INFERENCE_NUM_THREADS"] = setup.threads
        self._model = _CORE.compile_model(path, "CPU", config)

    def run(self, fetches: Sequence[str], feeds: Mapping[str, Any]) -> list[Any]:
        kept = {name for port in self._model.inputs for name in port.get_names()}
        results = self._model({name: value for name, value in feeds.items() if name in kept})
        return [np.array(results[name]) for name in fetches]
