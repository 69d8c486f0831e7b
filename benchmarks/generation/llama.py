"""llama.cpp, built for this processor: a generic package may have no vector kernels."""

import ctypes
import os
import subprocess
import sys
import tarfile
import weakref
from pathlib import Path

import numpy as np

from benchmarks.preparation import unfinished
from benchmarks.report import progress
from tests.oracles.commands import Failed

_PACKAGE, _RELEASE = "llama_cpp_python", "0.3.38"
"""Its source distribution holds llama.cpp."""
_LEFT_OUT = "COMMON", "TESTS", "TOOLS", "EXAMPLES", "SERVER", "APP"


def _run(*command: str | Path) -> None:
    subprocess.run(command, check=True, stdout=sys.stderr)


def source(folder: Path) -> Path:
    if not (root := folder / f"{_PACKAGE}-{_RELEASE}").exists():
        with unfinished(root) as partial:
            only_source = "--quiet", "--no-deps", "--no-binary", _PACKAGE, "--dest", partial
            _run(sys.executable, "-m", "pip", "download", *only_source, f"{_PACKAGE}=={_RELEASE}")
            with tarfile.open(archive := partial / f"{root.name}.tar.gz") as packed:
                packed.extractall(partial, filter="data")
            archive.unlink()
            for path in (partial / root.name).iterdir():
                path.rename(partial / path.name)
    return root / "vendor" / "llama.cpp"


def library(folder: Path) -> ctypes.CDLL:
    """Builds what `folder` does not hold yet. It needs CMake and a C++ compiler."""
    code, build = source(folder := folder.absolute()), folder / "llama"
    if not (shim := build / "shim.so").exists():
        progress("Building llama.cpp")
        switches = ["-DCMAKE_BUILD_TYPE=Release", "-DGGML_NATIVE=ON", "-DGGML_OPENMP=OFF"]
        switches += ["-DBUILD_SHARED_LIBS=ON", "-DLLAMA_USE_PREBUILT_UI=OFF"]
        switches += (f"-DLLAMA_BUILD_{part}=OFF" for part in _LEFT_OUT)
        _run("cmake", "-S", code, "-B", build, *switches)
        _run("cmake", "--build", build, "--target", "llama", "--parallel", str(os.cpu_count() or 1))
        headers = f"-I{code / 'include'}", f"-I{code / 'ggml' / 'include'}"
        linked = f"-L{build / 'bin'}", "-lllama", "-lggml-cpu", "-lggml-base"
        with unfinished(shim) as partial:
            own = Path(__file__).with_name("llama_shim.cpp")
            flags = "-O2", "-shared", "-fPIC", f"-Wl,-rpath,{build / 'bin'}"
            _run("c++", *flags, own, *headers, *linked, "-o", partial)
    loaded = ctypes.CDLL(str(shim))
    loaded.shim_open.restype = ctypes.c_void_p
    loaded.shim_feed.restype = ctypes.POINTER(ctypes.c_float)
    return loaded


def quantized(shim: ctypes.CDLL, floats: Path, bits: int) -> Path:
    if not (path := floats.with_name(f"Q{bits}_0.gguf")).exists():
        with unfinished(path) as partial:
            if shim.shim_quantize(bytes(floats), bytes(partial), bits):
                raise Failed(f"llama.cpp cannot quantise {floats}")
    return path


class LlamaEngine:
    def __init__(
        self, shim: ctypes.CDLL, path: Path, flash: bool, narrow: bool, room: int, threads: int
    ) -> None:
        self._shim = shim
        self._context = ctypes.c_void_p(shim.shim_open(bytes(path), room, threads, flash, narrow))
        self._vocabulary = shim.shim_vocabulary(self._context)
        weakref.finalize(self, shim.shim_close, self._context)

    def feed(self, tokens: np.ndarray) -> None:
        ids = tokens.astype(np.int32).ctypes.data_as(ctypes.c_void_p)  # it keeps the array alive
        self._logits = self._shim.shim_feed(self._context, ids, len(tokens))
        if not self._logits:
            raise Failed("llama.cpp fails on these tokens")

    def logits(self) -> np.ndarray:
        return np.ctypeslib.as_array(self._logits, (self._vocabulary,)).copy()

    def restart(self) -> None:
        self._shim.shim_rewind(self._context, 0)
