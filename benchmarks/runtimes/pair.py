"""Runs one model on one thread of one runtime: python pair.py RUNTIME MODEL OUTPUTS INPUTS...

It reads and writes .npz files, and is a process of its own since these runtimes can crash.
"""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

sys.modules["openvino_telemetry"] = None  # or importing OpenVINO sends a usage report

Run = Callable[[dict[str, Any]], Sequence[Any]]


def on_openvino(path: str) -> Run:
    import openvino

    settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": 1}
    model = openvino.Core().compile_model(path, "CPU", settings)
    return lambda feeds: model(feeds).to_tuple()


def on_opencv(path: str) -> Run:
    import cv2

    cv2.setNumThreads(1)
    network = cv2.dnn.readNetFromONNX(path)

    def run(feeds: dict[str, Any]) -> Sequence[Any]:
        for name in feeds:
            network.setInput(feeds[name], name)
        return network.forward(network.getUnconnectedOutLayersNames())

    return run


def on_tract(path: str) -> Run:
    import tract

    runnable = tract.onnx().load(path).into_model().into_runnable()
    return lambda feeds: [tensor.to_numpy() for tensor in runnable.run([*feeds.values()])]


def on_onnxruntime(path: str) -> Run:
    import onnxruntime as ort

    ort.disable_telemetry_events()
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    session = ort.InferenceSession(path, options)
    return lambda feeds: session.run(None, feeds)


if __name__ == "__main__":
    runtime, model, outputs, *inputs = sys.argv[1:]
    try:
        run = globals()[f"on_{runtime}"](model)
        # A runtime may write its next results over these.
        np.savez(outputs, *(np.array(got) for path in inputs for got in run(dict(np.load(path)))))
    except Exception as error:  # the runtimes' errors have no common base
        sys.exit(" ".join(str(error).partition("Stack backtrace")[0].split()))
