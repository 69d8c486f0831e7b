"""The CPU time and peak memory of a whole process."""

import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

MB = 1e6

Command = list[str | Path]


class Cost(NamedTuple):
    seconds: float
    peak_bytes: float


class Failed(Exception):
    pass


def script(name: str) -> Path:
    """A command of the environment that runs the benchmarks."""
    return Path(sys.executable).with_name(name)


def measure(command: Command) -> Cost:
    # A child's peak starts at its parent's size, so a bare interpreter stands in between.
    done = subprocess.run(
        [sys.executable, "-I", "-S", __file__, *command], capture_output=True, errors="replace"
    )
    if done.returncode:
        last_line = done.stderr.strip().rpartition("\n")[2]
        raise Failed(f"{Path(command[0]).name} failed: {last_line}")
    return Cost(*map(float, done.stdout.split()))


def _launch(command: list[str]) -> int:
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    unit = 1 if sys.platform == "darwin" else 1024
    print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * unit)
    return 1 if status else 0


if __name__ == "__main__":
    sys.exit(_launch(sys.argv[1:]))
