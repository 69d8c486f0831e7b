"""Where each engine is, and what it needs. Importing this costs nothing."""

from importlib.util import find_spec
from typing import NamedTuple


class _RuntimeEntry(NamedTuple):
    place: str
    module: str
    """The Python module of the runtime. The extra that installs it has the engine's name."""


RUNTIMES = {
    "onnxruntime": _RuntimeEntry("onnxruntime:OnnxRuntimeRunner", "onnxruntime"),
    "openvino": _RuntimeEntry("other_runtimes:OpenVino", "openvino"),
    "opencv": _RuntimeEntry("other_runtimes:OpenCv", "cv2"),
    "tract": _RuntimeEntry("other_runtimes:Tract", "tract"),
}

ENGINES = ("auto", "builtin", *RUNTIMES)


def is_installed(name: str) -> bool:
    return name not in RUNTIMES or find_spec(RUNTIMES[name].module) is not None
