import io
import os
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest

from planish.tools import cli, opt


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


def need(*names):
    """A program that may be missing on a developer's machine, but not in CI."""
    found = next(filter(None, map(shutil.which, names)), None)
    if found is None and not os.environ.get("CI"):
        pytest.skip(f"needs {names[0]}")
    return found or names[0]


@pytest.fixture
def mlir_opt():
    program = need("mlir-opt-22", "mlir-opt")

    def run(text, *flags):
        return subprocess.run([program, *flags], input=text, capture_output=True, encoding="utf-8")

    return run
