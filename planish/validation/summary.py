"""Counts the verdicts, and says no more than they show."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

from planish.support.errors import first_few, printable
from planish.validation.rewrites.verdicts import Finding, Verdict

NO_SOLVER = "a proof needs z3: pip install 'planish[prove]'"
AT_SAMPLE_SIZES = "with sample numbers for the open sizes"

_PASSING = Verdict.PROVED, Verdict.TESTED, Verdict.UNDECIDED, Verdict.UNCHECKED
_MOST_REASONS = 6
_MOST_RULES = 3


@dataclass
class Tally:
    findings: Counter[tuple[str, Finding]] = field(default_factory=Counter)
    """The number of rewrites, by the name of their rule and what was found."""
    unseen: dict[str, None] = field(default_factory=dict)
    """The passes that changed the model without a rule."""
    total: int = 0

    def add(self, rule: str, finding: Finding) -> None:
        self.findings[rule, finding] += 1
        self.total += 1

    def count(self, verdict: Verdict) -> int:
        return sum(n for (_, finding), n in self.findings.items() if finding.verdict is verdict)

    @property
    def is_all_proved(self) -> bool:
        proof = Finding(Verdict.PROVED)
        return not self.unseen and all(finding == proof for _, finding in self.findings)

    def as_data(self) -> dict[str, Any]:
        rules = [
            {"rule": rule, "verdict": f.verdict.name.lower(), "reason": f.reason, "count": count}
            for (rule, f), count in self.findings.items()
        ]
        counts = {verdict.name.lower(): self.count(verdict) for verdict in _PASSING}
        return counts | {"rules": rules, "passes_without_rules": list(self.unseen)}

    def __str__(self) -> str:
        counts = ", ".join(f"{self.count(verdict)} {verdict.value}" for verdict in _PASSING)
        lines = [f"Rewrites: {counts}; none found wrong"]
        if self.count(Verdict.PROVED):
            lines.append(
                "  a proof is for all values, at these shapes and constants: bit for bit, or "
                "over the reals for a rounding rule"
            )
        for verdict in _PASSING:
            lines += self._reasons(verdict)
        if self.unseen:
            lines.append(f"  not checked, since they have no rules: {', '.join(self.unseen)}")
        return "\n".join(map(printable, lines))

    def _reasons(self, verdict: Verdict) -> list[str]:
        rules: dict[str, Counter[str]] = defaultdict(Counter)
        for (rule, finding), count in self.findings.items():
            if finding.verdict is verdict and finding.reason:
                rules[finding.reason][rule] += count
        ranked = sorted(rules.items(), key=lambda item: -item[1].total())
        lines = []
        for reason, counts in ranked[:_MOST_REASONS]:
            named = first_few((rule for rule, _ in counts.most_common()), _MOST_RULES)
            lines.append(f"  {counts.total()} {verdict.value}: {reason} ({named})")
        if rest := sum(counts.total() for _, counts in ranked[_MOST_REASONS:]):
            lines.append(f"  {rest} {verdict.value}: other reasons")
        return lines
