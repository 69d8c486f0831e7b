"""Cuts the fixed cost of a command. The Python API leaves its caller's process as it is."""

import atexit
import dataclasses
import gc
import os
import sys
from collections.abc import Callable
from functools import cache, partial
from typing import Any


def tune_process() -> None:
    """For a process that runs one command and ends. Call it before the heavy imports."""
    # A graph is many long-lived objects, which the collector would scan over and over,
    # and once more as Python exits.
    gc.set_threshold(1_000_000, 50, 100)
    atexit.register(gc.freeze)
    # NumPy's idle threads would each spin for a tenth of a second. This is 2^18 cycles.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")
    if sys.version_info < (3, 13):
        # These versions compile each method of a dataclass on its own. With xDSL's classes that
        # is a quarter of start-up, and few of the methods are ever called.
        private = vars(dataclasses)
        private["_create_fn"] = partial(_compiled_on_first_call, private["_create_fn"])


def _compiled_on_first_call(
    create: Callable[..., Any], name: str, *parts: Any, **scopes: Any
) -> Any:
    compiled = cache(partial(create, name, *parts, **scopes))
    if name == "__init__":  # its signature is read at once, for the class's docstring
        return compiled()

    def stand_in(self: object, *arguments: object, **keywords: object) -> Any:
        for kind in type(self).__mro__:
            if vars(kind).get(name) is stand_in:
                compiled().__qualname__ = stand_in.__qualname__
                setattr(kind, name, compiled())
        return compiled()(self, *arguments, **keywords)

    stand_in.__name__ = name
    return stand_in
