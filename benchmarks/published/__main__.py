"""Writes models and their inputs: python -m benchmarks.published FOLDER NAME...

It runs in an environment of its own, and keeps what FOLDER already holds.
"""

import sys
from pathlib import Path
from types import ModuleType

import numpy as np

from benchmarks.preparation import unfinished
from benchmarks.published.catalog import MODELS, Entry
from benchmarks.published.source import CALIBRATION, TEST, Source

_CALIBRATION_SAMPLES = 40


def write(entry: Entry, path: Path) -> None:
    if entry.origin and not path.exists():
        with unfinished(path) as partial:
            entry.origin.write(partial)
    for part, count in (CALIBRATION, _CALIBRATION_SAMPLES), (TEST, entry.tests):
        if not (folder := path.with_suffix(f".{part}")).exists():
            source = Source(part, path)
            with unfinished(folder) as partial:
                partial.mkdir()
                for index in range(count):
                    np.savez(partial / f"{index:02}.npz", **entry.inputs(source))


if __name__ == "__main__":
    # timm imports torchvision, whose own ops do not load beside a CPU-only torch. None is needed.
    sys.modules["torchvision._meta_registrations"] = ModuleType("unused")
    for name in sys.argv[2:]:
        write(MODELS[name], Path(sys.argv[1], f"{name}.onnx"))
        print(name, flush=True)
