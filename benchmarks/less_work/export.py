"""Exports a decoder with Optimum: python -m benchmarks.less_work.export REPO TASK FOLDER

It runs in the exporters' environment.
"""

import logging
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

if __name__ == "__main__":
    from optimum.exporters.onnx import main_export

    logging.disable(logging.WARNING)
    repo, task, folder = *sys.argv[1:3], Path(sys.argv[3])
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder) as unfinished:
        main_export(repo, unfinished, task, dtype="fp32", do_validation=False)
        Path(unfinished, "model.onnx").rename(folder / "model.onnx")
