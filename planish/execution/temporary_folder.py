"""A temporary folder that does not outlive the process, since it may hold the user's samples."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

from planish.support.files import reporting
from planish.support.termination import removing

# Its standard input ends when the parent does, however that happens.
_WATCHER = """
import signal, sys
signal.signal(signal.SIGTERM, signal.SIG_IGN)
sys.stdin.read()
import shutil
shutil.rmtree(sys.argv[1], ignore_errors=True)
"""


@contextmanager
def temporary_folder() -> Iterator[Path]:
    """Makes a folder that goes with the block. A small process removes it even after SIGKILL."""
    with ExitStack() as watching:
        with reporting(Path(tempfile.gettempdir()), "write"):
            folder = Path(tempfile.mkdtemp(prefix="planish-"))
        with removing(partial(shutil.rmtree, folder, ignore_errors=True)):
            with suppress(OSError):  # the built-in interpreter works where no process starts
                watcher = watching.enter_context(_start_watcher(folder))
                watching.callback(watcher.kill)
            yield folder


def _start_watcher(folder: Path) -> "subprocess.Popen[bytes]":
    return subprocess.Popen(
        [sys.executable, "-I", "-S", "-c", _WATCHER, folder],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,  # a signal to the parent's group passes it by
    )
