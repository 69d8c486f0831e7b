"""Checks each rewrite as it happens, for `--verify-rewrites`."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from importlib.util import find_spec
from itertools import islice
from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import CallOp
from xdsl.passes import ModulePass

from planish.dialects import names, nn
from planish.dialects.inference import facts, walk
from planish.execution.errors import Unsupported
from planish.support.progress import progress
from planish.transforms.rewrite.edit import Edit
from planish.transforms.rewrite.rule import BEHAVIOUR, EXACT, Rule
from planish.transforms.rewrite.run import Listener, hearing_all_runs
from planish.validation import sizes
from planish.validation.branches import is_reached
from planish.validation.compared import compared
from planish.validation.cuts import RewriteCut, is_foreign, tightest_cut
from planish.validation.failure import WrongRewrite
from planish.validation.rewrites.replay import Undefined, replay
from planish.validation.rewrites.rewrite import Rewrite
from planish.validation.rewrites.verdicts import Difference, Finding, Verdict
from planish.validation.sampling import InputSampler, has_sizes_from_data
from planish.validation.summary import AT_SAMPLE_SIZES, NO_SOLVER, Tally
from planish.validation.sweep import sweep

_ELEMENTS_TRIED = 1 << 23
"""A rewrite gets inputs until they and its constants add up to this, and at least a few."""
_FEWEST_INPUTS = 3
_FEWEST_VARIANTS = 4
_SIZES_FOR_SHAPES = 3

_ON_PURPOSE = Finding(Verdict.UNCHECKED, "the rule changes behaviour on purpose")
_NO_INPUT = Finding(Verdict.UNCHECKED, "no input was found on which the ops run")
_NO_SEMANTICS = Finding(Verdict.UNCHECKED, "an op has no semantics in Planish")
_TOO_LARGE = Finding(Verdict.UNCHECKED, "a value is too large")
_NO_NUMBERS = Finding(Verdict.UNCHECKED, "an input is no tensor of numbers")


@dataclass
class Validator(Listener):
    """Raises `WrongRewrite` before a rewrite that breaks its rule's class is made."""

    proves: bool = True
    seconds: float = 2.0
    """The solver's time for one rewrite."""
    given: Mapping[str, Any] = field(default_factory=dict)
    """Values of arguments by name, for ops that run on no made-up ones."""
    known: dict[Hashable, Finding] = field(default_factory=dict)
    """What was found of earlier cuts. A model repeats its layers, and so its rewrites."""
    tally: Tally = field(default_factory=Tally)
    on_step: Callable[[str], None] = lambda step: None
    _started: list[int] = field(default_factory=list)

    @property
    def verdicts(self) -> dict[str, Counter[Verdict]]:
        by_rule: dict[str, Counter[Verdict]] = defaultdict(Counter)
        for (rule, finding), count in self.tally.findings.items():
            by_rule[rule][finding.verdict] += count
        return by_rule

    def before_pass(self, pass_: ModulePass, module: ModuleOp) -> None:
        self._started.append(self.tally.total)

    def after_pass(self, pass_: ModulePass, module: ModuleOp, changed: bool) -> None:
        if self._started.pop() == self.tally.total and changed:
            self.tally.unseen[pass_.name] = None

    def rewrote_directly(self, rule: Rule) -> None:
        self.tally.add(rule.name, Finding(Verdict.UNCHECKED, "the rule changes the ops itself"))

    def before_rewrite(self, rule: Rule, edit: Edit) -> None:
        self.on_step(f"{self.tally.total} done; {rule.name} on {names.describe(edit.root)}")
        self.tally.add(rule.name, self.judge(rule, edit))

    def judge(self, rule: Rule, edit: Edit) -> Finding:
        if rule.lowers:
            return Finding(Verdict.UNCHECKED, "the rule lowers to another dialect")
        is_fixed = all(facts(value).static_shape is not None for value in edit.replacements)
        if rule.numerics is BEHAVIOUR and is_fixed:  # no rule can commit another fixed shape
            return _ON_PURPOSE
        with compared(rule, edit) as kept:
            finding = self._decide(rule, kept)
        return _ON_PURPOSE if rule.numerics is BEHAVIOUR else finding

    def _decide(self, rule: Rule, edit: Edit) -> Finding:
        """Widens the cut for as long as its leaves take values that the model may not give."""
        cut = tightest = tightest_cut(edit)
        steps, was_wrong = 1, False
        while True:
            finding = self._recall(rule, cut)
            was_wrong |= finding.verdict is Verdict.WRONG
            is_open = finding.verdict is Verdict.WRONG or finding in (_NO_INPUT, _NO_NUMBERS)
            if not is_open or cut.is_too_wide or (wider := cut.widened(steps)) is None:
                break
            cut, steps = wider, 2 * steps
        if finding.difference and not cut.is_too_wide and is_reached(cut, finding.difference):
            raise WrongRewrite(rule, tightest, cut, finding.difference)
        if was_wrong and finding.verdict in (Verdict.WRONG, Verdict.UNCHECKED):
            return Finding(Verdict.UNDECIDED, "it differs on an input that may never occur")
        return finding

    def _recall(self, rule: Rule, cut: RewriteCut) -> Finding:
        ops = (op for outer in cut.ops for op in (outer, *walk(outer)))
        if any(is_foreign(op) and not isinstance(op, CallOp) for op in ops):
            return _NO_SEMANTICS
        if any(facts(leaf).dtype.kind not in "biuf" for leaf in cut.leaves):
            return _NO_NUMBERS
        if sizes.is_too_large(cut):
            return _TOO_LARGE
        key = rule.numerics, rule.keeps_empty, cut.key, cut.bounds
        if cut.key is None or self.given or key not in self.known:
            try:
                finding = self._examine(rule, cut)
            except Unsupported:
                finding = _NO_SEMANTICS
            except MemoryError:
                finding = _TOO_LARGE
            if cut.key is None or self.given:
                return finding
            self.known[key] = finding
        return self.known[key]

    def _examine(self, rule: Rule, cut: RewriteCut) -> Finding:
        finding = _NO_INPUT
        for choices in (*sizes.USUAL, *sizes.past_bounds(cut)), sizes.LARGER:
            if finding is _NO_INPUT:
                finding = self._at_sizes(rule, cut, choices, {})
        if self.given and finding.verdict is Verdict.UNCHECKED:
            return self._at_sizes(rule, cut, sizes.USUAL, self.given)
        return finding

    def _at_sizes(
        self, rule: Rule, cut: RewriteCut, choices: Sequence[sizes.Choice], given: Mapping[str, Any]
    ) -> Finding:
        rewrites = list(sizes.at_sizes(rule, cut, choices, given))
        if rule.numerics is BEHAVIOUR:
            return _test_shapes(rewrites[:_SIZES_FOR_SHAPES])
        rewrite, difference = _test(rewrites) if rewrites else (None, None)
        if difference and _draws_anew(cut):
            return Finding(Verdict.UNCHECKED, "the new ops draw other random numbers")
        if difference:
            return Finding(Verdict.WRONG, difference=difference)
        if rewrite is None:
            return _NO_INPUT
        return Finding(Verdict.TESTED, "an argument was fixed") if given else self._prove(rewrite)

    def _prove(self, rewrite: Rewrite) -> Finding:
        is_random = any(getattr(op, "is_random", False) for op in rewrite.ops)
        is_constant = not is_random and all(leaf.data is not None for leaf in rewrite.leaves)
        if is_constant and rewrite.numerics is EXACT:
            finding = Finding(Verdict.PROVED)  # the one input that there is was run
        elif not self.proves or not find_spec("z3"):
            return Finding(Verdict.TESTED, NO_SOLVER)
        else:
            from planish.validation.solver.prove import prove

            finding = prove(rewrite, self.seconds)
        is_of_any_size = rewrite.is_elementwise and all(f.data is None for f in rewrite.leaves)
        if finding.verdict is Verdict.PROVED and rewrite.sizes and not is_of_any_size:
            return Finding(Verdict.PROVED, AT_SAMPLE_SIZES)
        return finding


def _draws_anew(cut: RewriteCut) -> bool:
    return any(isinstance(op, nn.Random) and op.is_random for op in cut.edit.new_ops)


def _test_shapes(rewrites: list[Rewrite]) -> Finding:
    """A rule that changes values must keep types and shapes, unless the values decide those."""
    for rewrite in rewrites:
        if any(map(has_sizes_from_data, rewrite.ops)):
            break
        with suppress(Undefined):
            if difference := replay(rewrite, next(InputSampler(rewrite).inputs(rewrite, 0))):
                return Finding(Verdict.WRONG, difference=difference)
    return _ON_PURPOSE


def _test(rewrites: list[Rewrite]) -> tuple[Rewrite | None, Difference | None]:
    """Returns the first sizes at which the ops run on some elements, and a difference if any."""
    first, sampler = None, InputSampler(rewrites[0])
    constants = rewrites[0].before.constants | rewrites[0].after.constants
    left, tried = _ELEMENTS_TRIED, 0
    is_fixed = all(leaf.data is not None for leaf in rewrites[0].leaves)
    for variant in range(max(len(rewrites), 0 if is_fixed else _FEWEST_VARIANTS)):
        rewrite = rewrites[variant % len(rewrites)]
        cost = sum(math.prod(leaf.shape) for leaf in rewrite.leaves)
        cost += sum(array.size for array in constants.values())
        for inputs in islice(sampler.inputs(rewrite, variant), 1 if is_fixed else None):
            if left < cost and tried >= _FEWEST_INPUTS:
                return first, None
            try:
                difference = replay(rewrite, inputs)
            except Undefined:
                continue
            if first is None and 0 not in rewrite.sizes.values():
                first = rewrite
                difference = sweep(rewrite) or difference  # its input is one number for each leaf
            if difference:
                return first, difference
            left, tried = left - cost, tried + 1
    return first, None


class _Halt(BaseException):
    """Carries a failure past the code that tries another way when a pass fails."""


class _HaltingValidator(Validator):
    def before_rewrite(self, rule: Rule, edit: Edit) -> None:
        try:
            super().before_rewrite(rule, edit)
        except WrongRewrite as error:
            raise _Halt(error) from None


@contextmanager
def validating(tally: Tally) -> Iterator[None]:
    """Checks every rewrite that is made in the block, and counts the verdicts in `tally`."""
    try:
        with (
            progress("Verifying rewrites") as on_step,
            hearing_all_runs(_HaltingValidator(tally=tally, on_step=on_step)),
        ):
            yield
    except _Halt as halt:
        raise halt.args[0] from None
