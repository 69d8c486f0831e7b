"""The names of the engines, and what each needs installed. Importing this costs nothing."""

from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name
from typing import NamedTuple


class _RuntimeEntry(NamedTuple):
    runner: str
    """The name of its class in `execution.runtime`."""
    module: str
    """The Python module of the runtime. The extra that installs it has the engine's name."""
    packages: tuple[str, ...]
    """The packages that may have installed the module."""
    device_test: str | None = None
    """For a runtime that needs a device, the function that says whether one works here."""


def _flavours(package: str, *suffixes: str) -> tuple[str, ...]:
    return package, *(f"{package}-{suffix}" for suffix in suffixes)


_ONNXRUNTIME = _flavours("onnxruntime", "gpu", "openvino", "directml", "qnn", "training")
_OPENCV = *_flavours("opencv-python", "headless"), *_flavours("opencv-contrib-python", "headless")

RUNTIMES = {
    "onnxruntime": _RuntimeEntry("OnnxRuntimeRunner", "onnxruntime", _ONNXRUNTIME),
    "onnxruntime-cuda": _RuntimeEntry(
        "CudaRunner", "onnxruntime", ("onnxruntime-gpu",), "planish.execution.runtime:cuda_works"
    ),
    "openvino": _RuntimeEntry("OpenVino", "openvino", ("openvino",)),
    "opencv": _RuntimeEntry("OpenCv", "cv2", _OPENCV),
    "tract": _RuntimeEntry("Tract", "tract", ("tract",)),
}

ENGINES = ("auto", "builtin", *RUNTIMES)


def is_installed(name: str) -> bool:
    """Whether the engine can run here, with its device if it needs one."""
    if (entry := RUNTIMES.get(name)) and entry.device_test:
        return installed_version(name) is not None and bool(resolve_name(entry.device_test)())
    return entry is None or find_spec(entry.module) is not None


def absence(name: str) -> str:
    """Says why an engine is missing, in the words that follow its title."""
    if RUNTIMES[name].device_test and installed_version(name):
        return "finds no device that works here"
    return f"is not installed (pip install 'planish[{name}]')"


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
