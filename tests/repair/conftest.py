import json

import onnx
import pytest

from planish.execution.runtime import OnnxRuntimeRunner


@pytest.fixture
def quirky(monkeypatch):
    """The target `onnxruntime` stands for a release that has the faults in `quirky.py`."""
    monkeypatch.setattr(OnnxRuntimeRunner, "session_class", "tests.repair.quirky:QuirkySession")
    return "onnxruntime"


@pytest.fixture
def fitted(planish, tmp_path):
    """Runs a command on a model, and gives its report of the trial and the result."""

    def fit(model, target, *flags, command="optimize"):
        onnx.save(model, source := tmp_path / "in.onnx")
        result = planish(
            command, source, tmp_path / "out.onnx", "--target", target, "--json", *flags
        )
        return json.loads(result.out)["trial"], onnx.load(tmp_path / "out.onnx")

    return fit
