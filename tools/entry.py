"""What both commands share: start-up, error reporting, exit statuses and the standard streams."""

import atexit
import gc
import io
import os
import sys
from argparse import Action, ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Callable, Collection, Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any, Literal

from planish.support.diagnostics import Diagnostic, warnings_to
from planish.support.errors import PlanishError
from planish.support.overwrites import register_outputs, tracking_files
from planish.support.own_process import is_own_process
from planish.support.paths import is_open_as


def tune_process() -> None:
    """Cuts the fixed cost of a process that runs one command. Call it before the heavy imports.

    The Python API leaves its caller's process as it is.
    """
    is_own_process.set()
    # A graph is many long-lived objects, which the collector would scan over and over,
    # and once more as Python exits.
    gc.set_threshold(1_000_000, 50, 100)
    atexit.register(gc.freeze)
    # NumPy's idle threads would each spin for a tenth of a second. This is 2^18 cycles.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")


def exit_status(command: Callable[[], int], *, on_error: int = 1) -> int:
    """Runs `command`, and turns whatever goes wrong into a message and a status."""
    _open_closed_streams()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # printed IR is read back as UTF-8
    try:
        # The redirection undoes `declare_outputs`.
        with tracking_files(), redirect_stdout(sys.stdout), warnings_to(_printing_once()):
            status = command()
        sys.stdout.flush()
    except KeyboardInterrupt:
        _finish(Diagnostic("error", "interrupted"))
        return 130
    except BrokenPipeError:
        _finish(None)
        return 141
    except Exception as error:
        _finish(_diagnose(error))
        return on_error
    return status


def _printing_once() -> Callable[[Diagnostic], None]:
    """A command may read one file several times, and copies of it."""
    said: set[str] = set()

    def say(warning: Diagnostic) -> None:
        if warning.message not in said:
            said.add(warning.message)
            print(warning, file=sys.stderr)

    return say


def add_plugin_flag(parser: ArgumentParser) -> None:
    what = "run a Python file that adds ops and passes; repeat it for several"
    parser.add_argument("--load-plugin", action="append", default=[], metavar="FILE.py", help=what)


def flags_of(parser: ArgumentParser) -> Collection[str]:
    return parser._option_string_actions.keys()  # argparse has no public list of them


def add_examples(parser: ArgumentParser, examples: Sequence[str]) -> None:
    """Adds command lines to the help. From here on, the epilog keeps its own line breaks."""
    listed = "examples:" + "".join(f"\n  {parser.prog} {example}" for example in examples)
    parser.epilog = "\n\n".join(filter(None, (parser.epilog, listed)))
    parser.formatter_class = RawDescriptionHelpFormatter


def declare_outputs(*paths: Path | None, replaceable: Path | None = None) -> None:
    """Names a command's outputs, first of all. One may be the input `replaceable`, and no other.

    If an output is standard output, whatever the command prints goes to standard error instead.
    """
    outputs = [path for path in paths if path]
    register_outputs(outputs, replaceable)
    for path in outputs:
        if is_open_as(path, 1):
            require_open("stdout")
            sys.stdout = io.StringIO() if is_open_as(path, 2) else sys.stderr


def require_open(stream: Literal["stdin", "stdout"]) -> None:
    """A report may go unread, but a model must not silently come from or go to nowhere."""
    if getattr(sys, f"__{stream}__") is None:
        raise PlanishError(f"standard {'input' if stream == 'stdin' else 'output'} is closed")


def _open_closed_streams() -> None:
    """After `>&-`, the next file to be opened would become standard output."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)
    sys.stdout, sys.stderr = sys.stdout or io.StringIO(), sys.stderr or io.StringIO()


def _finish(error: Diagnostic | None) -> None:
    """Python flushes both streams once more as it exits, so one that fails is discarded."""
    for stream, text in ((sys.stderr, f"{error}\n" if error else ""), (sys.stdout, "")):
        try:
            print(text, end="", file=stream, flush=True)
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _diagnose(error: Exception) -> Diagnostic:
    if isinstance(error, PlanishError):
        return Diagnostic.of(error)
    if isinstance(error, OSError):
        return Diagnostic("error", error.strerror or str(error), error.filename)
    if isinstance(error, MemoryError):
        return Diagnostic("error", "out of memory")
    return Diagnostic("error", f"internal error: {describe_crash(error)}")


def describe_crash(error: Exception) -> str:
    """Returns one line about a bug. With PYTHONDEVMODE=1 it is raised, for its traceback."""
    from traceback import extract_tb

    if sys.flags.dev_mode:
        raise error
    frame = extract_tb(error.__traceback__)[-1]
    first_line = str(error).partition("\n")[0][:300]
    return f"{type(error).__name__}: {first_line} (at {Path(frame.filename).name}:{frame.lineno})"


class Version(Action):
    """argparse's own action needs the version at start-up, and looking it up is slow."""

    def __init__(self, option_strings: Sequence[str], dest: str) -> None:
        super().__init__(option_strings, dest, nargs=0, help="print the version and exit")

    def __call__(self, parser: ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print(parser.prog, version("planish"))
        parser.exit()
