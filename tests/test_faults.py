"""Small models on which a careless optimizer changes an answer. Each header gives the flags."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

from tests.helpers.conformance import run_in_runtime
from tests.helpers.fitting import op_types
from tests.oracles import judge

FOLDER = Path(__file__).with_name("faults")

REFUSED = {
    "if-branch-shapes-differ": "the branches of an If must give the same shapes before opset 11",
    "open-loop-carries-sequence": "Loop at opset 12 does not take a seq(tensor(float))",
}
WARNED = {
    "allowzero-dropped": "a Reshape loses 'allowzero'",
    "opset-without-kernel": "ONNX Runtime has no RandomNormalLike at opset 23",
}
FAITHFUL = sorted({path.stem for path in FOLDER.glob("*.onnxtxt")} - {*REFUSED, *WARNED})


@pytest.fixture
def optimize(planish, tmp_path, monkeypatch):
    monkeypatch.chdir(FOLDER)

    def run(name, status=0):
        source, output = FOLDER / f"{name}.onnxtxt", tmp_path / "after.onnx"
        flags = re.search(r"# flags:(.*)", source.read_text())[1].split()
        said = planish("optimize", source, output, *flags, status=status).err
        assert output.exists() == (status == 0)
        return source, output, said

    return run


@pytest.mark.parametrize("name", FAITHFUL)
def test_the_result_is_faithful(name, optimize):
    source, output, _ = optimize(name)
    if name.startswith("half"):
        before, after = judge.load(source), judge.load(output)
        onnx.checker.check_model(after, full_check=True)
        feeds = judge.small_feeds(before, 0)
        wanted, got = (judge.session(model).run(None, feeds)[0] for model in (before, after))
        assert np.linalg.norm(got - wanted) <= 0.02 * np.linalg.norm(wanted)
    else:
        judge.judge(source, output)


@pytest.mark.parametrize("name", REFUSED)
def test_the_refusal_gives_the_cause(name, optimize):
    assert REFUSED[name] in optimize(name, status=1)[2]


@pytest.mark.parametrize("name", WARNED)
def test_a_warning_gives_the_cause(name, optimize):
    assert WARNED[name] in optimize(name)[2]


def test_an_omitted_bound_still_clips_infinity(optimize):
    after = onnx.load(optimize("clip-infinity")[1])
    (y,) = run_in_runtime(after, [np.array([np.inf, -1, 2], np.float32)])
    assert y.tolist() == [np.finfo(np.float32).max, 0, 2]


def test_a_default_session_loads_the_result(optimize):
    load = "import onnxruntime, sys; onnxruntime.InferenceSession(sys.argv[1])"
    output = optimize("half-crashes-default-session")[1]
    assert subprocess.run([sys.executable, "-c", load, output]).returncode == 0


def test_only_used_results_are_cast(optimize):
    assert op_types(onnx.load(optimize("half-dead-casts")[1])) == {"Cast": 2, "LSTM": 1, "Tanh": 1}


def test_the_ir_version_falls_with_the_opset(optimize):
    assert onnx.load(optimize("ir-version-stays")[1]).ir_version == 7
