"""The product's check of each rewrite, with the demand that it passes over none."""

from dataclasses import dataclass, field

from planish.transforms.rewrite.rule import BEHAVIOUR
from planish.validation.rewrites.verdicts import Verdict
from planish.validation.validator import Validator

_KNOWN = {}
"""Many cases make like rewrites."""


@dataclass
class Referee(Validator):
    proves: bool = False
    known: dict = field(default_factory=lambda: _KNOWN)
    may_skip: bool = False
    """Whether ops that cannot be interpreted are expected."""

    def judge(self, rule, edit):
        finding = super().judge(rule, edit)
        is_excused = self.may_skip or rule.lowers or rule.numerics is BEHAVIOUR
        assert is_excused or finding.verdict in (Verdict.PROVED, Verdict.TESTED), (
            f"{rule.name} needs INPUT or NOT-INTERPRETED: {finding.reason}"
        )
        return finding
