"""No temporary file outlives a process that a signal ends."""

import os
import signal
import subprocess
import sys
import time

import pytest

from planish.support.files import replacing

SCRIPT = """
import os, signal, sys, tempfile
from pathlib import Path
from planish.execution.child_process import workspace, workspace_folder
from planish.support.files import replacing
signal.signal(signal.SIGHUP, signal.SIG_DFL)
{setup}
with workspace(), replacing(Path("out")):
    _, samples = tempfile.mkstemp(dir=workspace_folder())
    {body}
"""


@pytest.fixture
def run(tmp_path):
    """Gives the exit status. The output goes to `tmp_path`, and temporary files to `tmp` in it."""
    (tmp_path / "tmp").mkdir()
    places = {"TMPDIR": str(tmp_path / "tmp"), "PYTHONPATH": os.pathsep.join(sys.path)}

    def run(body, setup=""):
        command = [sys.executable, "-c", SCRIPT.format(setup=setup, body=body)]
        return subprocess.run(command, cwd=tmp_path, env=os.environ | places).returncode

    return run


def names(folder):
    return sorted(path.name for path in folder.rglob("*"))


@pytest.mark.parametrize("sent", [signal.SIGTERM, signal.SIGHUP])
def test_the_files_go_before_the_process_does(run, tmp_path, sent):
    assert run(f"signal.raise_signal({int(sent)})") == -sent
    assert names(tmp_path) == ["tmp"]


@pytest.mark.parametrize(
    ("setup", "sent", "status"),
    [("", "SIGKILL", -9), ("signal.signal(signal.SIGTERM, lambda *_: os._exit(7))", "SIGTERM", 7)],
)
def test_the_folder_goes_after_an_end_with_no_cleanup(run, tmp_path, setup, sent, status):
    assert run(f"signal.raise_signal(signal.{sent})", setup) == status
    deadline = time.monotonic() + 60
    while any((tmp_path / "tmp").iterdir()):
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_an_ignored_signal_stays_ignored(run, tmp_path):
    assert run("signal.raise_signal(1)", "signal.signal(signal.SIGHUP, signal.SIG_IGN)") == 0
    assert names(tmp_path) == ["out", "tmp"]


def test_the_end_of_a_fork_leaves_the_files_alone(run, tmp_path):
    body = "os.wait() if os.fork() else signal.raise_signal(15); assert os.path.exists(samples)"
    assert run(body) == 0
    assert names(tmp_path) == ["out", "tmp"]


def test_the_default_action_is_put_back(tmp_path):
    before = signal.signal(signal.SIGTERM, signal.SIG_DFL)
    try:
        with replacing(tmp_path / "out"):
            assert signal.getsignal(signal.SIGTERM) != signal.SIG_DFL
        assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
    finally:
        signal.signal(signal.SIGTERM, before)
