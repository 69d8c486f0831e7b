"""Removes temporary files when a signal ends the process, which runs no `finally` block."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial

_SIGNALS = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")]
_removals: list[Callable[[], object]] = []


@contextmanager
def removing(remove: Callable[[], object]) -> Iterator[None]:
    """Calls `remove` after the block, or when SIGTERM or SIGHUP ends the process in it.

    `remove` may be interrupted and called again. A signal that the program handles or ignores
    is left to the program, and only the main thread can take one.
    """
    with ExitStack() as cleanup:
        if threading.current_thread() is threading.main_thread():
            handler = partial(_end_process, os.getpid())
            for number in _SIGNALS:
                if signal.getsignal(number) == signal.SIG_DFL:
                    signal.signal(number, handler)
                    cleanup.callback(_restore_default, number, handler)
        _removals.append(remove)
        cleanup.callback(_removals.remove, remove)
        cleanup.callback(remove)
        yield


def _restore_default(number: int, handler: object) -> None:
    if signal.getsignal(number) is handler:
        signal.signal(number, signal.SIG_DFL)


def _end_process(owner: int, number: int, _frame: object) -> None:
    """Cleans up and dies of the signal. A finalizer or an `except` could swallow an exception."""
    if os.getpid() == owner:  # a fork, such as a data loader's worker, inherits the handler
        for remove in _removals[::-1]:
            with suppress(OSError):
                remove()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    os._exit(128 + number)  # the first process of a container outlives its own signals
