"""What the runners of other tools share."""

import sys
from pathlib import Path


class Failed(Exception):
    """A tool failed, or gave a wrong result."""


def script(name: str) -> Path:
    """Returns the path of a command of the running Python's environment."""
    return Path(sys.executable).with_name(name)
