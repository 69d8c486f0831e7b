"""What both commands do around their work."""

import gc
import os
import sys
from collections.abc import Callable

from planish.support.diagnostics import Diagnostic
from planish.support.errors import PlanishError


def exit_status(command: Callable[[], int], *, on_error: int = 1) -> int:
    """Runs `command`, and turns what users can cause into a message and a status."""
    # A graph is many long-lived objects, which the collector would scan over and over.
    thresholds = gc.get_threshold()
    gc.set_threshold(200_000, 50, 100)
    try:
        status = command()
        sys.stdout.flush()
    except PlanishError as error:
        print(Diagnostic.of(error), file=sys.stderr)
        return on_error
    except KeyboardInterrupt:
        print(Diagnostic("error", "interrupted"), file=sys.stderr)
        return 130
    except BrokenPipeError:
        os.dup2(
            os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno()
        )  # nothing more can be flushed
        return 141
    finally:
        gc.set_threshold(*thresholds)
    return status
