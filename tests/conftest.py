import io
import subprocess
import sys
from types import SimpleNamespace

import pytest
from hypothesis import settings

from planish.execution.child_process import workspace
from planish.tools import cli, opt
from tests.helpers import published
from tests.helpers.programs import need

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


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
    program = need("mlir-opt-22", "mlir-opt")

    def run(text, *flags):
        return subprocess.run([program, *flags], input=text, capture_output=True, encoding="utf-8")

    return run
