"""The product's check of each rewrite, which may pass over none, and a check of each pass."""

from dataclasses import dataclass, field

from xdsl.dialects.func import FuncOp

from planish.transforms.rewrite.rule import BEHAVIOUR
from planish.validation.rewrites.verdicts import Verdict
from planish.validation.validator import Validator
from tests.helpers.whole_functions import FunctionResults, can_run

_KNOWN = {}
"""Many cases make like rewrites."""


@dataclass
class Referee(Validator):
    proves: bool = False
    known: dict = field(default_factory=lambda: _KNOWN)
    may_skip: bool = False
    """Whether ops that cannot be interpreted are expected."""
    _changed: dict = field(default_factory=dict)
    """The functions that the pass has changed, with their earlier results, or None."""

    def before_rewrite(self, rule, edit):
        super().before_rewrite(rule, edit)
        function = edit.root
        while function is not None and not isinstance(function, FuncOp):
            function = function.parent_op()
        if function is None:
            return
        if rule.lowers or function not in self._changed:
            runs = not rule.lowers and can_run(function)
            self._changed[function] = FunctionResults(function, self.given) if runs else None
        if results := self._changed[function]:
            results.rules.append(rule)

    def after_pass(self, pass_, module, changed):
        super().after_pass(pass_, module, changed)
        functions, self._changed = self._changed, {}
        for function, results in functions.items():
            if results and can_run(function):
                results.check()

    def judge(self, rule, edit):
        finding = super().judge(rule, edit)
        is_excused = self.may_skip or rule.lowers or rule.numerics is BEHAVIOUR
        assert is_excused or finding.verdict in (Verdict.PROVED, Verdict.TESTED), (
            f"{rule.name} needs INPUT or NOT-INTERPRETED: {finding.reason}"
        )
        return finding
