"""Cuts the fixed cost of a command. The Python API leaves its caller's process as it is."""

import atexit
import gc
import os


def tune_process() -> None:
    """For a process that runs one command and ends. Call it before the heavy imports."""
    # A graph is many long-lived objects, which the collector would scan over and over,
    # and once more as Python exits.
    gc.set_threshold(1_000_000, 50, 100)
    atexit.register(gc.freeze)
    # NumPy's idle threads would each spin for a tenth of a second. This is 2^18 cycles.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")
