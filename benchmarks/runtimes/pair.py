"""Runs one model on one runtime: python pair.py RUNTIME MODEL INPUTS OUTPUTS

It reads and writes .npz files, and is a process of its own since these runtimes can crash.
"""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

sys.modules["openvino_telemetry"] = None  # or importing OpenVINO sends a usage report


def on_openvino(path: str, feeds: dict[str, Any]) -> Sequence[Any]:
    import openvino

    model = openvino.Core().compile_model(path, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    return list(model(feeds).to_tuple())


def on_opencv(path: str, feeds: dict[str, Any]) -> Sequence[Any]:
    import cv2

    network = cv2.dnn.readNetFromONNX(path)
    for name in feeds:
        network.setInput(feeds[name], name)
    return list(network.forward(network.getUnconnectedOutLayersNames()))


def on_tract(path: str, feeds: dict[str, Any]) -> Sequence[Any]:
    import tract

    runnable = tract.onnx().load(path).into_model().into_runnable()
    return [tensor.to_numpy() for tensor in runnable.run([*feeds.values()])]


RUNTIMES = {"openvino": on_openvino, "opencv": on_opencv, "tract": on_tract}

if __name__ == "__main__":
    runtime, model, inputs, outputs = sys.argv[1:]
    try:
        np.savez(outputs, *RUNTIMES[runtime](model, dict(np.load(inputs))))
    except Exception as error:  # the runtimes' errors have no common base
        sys.exit(" ".join(str(error).partition("Stack backtrace")[0].split()))
