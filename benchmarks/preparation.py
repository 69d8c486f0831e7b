"""Builds the corpus and the peers' environment, where they do not exist yet."""

import json
import os
import shutil
import subprocess
import sys
import venv
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from benchmarks import corpus
from benchmarks.report import progress

PEERS = ("onnxslim==0.1.98", "onnxsim==0.8.1", "onnxscript==0.7.2", "onnxruntime==1.32.0")
EXPORTERS = ("torch==2.13.0", "transformers==5.27.1", "onnx", "onnxscript==0.7.2")


def environment(folder: Path, requirements: Sequence[str]) -> Path:
    """The Python of a virtual environment that holds `requirements`."""
    python = folder / "bin" / "python"
    if not python.exists():
        progress(f"Installing {' '.join(requirements)} in {folder}")
        venv.create(folder, with_pip=True)
    _run(python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", *requirements)
    return python


def build_corpus(folder: Path, models: Sequence[str], exporters: Path) -> None:
    for name in models:
        if not (folder / f"{name}.onnx").exists():
            is_exported = isinstance(corpus.MODELS[name], corpus.Exported)
            python = environment(exporters, EXPORTERS) if is_exported else sys.executable
            _run(python, "-P", corpus.__file__, folder, name)


@contextmanager
def unfinished(path: Path) -> Iterator[Path]:
    """Where to write a file or folder that is kept between runs, so that it is whole or absent."""
    partial = path.with_name(f".partial.{path.name}")
    path.parent.mkdir(parents=True, exist_ok=True)
    shutil.rmtree(partial, ignore_errors=True)
    yield partial
    partial.rename(path)


def kept(path: Path, compute: Callable[[], Any]) -> Any:
    """What `compute` gave in an earlier run, or else in this one, as JSON holds it."""
    if not path.exists():
        with unfinished(path) as partial:
            partial.write_text(json.dumps(compute()))
    return json.loads(path.read_text())


def run_module(python: Path, module: str, *arguments: str | Path) -> None:
    """Runs a module of the benchmarks in another environment."""
    root = str(Path(__file__).parents[1])
    _run(python, "-P", "-m", module, *arguments, env={**os.environ, "PYTHONPATH": root})


def _run(*command: str | Path, env: dict[str, str] | None = None) -> None:
    subprocess.run(command, check=True, stdout=sys.stderr, env=env)
