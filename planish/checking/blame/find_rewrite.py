"""Checks the result of some passes and, if it differs, finds the rewrite at fault."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeAlias

from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from planish.checking.blame.reproducer import Reproducer
from planish.checking.compare.comparison import Comparison
from planish.checking.compare.selections import has_selection
from planish.checking.options import CheckOptions
from planish.checking.result import CheckResult, with_details
from planish.dialects import names
from planish.execution.child_process import workspace
from planish.execution.loaded_model import LoadedModel
from planish.formats.models import Model
from planish.support.errors import PlanishError
from planish.support.option_names import option
from planish.support.progress import progress
from planish.transforms.rewrite.edit import Edit
from planish.transforms.rewrite.rule import BEHAVIOUR, Rule
from planish.transforms.rewrite.run import Listener, Run

Transform: TypeAlias = Callable[[ModuleOp, Run], object]
"""A function that repeats all that was done to the original, on a copy and up to some rewrite."""


@dataclass(frozen=True)
class _MadeRewrite:
    rule: str
    pass_name: str
    op: str
    place: str | None
    is_intended: bool
    """Whether the rewrite changes what the model computes, on request."""


class _History(Listener):
    def __init__(self, approximating: Sequence[str]) -> None:
        self._approximating = approximating
        self.rewrites: list[_MadeRewrite] = []
        self._pass_name = ""

    def before_pass(self, pass_: ModulePass, module: ModuleOp) -> None:
        self._pass_name = pass_.name

    def before_rewrite(self, rule: Rule, edit: Edit) -> None:
        op, place = names.describe(edit.root), names.place(edit.root)
        is_intended = rule.numerics is BEHAVIOUR and self._pass_name not in self._approximating
        self.rewrites.append(_MadeRewrite(rule.name, self._pass_name, op, place, is_intended))


@dataclass
class RewriteBisector:
    """Checks what `transform` made of `original`, and bisects its rewrites on a difference."""

    original: LoadedModel
    transform: Transform
    options: CheckOptions
    case_path: Path | None = None
    """Where to save a case that reproduces a fault; by default in a new temporary folder."""

    @workspace()
    def check(self, result: LoadedModel | Model) -> CheckResult:
        """Compares `result` with the original. The details name the rewrite at fault."""
        comparison = Comparison(self.original, self.options)
        outcome = comparison.against(result)
        # A half-finished model need not work on the runtime, so no one rewrite can be blamed.
        if outcome.verdict != "different" or comparison.differs_when_deployed:
            return outcome
        history = _History(self.options.approximating)
        with progress("Repeating the rewrites"):
            self._model_after(None, history)
        self._rewrites = history.rewrites
        intended = dict.fromkeys(r.rule for r in self._rewrites if r.is_intended)
        if not intended:
            return self._with_blame(comparison, outcome, 0, len(self._rewrites))
        outcomes = []
        for start, end in self._unintended_ranges():
            if start:
                comparison = Comparison(self._model_after(start), self.options.after_surgery())
            is_last = end == len(self._rewrites)
            state = result if is_last else self._model_after(end)
            outcome = comparison.against(state, deployed=is_last)
            if outcome.verdict == "different" and not comparison.differs_when_deployed:
                return self._with_blame(comparison, outcome, start, end)
            outcomes.append(outcome)
        undecided = [each for each in outcomes if each.verdict != "same"]
        outcome = (undecided or outcomes)[-1]
        note = f"apart from the changes that were asked for: {', '.join(intended)}"
        return replace(outcome, details=(note, *outcome.details))

    def _unintended_ranges(self) -> Iterator[tuple[int, int]]:
        """Yields the ranges of rewrites that lie between the intended changes."""
        start = 0
        for position, rewrite in enumerate(self._rewrites):
            if rewrite.is_intended:
                if start < position or position == 0:
                    yield start, position
                start = position + 1
        yield start, len(self._rewrites)

    def _model_after(self, rewrites: int | None, *listeners: Listener) -> LoadedModel:
        """Returns a copy of the original after this many rewrites, or with None after all."""
        state, run = self.original.copy(), Run(listeners, max_rewrites=rewrites)
        try:
            self.transform(state.module, run)
        except PlanishError:
            if not run.is_stopped:  # a model that is half done need not fit its target
                raise
        return state

    def _with_blame(
        self, comparison: Comparison, outcome: CheckResult, start: int, end: int
    ) -> CheckResult:
        number = self._first_wrong(comparison, outcome, start, end)
        if number == start:
            lines = ["no rule is at fault: the model differs before the first rewrite"]
        elif number > end:
            lines = ["no rule is at fault: the model is right until after the last rewrite"]
        else:
            lines = self._describe_fault(number, outcome)
        return with_details(outcome, *lines)

    def _first_wrong(
        self, comparison: Comparison, outcome: CheckResult, start: int, end: int
    ) -> int:
        """Returns the count of rewrites after which the model first differs, or `end + 1`."""

        def differs(rewrites: int) -> bool:
            begin(f"after {rewrites} of {len(self._rewrites)} rewrites")
            state = self._model_after(rewrites)
            return compare(state, only_trial=trial).verdict == "different"

        # A half-finished model may hold a pattern that a later rule keeps from the runtime.
        in_default_session = comparison.differs_in_default_session
        compare = partial(
            comparison.against, traces=False, default_session=in_default_session, deployed=False
        )
        approximating = self.options.approximating
        trial = None if outcome.inputs is None else outcome.trials - 1
        with progress("Bisecting", (end - start + 1).bit_length()) as begin:
            number = start + bisect_left(range(start, end + 1), True, key=differs)
        if start < number and trial is not None:  # an earlier fault may show only on other inputs
            count = number - 1
            # Rounding grows op by op, and passes the tolerance at another op on each input.
            while count > start and self._rewrites[count - 1].pass_name in approximating:
                count -= 1
            earlier = compare(self._model_after(count))
            if earlier.verdict == "different":
                return self._first_wrong(comparison, earlier, start, count - 1)
        return number

    def _is_rounding(self, outcome: CheckResult) -> bool:
        """Whether a difference is rounding. A conversion should avoid a failure or overflow."""
        if outcome.max_error is None:
            return False
        return math.isfinite(outcome.max_error) or has_selection(self.original)

    def _describe_fault(self, number: int, outcome: CheckResult) -> list[str]:
        rewrite = self._rewrites[number - 1]
        place = f" at {rewrite.place}" if rewrite.place else ""
        if rewrite.pass_name in self.options.approximating and self._is_rounding(outcome):
            return [
                f"no rule is at fault: the rounding that {option('dtype')} asked for is too much "
                f"for this model; on these inputs, once {rewrite.op}{place} is converted",
                f"accept more with {option('rtol')} and {option('atol')}, "
                f"or try real inputs with {option('data')}",
            ]
        lines = [
            f"at fault: the rule {rewrite.rule} of {rewrite.pass_name}, on {rewrite.op}{place} "
            f"(rewrite {number} of {len(self._rewrites)})",
            f"avoid it with: {option('disable', rewrite.rule)}",
        ]
        with progress("Making a small case"):
            self._model_after(number, reproducer := Reproducer(number))
            return [*lines, *reproducer.save(self.case_path, self.options.tolerance, outcome)]
