"""Runs a command, and prints its CPU time and peak memory. It needs only the standard library."""

import os
import subprocess
import sys


def _launch(command: list[str]) -> int:
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    unit = 1 if sys.platform == "darwin" else 1024
    print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * unit)
    return 1 if status else 0


if __name__ == "__main__":
    sys.exit(_launch(sys.argv[1:]))
