"""Programs that the tests call."""

import os
import shutil
from importlib.util import find_spec

import pytest

from planish.execution.engine_names import is_installed


def need(*names):
    """A program that may be missing on a developer's machine, but not in CI."""
    found = next(filter(None, map(shutil.which, names)), None)
    if found is None and not os.environ.get("CI"):
        pytest.skip(f"needs {names[0]}")
    return found or names[0]


def need_runtime(name):
    """The same for an engine. Nothing here imports it: it runs in a child process."""
    if not is_installed(name) and not os.environ.get("CI"):
        pytest.skip(f"needs {name}")
    return name


def need_packages(*names):
    """The same for heavy packages, which `make extras` installs."""
    if (missing := [name for name in names if not find_spec(name)]) and not os.environ.get("CI"):
        pytest.skip(f"needs {missing[0]}", allow_module_level=True)
