"""Keeps runtimes in child processes, since they abort on some models and inputs.

There is one child for each runtime. It holds many sessions, and is started again after a crash.
"""

import itertools
import os
import pickle
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
import weakref
from collections.abc import Hashable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import cached_property, partial
from pathlib import Path
from typing import IO, Any, cast

from planish.execution.child_main import READY, Reply, Request
from planish.execution.errors import Crashed, Failed, Hung, MissingKernel, Unsupported
from planish.execution.session_setup import SessionSetup
from planish.execution.values import Feeds
from planish.support.files import reporting
from planish.support.termination import removing

# Not `multiprocessing`, which forks a process that has threads or runs the user's script again.
_BOOTSTRAP = (
    "import sys; sys.path[:] = sys.argv[3:]; "
    "from planish.execution.child_main import main; main(*sys.argv[1:3])"
)
# The watcher's standard input ends when the parent does, however that happens.
_WATCHER = """
import signal, sys
signal.signal(signal.SIGTERM, signal.SIG_IGN)
sys.stdin.read()
import shutil
shutil.rmtree(sys.argv[1], ignore_errors=True)
"""
_LONGEST_CAUSE = 300
_BROKEN_OFF = BrokenPipeError, EOFError, pickle.UnpicklingError
_session_numbers = itertools.count()


class Workspace:
    """The child processes and the temporary files of one command or call."""

    def __init__(self, cleanup: ExitStack) -> None:
        self._cleanup = cleanup
        self._children: dict[str, _Child] = {}

    @cached_property
    def root(self) -> Path:
        """The temporary folder. It may hold users' samples, so it never outlives the process."""
        return self._cleanup.enter_context(_watched_folder())

    def new_folder(self) -> Path:
        with reporting(self.root, "write"):
            return Path(tempfile.mkdtemp(dir=self.root))

    def child(self, session_class: str) -> "_Child":
        if session_class not in self._children:
            self._children[session_class] = child = _Child(session_class, self.root)
            self._cleanup.callback(child.stop)
        return self._children[session_class]

    def stop_children(self) -> None:
        """Frees their memory and their files. A session that is used again is loaded again."""
        for child in self._children.values():
            child.stop()


@contextmanager
def _watched_folder() -> Iterator[Path]:
    """Makes a folder that goes with the block. A small process removes it even after SIGKILL."""
    with reporting(Path(tempfile.gettempdir()), "write"):
        folder = Path(tempfile.mkdtemp(prefix="planish-"))
    with ExitStack() as watching, removing(partial(shutil.rmtree, folder, ignore_errors=True)):
        with suppress(OSError):  # the built-in interpreter works where no process starts
            watcher = subprocess.Popen(
                [sys.executable, "-I", "-S", "-c", _WATCHER, folder],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,  # a signal to the parent's group passes it by
            )
            watching.enter_context(watcher)
            watching.callback(watcher.kill)
        yield folder


_workspace: ContextVar[Workspace | None] = ContextVar("workspace", default=None)


@contextmanager
def workspace() -> Iterator[Workspace]:
    """Opens the block inside which runtimes may run. Blocks nest, and the outermost cleans up."""
    with ExitStack() as cleanup:
        if (current := _workspace.get()) is None:
            current = Workspace(cleanup)
            cleanup.callback(_workspace.reset, _workspace.set(current))
        yield current


def current_workspace() -> Workspace:
    if (current := _workspace.get()) is None:
        raise RuntimeError("a runtime runs only inside `with workspace():`")
    return current


def workspace_folder() -> Path | None:
    """Where a temporary file belongs, as `tempfile`'s `dir`. None outside a workspace."""
    current = _workspace.get()
    return None if current is None else current.root


_patience: ContextVar[float | None] = ContextVar("patience", default=None)


@contextmanager
def waiting_at_most(seconds: float) -> Iterator[None]:
    """In the block, a load or a run that takes longer ends its process and raises `Hung`."""
    token = _patience.set(seconds)
    try:
        yield
    finally:
        _patience.reset(token)


class ChildSession:
    """A model file, loaded in the child. The file has to stay, to be loaded again after a crash.

    `session_class` is the `module:Class` of a `child_main.Session`. Raises `Failed` with the
    runtime's own message, `Crashed`, or `Unsupported` if the runtime does not start.
    """

    def __init__(self, session_class: str, path: Path, setup: SessionSetup) -> None:
        self._child = current_workspace().child(session_class)
        ahead = self._child.loaded_ahead.pop(_identity(path, setup), None)
        self._request: Request = ahead or _loading(path, setup)
        weakref.finalize(self, self._child.closed.append, self._request.session)
        self._child.ask(self._request)

    def run(
        self, fetches: Sequence[str], feeds: Feeds, timed_for: float | None = None
    ) -> Sequence[Any]:
        """Returns the values of `fetches` or, with `timed_for`, the times of repeated runs."""
        request = self._request._replace(fetches=fetches, feeds=feeds, timed_for=timed_for)
        return self._child.ask(request)


def _identity(path: Path, setup: SessionSetup) -> Hashable:
    """A file may be written anew between a load that came ahead and its use."""
    return path, setup, path.is_file() and path.stat().st_mtime_ns


def _loading(path: Path, setup: SessionSetup) -> Request:
    return Request(next(_session_numbers), str(path.absolute()), setup)


class _Child:
    def __init__(self, session_class: str, folder: Path) -> None:
        self._session_class, self._folder = session_class, folder
        self._process: subprocess.Popen[bytes] | None = None
        self._served: set[int] = set()
        self.closed: list[int] = []
        self.loaded_ahead: dict[Hashable, Request] = {}
        self._is_ready = False
        self._logged = 0
        """The length of the log before the first request that is still open."""
        self._unread = 0
        """How many replies are still to come for the loads that nobody waited for."""

    def start(self) -> None:
        """Lets the runtime be imported while the parent goes on. `ask` reports any failure."""
        with suppress(Unsupported):
            self._process = self._process or self._spawn()

    def load_ahead(self, path: Path, setup: SessionSetup) -> None:
        """Begins to load a file, for the next session that is made of it."""
        self.loaded_ahead[_identity(path, setup)] = request = _loading(path, setup)
        with suppress(Unsupported, BrokenPipeError):
            self._send(request)
            self._unread += 1

    def ask(self, request: Request) -> Sequence[Any]:
        try:
            reply = self._exchange(request)
        except Crashed:
            if self._served == {request.session}:
                raise
            reply = self._exchange(request)  # another model may have corrupted the memory
        if reply.error is not None:
            raise (MissingKernel if reply.lacks_kernel else Failed)(reply.error)
        return reply.values

    def _send(self, request: Request) -> None:
        self._process = self._process or self._spawn()
        self._served.add(request.session)
        self._logged = self._logged if self._unread else self._log.stat().st_size
        closed = [self.closed.pop() for _ in range(len(self.closed))]
        requests = cast(IO[bytes], self._process.stdin)
        pickle.dump(request._replace(closed=closed), requests, pickle.HIGHEST_PROTOCOL)
        requests.flush()

    def _exchange(self, request: Request) -> Reply:
        try:
            process = self._ready()
            with _ending_in_time(process), suppress(*_BROKEN_OFF):
                self._send(request)
                replies = [
                    pickle.load(cast(IO[bytes], process.stdout)) for _ in range(self._unread + 1)
                ]
                self._unread = 0
                return cast(Reply, replies[-1])
            ending = _describe_exit(process.wait())
            raise Crashed(": ".join([ending, *self._last_output(self._logged)]))
        except BaseException:  # also Ctrl-C, which leaves a message half read
            self.stop()
            raise

    def _spawn(self) -> "subprocess.Popen[bytes]":
        search_path = [entry for entry in sys.path if isinstance(entry, str)]
        arguments = ["-c", _BOOTSTRAP, self._session_class, str(self._folder), *search_path]
        self._served, self._is_ready, self._unread = set(), False, 0
        try:
            with self._log.open("wb") as log:
                return subprocess.Popen(
                    [sys.executable, *arguments],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=log,
                    env=os.environ | {"TMPDIR": str(self._folder)},  # for what a runtime leaves
                    start_new_session=True,  # Ctrl-C is for the parent, which stops the child
                )
        except OSError as error:
            raise Unsupported(f"its process does not start: {error}") from error

    def _ready(self) -> "subprocess.Popen[bytes]":
        process = self._process = self._process or self._spawn()
        # Python's start-up hooks may print something first.
        lines = cast(IO[bytes], process.stdout)
        self._is_ready = self._is_ready or any(line.endswith(READY) for line in lines)
        if not self._is_ready:
            ending = _describe_exit(process.wait())
            cause = self._log.read_text("utf-8", "replace").strip().rpartition("\n")[2]
            raise Unsupported(f"its process does not start: {cause or ending}")
        return process

    @cached_property
    def _log(self) -> Path:
        descriptor, name = tempfile.mkstemp(".log", dir=self._folder)
        os.close(descriptor)
        return Path(name)

    def _last_output(self, start: int) -> list[str]:
        """What the child printed from this offset on, if anything, as one short line."""
        printed = " ".join(self._log.read_bytes()[start:].decode(errors="replace").split())
        return [printed[:_LONGEST_CAUSE]] if printed else []

    def stop(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            process.kill()
            with suppress(BrokenPipeError), process:  # closes the pipes
                process.wait()


@contextmanager
def _ending_in_time(process: "subprocess.Popen[bytes]") -> Iterator[None]:
    if (seconds := _patience.get()) is None:
        yield
        return
    timer, end = threading.Timer(seconds, process.kill), time.monotonic() + seconds
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
    if time.monotonic() >= end:
        raise Hung(f"it gave no answer in {seconds:.0f} seconds")


def _describe_exit(status: int) -> str:
    return (status < 0 and signal.strsignal(-status)) or f"exit status {status}"
