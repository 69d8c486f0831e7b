"""Which rules the solver proves on their lit cases. `docs/passes.md` marks them."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec

from docs.generate_passes import marked_rules
from planish.validation.rewrites.verdicts import Verdict
from planish.validation.summary import Tally
from planish.validation.validator import Validator
from tests.helpers.lit_cases import FILES, given_in, run_file
from tests.helpers.semantics import Referee

_KNOWN = {False: {}, True: {}}
"""What was found of like rewrites, without the solver and with it."""


def findings_by_rule():
    """Counts what is found of every rewrite in the lit cases, under the default limits."""
    tally, known, by_rule = Tally(), {}, defaultdict(Counter)
    for path in FILES:
        run_file(path, lambda chunk: Validator(given=given_in(chunk), known=known, tally=tally))
    for (rule, finding), count in tally.findings.items():
        by_rule[rule][finding] += count
    return by_rule


def is_proved(findings):
    return {finding.verdict for finding in findings} == {Verdict.PROVED}


@cache
def _rules_to_prove():
    return marked_rules() if find_spec("z3") else set()


@dataclass
class ProvingReferee(Referee):
    """Also proves the marked rules. Those are quick, since it is the others that reach a limit."""

    seconds: float = 8.0
    """Another release of z3 may take more steps."""

    def judge(self, rule, edit):
        self.proves = rule.name in _rules_to_prove()
        self.known = _KNOWN[self.proves]
        finding = super().judge(rule, edit)
        assert not self.proves or finding.verdict is Verdict.PROVED, (
            f"{rule.name} is marked as proved, but {finding.reason}: "
            "run `python -m docs.generate_passes --prove`"
        )
        return finding
