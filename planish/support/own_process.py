"""Whether Planish may change the whole process, which the Python functions share with a caller."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event

is_own_process = Event()
"""A command sets it."""


@contextmanager
def without_package(name: str) -> Iterator[None]:
    """Hides a slow package from a library that imports it wherever it is installed."""
    hides = is_own_process.is_set() and name not in sys.modules
    if hides:
        sys.modules[name] = None  # type: ignore[assignment]
    try:
        yield
    finally:
        if hides:
            del sys.modules[name]
