"""The child process: loads models into a runtime and runs them, on its parent's requests.

It imports nothing of Planish's but one engine's session class, so it starts quickly.
"""

import os
import pickle
import shutil
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pkgutil import resolve_name
from queue import SimpleQueue
from threading import Thread
from time import perf_counter
from types import SimpleNamespace
from typing import Any, NamedTuple, Protocol

from planish.execution.session_setup import SessionSetup

READY = b"planish: ready\n"


class Session(Protocol):
    """One model in a runtime. Any exception means that the model fails there.

    If the runtime has an exception for a missing kernel, the class names it as `missing_kernel`.
    """

    def __init__(self, path: str, setup: SessionSetup) -> None: ...

    def run(self, fetches: Sequence[str], feeds: Mapping[str, Any]) -> list[Any]: ...


class Request(NamedTuple):
    session: int
    path: str
    setup: SessionSetup
    """`path` and `setup` are read on the first request for a session, which loads it."""
    fetches: Sequence[str] = ()
    feeds: Mapping[str, Any] | None = None
    """The inputs of a run, or None to load only."""
    closed: Sequence[int] = ()
    """The sessions to free before this request is answered."""
    timed_for: float | None = None
    """The seconds for which to repeat the run. The reply then has times in place of values."""


class Reply(NamedTuple):
    values: Sequence[Any] = ()
    error: str | None = None
    lacks_kernel: bool = False


def main(session_class: str, folder: str) -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a runtime prints goes to the log
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    requests = SimpleQueue[Request]()
    open_session: type[Session] = resolve_name(session_class)
    Thread(target=_receive, args=(requests, folder), daemon=True).start()
    sessions: dict[int, Session] = {}
    replies.write(READY)
    while True:
        with suppress(BrokenPipeError):
            replies.flush()
        reply = _answer(requests.get(), sessions, open_session)
        with suppress(BrokenPipeError):  # the other thread ends the process
            replies.writelines(reply)
        del reply  # it would live through the next run


def _answer(
    request: Request, sessions: dict[int, Session], open_session: type[Session]
) -> list[bytes]:
    for closed in request.closed:
        sessions.pop(closed, None)
    try:
        if request.session not in sessions:
            sessions[request.session] = open_session(request.path, request.setup)
        session, feeds = sessions[request.session], request.feeds
        values: Sequence[Any] = ()
        if feeds is not None:
            run = partial(session.run, request.fetches, feeds)
            values = run() if request.timed_for is None else _times(run, request.timed_for)
        chunks: list[bytes] = []  # they refer to large arrays, which `dumps` would copy
        pickle.dump(Reply(values), SimpleNamespace(write=chunks.append), pickle.HIGHEST_PROTOCOL)
        return chunks
    except Exception as error:  # runtimes have no common error class
        message = " ".join(str(error).split()) or type(error).__name__
        lacks_kernel = isinstance(error, getattr(open_session, "missing_kernel", ()))
        return [pickle.dumps(Reply((), message, lacks_kernel))]


def _times(run: Callable[[], object], seconds: float) -> list[float]:
    times: list[float] = []
    end = perf_counter() + seconds
    while (start := perf_counter()) < end or not times:
        run()
        times.append(perf_counter() - start)
    return times


def _receive(requests: SimpleQueue[Request], folder: str) -> None:
    """Reads requests in a thread, so that a killed parent is noticed even during a long run."""
    try:
        while True:
            requests.put(pickle.load(sys.stdin.buffer))
    except (EOFError, pickle.UnpicklingError):
        shutil.rmtree(folder, ignore_errors=True)
    finally:
        os._exit(1)
