"""Builds models of one family: python -m benchmarks.zoo.export FAMILY FOLDER NAME..."""

import importlib
import logging
import sys
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.report import progress


def build(family: str, folder: Path, names: list[str]) -> None:
    module = importlib.import_module(f"benchmarks.zoo.export.{family}")
    for name in names:
        progress(f"Building {name}")
        # A folder beside the others: an unfinished file is never taken for a model.
        with TemporaryDirectory(dir=folder) as unfinished:
            path = Path(unfinished, f"{name}.onnx")
            try:
                getattr(module, name)(path)
                path.rename(folder / path.name)
            except Exception as error:  # the exporters' errors have no common base
                progress(f"error: {name} was not built: {error!r}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # tracing warns of every Python condition
    logging.disable(logging.WARNING)
    build(sys.argv[1], Path(sys.argv[2]), sys.argv[3:])
