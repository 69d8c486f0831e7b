"""Programs that the tests call."""

import os
import shutil

import pytest


def need(*names):
    """A program that may be missing on a developer's machine, but not in CI."""
    found = next(filter(None, map(shutil.which, names)), None)
    if found is None and not os.environ.get("CI"):
        pytest.skip(f"needs {names[0]}")
    return found or names[0]
