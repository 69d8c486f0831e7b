"""What both commands do around their work."""

import atexit
import gc
import io
import os
import sys
from argparse import Action, ArgumentParser
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from planish.support.diagnostics import Diagnostic
from planish.support.errors import PlanishError


def exit_status(command: Callable[[], int], *, on_error: int = 1) -> int:
    """Runs `command`, and turns whatever goes wrong into a message and a status."""
    # A graph is many long-lived objects, which the collector would scan over and over,
    # and once more as Python exits.
    thresholds = gc.get_threshold()
    gc.set_threshold(1_000_000, 50, 100)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # printed IR is read back as UTF-8
    try:
        status = command()
        sys.stdout.flush()
    except KeyboardInterrupt:
        print(Diagnostic("error", "interrupted"), file=sys.stderr)
        return 130
    except BrokenPipeError:
        _drop_output()
        return 141
    except Exception as error:
        print(_diagnose(error), file=sys.stderr)
        try:
            sys.stdout.flush()
        except OSError:
            _drop_output()
        return on_error
    finally:
        gc.set_threshold(*thresholds)
    return status


def _drop_output() -> None:
    """Python flushes standard output once more as it exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _diagnose(error: Exception) -> Diagnostic:
    if isinstance(error, PlanishError):
        return Diagnostic.of(error)
    if isinstance(error, OSError):
        return Diagnostic("error", error.strerror or str(error), error.filename)
    if isinstance(error, MemoryError):
        return Diagnostic("error", "out of memory")
    return Diagnostic("error", f"internal error: {describe_crash(error)}")


def describe_crash(error: Exception) -> str:
    """One line about a bug. With PYTHONDEVMODE=1 it is raised, for its traceback."""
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
