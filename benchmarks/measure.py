"""The CPU time and peak memory of a whole process."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks import launch
from tests.oracles.commands import Failed

MB = 1e6
_MOST_WORKERS = 4  # Each may hold a few GB.

Command = list[str | Path]


class Cost(NamedTuple):
    seconds: float
    peak_bytes: float


def on_all_cores(work: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
    """For work that is not timed. Threads do, as it runs in a child or in a runtime."""
    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_WORKERS)) as pool:
        return list(pool.map(work, items))


def measure(command: Command) -> Cost:
    # A child's peak starts at its parent's size, so a bare interpreter stands in between.
    done = subprocess.run(
        [sys.executable, "-I", "-S", launch.__file__, *command],
        capture_output=True,
        errors="replace",
    )
    if done.returncode:
        last_line = done.stderr.strip().rpartition("\n")[2]
        raise Failed(f"{Path(command[0]).name} failed: {last_line}")
    return Cost(*map(float, done.stdout.split()))
