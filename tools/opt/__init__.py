"""The `planish-opt` command."""

import os
import sys
from collections.abc import Sequence

from planish.dialects import plugins
from planish.support.option_names import Syntax, naming_options
from planish.tools.entry import exit_status, tune_process
from planish.tools.opt.flags import parse_arguments, plugin_files


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None:
        tune_process()
        # Starting a thread per core costs more than a small file does.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    return exit_status(lambda: _run(sys.argv[1:] if argv is None else argv))


def _run(argv: Sequence[str]) -> int:
    with plugins.loading(plugin_files(argv)):  # first, since their passes are flags
        arguments = parse_arguments(argv)
        # --help and a wrong flag need none of this.
        from planish.execution.child_process import workspace
        from planish.tools.opt.job import OptRun

        with workspace(), naming_options(Syntax.PASS_OPTION, arguments.offered):
            return OptRun(arguments).run()
