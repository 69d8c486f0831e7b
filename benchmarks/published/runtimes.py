"""Which published models work on OpenVINO, OpenCV and tract, on real inputs."""

import textwrap
from argparse import Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measure import on_all_cores
from benchmarks.published import catalog
from benchmarks.quantization.samples import each_of
from benchmarks.report import Target, print_table
from benchmarks.runtimes import section
from benchmarks.runtimes.section import FITTED, REFUSED, WORKS, Case, Outcomes

_TITLE = "Published models on runtimes"
_INPUT_SETS = 3


def run(arguments: Namespace, scratch: Path) -> list[Target]:
    def tried(model: catalog.Built) -> tuple[Outcomes, list[list[str]]]:
        with TemporaryDirectory(dir=scratch) as folder:
            case = Case(model.path, Path(folder), each_of(model.test)[:_INPUT_SETS], arguments.kept)
            found = case.outcomes()
        rows = []
        for (name, runtime), row in found.items():
            report = case.reports.get(f"{FITTED} {runtime}")
            repairs = report["trial"]["repairs"] if report else []
            if repairs or row[FITTED] != WORKS:
                rows.append([name, runtime, *map(_cell, (row[FITTED], "; ".join(repairs)))])
        return found, rows

    # The section `runtimes` has the models of the corpus.
    names = [name for name in arguments.published_models if catalog.MODELS[name].origin]
    if not names:
        return []
    results = on_all_cores(tried, catalog.build(arguments, names))
    outcomes = {pair: row for found, _ in results for pair, row in found.items()}
    section.print_outcomes(outcomes)
    print_table(
        "With the target: the pairs that were repaired, or do not work",
        ["Model", "Runtime", "Outcome", "Repairs"],
        sorted(row for _, rows in results for row in rows),
    )
    return targets(outcomes)


def _cell(message: str) -> str:
    return textwrap.shorten(message, 1000).replace("|", "\\|")


def targets(outcomes: Outcomes) -> list[Target]:
    fitted = [row[FITTED].partition(":")[0] for row in outcomes.values()]
    broken = sum(outcome not in (WORKS, REFUSED) for outcome in fitted)
    return [
        Target(f"{_TITLE}: results that are written with the target and then fail", 0, broken),
        *section.targets(outcomes, _TITLE, may_fail=0.08),
    ]
