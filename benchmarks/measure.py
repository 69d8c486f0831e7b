"""The CPU time and peak memory of a whole process."""

import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from benchmarks import launch
from tests.oracles.commands import Failed

MB = 1e6

Command = list[str | Path]


class Cost(NamedTuple):
    seconds: float
    peak_bytes: float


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
