"""Runtimes run in a child process, which may crash and never outlives its parent's work."""

import contextvars
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import planish
from planish.execution.child_process import ChildSession, workspace
from planish.execution.errors import Crashed, Failed, Unsupported
from planish.execution.loaded_model import LoadedModel
from planish.execution.runtime import OnnxRuntimeRunner
from planish.execution.session_setup import FOR_CHECKING
from planish.tools import cli
from tests.helpers.onnx_text import parsed, saved

SESSION = "tests.helpers.fake_runtime:Session"
SEQUENCE = "(float[T,2,1] x) => (float[T,1,2,1] y)"
GRU = "y = GRU<hidden_size = 1, linear_before_reset = 1>(x, w, w)"
WEIGHTS = "float[1,3,1] w = {0.1, 0.2, 0.3}, int64[1] one = {1}"


def session(name):
    return ChildSession(SESSION, Path(name), FOR_CHECKING)


def process_id(session):
    return session.run(["pid"], {})[0]


def is_running(pid):
    """A zombie has ended, and only waits to be collected."""
    status = Path(f"/proc/{pid}/status")
    return status.exists() and "zombie" not in status.read_text()


def test_sessions_share_a_process_and_survive_the_crash_of_another(capfd):
    first, second = session("first"), session("second")
    pid = process_id(first)
    assert pid == process_id(second) != os.getpid()
    with pytest.raises(Failed, match="no such output"):
        second.run(["missing"], {})
    assert process_id(first) == pid
    with pytest.raises(Crashed, match=r"^Abort.* last words$"):
        second.run(["abort"], {})
    x = np.arange(100_000.0)
    assert (first.run(["x"], {"x": x})[0] == x).all() and process_id(first) != pid
    assert capfd.readouterr() == ("", "")


def test_a_crash_that_another_session_caused_is_not_reported():
    culprit, victim = session("culprit"), session("victim")
    culprit.run(["corrupt"], {})
    assert victim.run(["x"], {"x": 1}) == [1]


def test_a_session_is_freed_with_its_owner():
    kept, dropped = session("kept"), session("dropped")
    assert "dropped" in kept.run(["loaded"], {})[0]
    del dropped
    assert "dropped" not in kept.run(["loaded"], {})[0]


def test_the_outermost_block_cleans_up():
    def work():
        with workspace() as outer:
            with workspace():
                pid = process_id(session("model"))
            assert process_id(session("model")) == pid
            return pid, outer.new_folder()

    pid, folder = contextvars.Context().run(work)
    assert not folder.parent.exists()
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)


def test_a_runtime_that_does_not_import_leaves_the_check_to_the_interpreter(monkeypatch):
    with pytest.raises(Unsupported, match="does not start: ModuleNotFoundError"):
        ChildSession("no_such_runtime:Session", Path("model"), FOR_CHECKING)
    monkeypatch.setattr(OnnxRuntimeRunner, "session_class", "no_such_runtime:Session")
    model = parsed("(float[2] x) => (float[2] y)", "y = Neg(x)")
    assert planish.check(model, model).engine == "builtin"


def test_a_crash_of_the_original_skips_that_input(tmp_path, capfd):
    model = saved(tmp_path / "gru.onnx", SEQUENCE, GRU, WEIGHTS)
    assert cli.main(["optimize", model, str(tmp_path / "out.onnx"), "--check"]) == 0
    out, err = capfd.readouterr()
    assert "on ONNX Runtime" in out and not err
    np.save(empty := tmp_path / "x.npy", np.zeros((0, 2, 1), np.float32))
    assert cli.main(["run", model, str(empty), "--engine", "onnxruntime"]) == 1
    assert "error: ONNX Runtime crashed (Abort" in capfd.readouterr().err


def test_a_crash_of_the_result_is_a_verdict():
    plain = "y = Unsqueeze(x, one)"
    unused = f"{GRU.replace('y =', 'g =')}  z = Sub(g, g)  u = Unsqueeze(x, one)  y = Add(u, z)"
    result = planish.check(*(parsed(SEQUENCE, body, WEIGHTS) for body in (plain, unused)))
    assert result.verdict == "different" and result.inputs["x"].shape == (0, 2, 1)
    assert "AFTER fails to run: ONNX Runtime crashed (Abort" in result.reason


def test_a_script_without_a_main_guard_runs_once_and_leaves_nothing(tmp_path):
    model = saved(tmp_path / "gru.onnx", SEQUENCE, GRU, WEIGHTS)
    (temporary := tmp_path / "temporary").mkdir()
    (script := tmp_path / "script.py").write_text(
        f"import planish, sys\nprint('start')\nplanish.optimize({model!r}, check=True)\n"
        "print('onnxruntime' in sys.modules)"
    )
    environment = {**os.environ, "TMPDIR": str(temporary)}
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, env=environment)
    assert (done.stdout, done.stderr) == ("start\nFalse\n", "")
    assert not list(temporary.iterdir())


HANGING = f"""
import signal
from pathlib import Path
from planish.execution.child_process import ChildSession, workspace
from planish.execution.session_setup import FOR_CHECKING
signal.signal(signal.SIGINT, signal.default_int_handler)
with workspace():
    ChildSession({SESSION!r}, Path("model"), FOR_CHECKING).run(["hang"], {{"file": "%s"}})
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGKILL])
def test_nothing_outlives_a_parent_that_is_stopped_during_a_run(sent, tmp_path):
    def wait_until(condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.02)

    (temporary := tmp_path / "temporary").mkdir()
    pid = tmp_path / "pid"
    environment = {**os.environ, "TMPDIR": str(temporary), "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", HANGING % pid]
    with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) as parent:
        wait_until(lambda: pid.exists() and pid.read_text())
        assert list(temporary.iterdir())
        parent.send_signal(sent)
    wait_until(lambda: not is_running(pid.read_text()))
    assert not list(temporary.iterdir())


def test_a_missing_kernel_is_a_fault_only_of_an_onnx_model():
    model = LoadedModel.open(parsed("(bfloat16[2] x) => (bfloat16[2] y)", "y = Erf(x)"))
    for each, error in ((model, Failed), (LoadedModel(model.module), Unsupported)):
        with workspace(), pytest.raises(error, match=r"^ONNX Runtime: NOT_IMPLEMENTED"):
            OnnxRuntimeRunner(each)
