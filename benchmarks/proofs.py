"""How many of the rules the solver proves on their lit cases."""

import time

from benchmarks.report import Target, print_table, progress
from planish.transforms.rewrite.passes import all_passes
from planish.transforms.rewrite.rule import EXACT, ROUNDING
from planish.validation.rewrites.verdicts import Verdict
from planish.validation.summary import AT_SAMPLE_SIZES
from tests.helpers.proofs import findings_by_rule, is_proved

MOST_UNPROVED = 0.25
VERDICTS = Verdict.PROVED, Verdict.TESTED, Verdict.UNDECIDED, Verdict.UNCHECKED


def run(arguments, scratch):
    start, findings = time.process_time(), findings_by_rule()
    progress(f"  checked the lit cases in {time.process_time() - start:.0f} s")
    rules = {rule for pass_ in all_passes() for rule in pass_.all_rules()}
    rows, shares = [], {}
    for numerics in EXACT, ROUNDING:
        names = {rule.name for rule in rules if rule.numerics is numerics}
        proved = [name for name in names if is_proved(findings[name])]
        sampled = sum(any(f.reason == AT_SAMPLE_SIZES for f in findings[name]) for name in proved)
        rewrites = [f.verdict for name in names for f in findings[name].elements()]
        shares[numerics] = len(proved) / len(names)
        row = [numerics.value, len(names), f"{len(proved)} ({shares[numerics]:.0%})", sampled]
        rows.append([*map(str, row), *(f"{rewrites.count(verdict):,}" for verdict in VERDICTS)])
    header = ["Class", "Rules", "Proved on every case", "Of those, with sample sizes"]
    header += (f"Rewrites {verdict.value}" for verdict in VERDICTS)
    print_table("Rules proved on their lit cases", header, rows)
    return [Target("Share of exact rules that are not proved", MOST_UNPROVED, 1 - shares[EXACT])]
