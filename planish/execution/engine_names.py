"""The names of the engines, and what each needs installed. Importing this costs nothing."""

from importlib.util import find_spec
from typing import NamedTuple


class _RuntimeEntry(NamedTuple):
    runner: str
    """The name of its class in `execution.runtime`."""
    module: str
    """The Python module of the runtime. The extra that installs it has the engine's name."""


RUNTIMES = {
    "onnxruntime": _RuntimeEntry("OnnxRuntimeRunner", "onnxruntime"),
    "openvino": _RuntimeEntry("OpenVino", "openvino"),
    "opencv": _RuntimeEntry("OpenCv", "cv2"),
    "tract": _RuntimeEntry("Tract", "tract"),
}

ENGINES = ("auto", "builtin", *RUNTIMES)


def is_installed(name: str) -> bool:
    return name not in RUNTIMES or find_spec(RUNTIMES[name].module) is not None
