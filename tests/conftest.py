import gc
import io
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest
from hypothesis import settings

from planish.execution.child_process import workspace
from planish.tools import cli, opt
from tests.helpers import programs, published

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# Graphs and syntax trees are many long-lived objects, which the collector would scan over and over.
gc.set_threshold(100_000, 50, 100)


def pytest_addoption(parser):
    what = "leave out the tests that are marked slow, or that need a heavy tool or the network"
    parser.addoption("--quick", action="store_true", help=what)


def pytest_configure(config):
    if config.getoption("--quick"):
        programs.is_quick_run = True
        os.environ["HF_HUB_OFFLINE"] = "1"  # so that a download of a test's own fails


def pytest_collection_modifyitems(config, items):
    if config.getoption("--quick"):
        config.hook.pytest_deselected(items=[x for x in items if x.get_closest_marker("slow")])
        items[:] = [item for item in items if not item.get_closest_marker("slow")]


@pytest.fixture(scope="session", autouse=True)
def _one_child_process():
    """Otherwise each check would start its own."""
    with workspace():
        yield


@pytest.fixture(scope="session")
def minilm():
    """The published MiniLM, from the Hugging Face cache."""
    return published.download("minilm")


def _runner(main, capsys, monkeypatch):
    def run(*arguments, stdin="", status=0):
        data = stdin.encode() if isinstance(stdin, str) else stdin
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        try:
            returned = main(list(map(str, arguments)))
        except SystemExit as exit:
            returned = exit.code
        out, err = capsys.readouterr()
        assert returned == status, err
        assert "Traceback" not in err and "internal error" not in err
        return SimpleNamespace(out=out, err=err)

    return run


@pytest.fixture
def planish_opt(capsys, monkeypatch):
    return _runner(opt.main, capsys, monkeypatch)


@pytest.fixture
def planish(capsys, monkeypatch):
    return _runner(cli.main, capsys, monkeypatch)


@pytest.fixture
def mlir_opt():
    program = programs.need("mlir-opt-22", "mlir-opt")

    def run(text, *flags):
        return subprocess.run([program, *flags], input=text, capture_output=True, encoding="utf-8")

    return run
