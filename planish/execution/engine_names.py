"""The names of the engines, and what each needs installed. Importing this costs nothing."""

from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple


class _RuntimeEntry(NamedTuple):
    runner: str
    """The name of its class in `execution.runtime`."""
    module: str
    """The Python module of the runtime. The extra that installs it has the engine's name."""
    packages: tuple[str, ...]
    """The packages that may have installed the module."""


def _flavours(package: str, *suffixes: str) -> tuple[str, ...]:
    return package, *(f"{package}-{suffix}" for suffix in suffixes)


_ONNXRUNTIME = _flavours("onnxruntime", "gpu", "openvino", "directml", "qnn", "training")
_OPENCV = *_flavours("opencv-python", "headless"), *_flavours("opencv-contrib-python", "headless")

RUNTIMES = {
    "onnxruntime": _RuntimeEntry("OnnxRuntimeRunner", "onnxruntime", _ONNXRUNTIME),
    "openvino": _RuntimeEntry("OpenVino", "openvino", ("openvino",)),
    "opencv": _RuntimeEntry("OpenCv", "cv2", _OPENCV),
    "tract": _RuntimeEntry("Tract", "tract", ("tract",)),
}

ENGINES = ("auto", "builtin", *RUNTIMES)


def is_installed(name: str) -> bool:
    return name not in RUNTIMES or find_spec(RUNTIMES[name].module) is not None


def installed_version(name: str) -> str | None:
    """The version of a runtime, without importing it. None if it is missing or does not tell."""
    from importlib.metadata import distributions

    spec = find_spec(RUNTIMES[name].module) if name in RUNTIMES else None
    if spec is None or not spec.submodule_search_locations:
        return None
    # Only the folder that the module comes from counts: a later one may hold another release.
    folders = [str(Path(folder).parent) for folder in spec.submodule_search_locations]
    found = (each for p in RUNTIMES[name].packages for each in distributions(name=p, path=folders))
    return next((each.version for each in found), None)
