"""What a test may need beyond the development environment: heavy tools, and the network."""

import os
import shutil
from importlib.util import find_spec

import pytest

from planish.execution.engine_names import is_installed

is_quick_run = False
"""`pytest --quick` sets it."""


def skip_in_a_quick_run(needed):
    if is_quick_run:
        pytest.skip(f"--quick does without {needed}", allow_module_level=True)


def _need(name, is_present):
    """A heavy tool may be missing on a developer's machine, but not in CI."""
    skip_in_a_quick_run(name)
    if not is_present and not os.environ.get("CI"):
        pytest.skip(f"needs {name}", allow_module_level=True)


def need(*names):
    """Returns the path of a program that goes by one of these names, or skips the test."""
    found = next(filter(None, map(shutil.which, names)), None)
    _need(names[0], found is not None)
    return found or names[0]


def need_runtime(name):
    """Skips the test without this engine. Nothing here imports it: it runs in a child process."""
    _need(name, is_installed(name))
    return name


def need_packages(*names):
    """Skips the test without these heavy packages, which `make extras` installs."""
    for name in names:
        _need(name, find_spec(name) is not None)
