"""The base of every rule. A rule shows its idea and its guards; the rest is here."""

from __future__ import annotations

import inspect
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from itertools import islice
from typing import Any, ClassVar, TypeAlias

from xdsl.ir import Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern

from planish.dialects import dims, inference, names, nn
from planish.dialects.errors import DynamicSize, InvalidOp
from planish.dialects.inference import facts
from planish.dialects.op import NnOp, building_detached
from planish.dialects.patterns import ALONE, MATCHED, SKIPPED, Captures, Pattern
from planish.dialects.tensor import UnknownRank
from planish.dialects.xdsl_internals import set_type
from planish.support.diagnostics import Diagnostic
from planish.support.option_names import option
from planish.transforms.rewrite.discontinuities import Discontinuities
from planish.transforms.rewrite.edit import Edit, needs_cast
from planish.transforms.rewrite.options import Options
from planish.transforms.rewrite.run import Run
from planish.transforms.rewrite.target import Target


class Numerics(Enum):
    EXACT = "exact"
    """The result is the same for every input, including NaN, infinities and the sign of zero."""
    ROUNDING = "rounding"
    """The result differs only by rounding, where the original is defined. Off under `--exact`."""
    BEHAVIOUR = "behaviour"
    """The rule changes the function on purpose, and runs only when asked for."""


EXACT, ROUNDING, BEHAVIOUR = Numerics

_USERS_NAMED = 8
_WORD_START = r"(?<=.)(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])"


@dataclass(frozen=True)
class Declined:
    """The rule matched, but a guard does not hold. The reason becomes a remark, or a warning."""

    reason: str
    warn: bool = False
    ops: tuple[Operation, ...] = ()
    """Ops of the match that the rule's `pattern` does not cover, for `--explain` to find."""
    is_near_miss: bool = False
    """The ops only resemble the pattern, so no other target would help."""
    needs_fixed_size: bool = False
    """The guard may hold once the sizes are fixed, so an error names the ones to fix."""

    @staticmethod
    def for_error(error: InvalidOp | UnknownRank) -> Declined:
        if isinstance(error, UnknownRank):
            return Declined("a rank is not known")
        reason = f"the new ops would not be valid: {error}"
        return Declined(reason, needs_fixed_size=isinstance(error, DynamicSize))


@dataclass(frozen=True)
class Replace:
    """Replaces any values, not only the matched op's. New ops go before it, or before `before`."""

    values: Mapping[SSAValue, SSAValue | Operation]
    before: Operation | None = None
    warning: str | None = None
    first: Sequence[Operation] = ()
    """The new ops that go at the start of the block, for earlier users."""

    @property
    def new_values(self) -> dict[SSAValue, SSAValue]:
        pairs = self.values.items()
        return {old: new.results[0] if isinstance(new, Operation) else new for old, new in pairs}

    def as_edit(self, root: Operation, made: list[Operation]) -> Edit:
        return Edit(root, self.new_values, made, self.before or root, self.warning, self.first)


Outcome: TypeAlias = (
    "SSAValue | Operation | Sequence[SSAValue | Operation] | Replace | Declined | None"
)
"""What stands for the matched op's results; or why nothing does; or None for "no match"."""


class Rule(RewritePattern):
    """Give a `pattern` and `rewrite`, or `roots` and `match`.

    `rewrite` takes the captures that it names (None from an alternative that was not taken), and
    the matched op as `op`. The ops that either builds are inserted only if the rule commits.
    """

    name: ClassVar[str]
    """The name that users know, by default the class's in the form `fuse-leaky-relu`."""
    numerics: ClassVar[Numerics]
    pattern: ClassVar[Pattern | None] = None
    roots: ClassVar[tuple[type[Operation], ...]] = ()
    fuses: ClassVar[type[NnOp] | None] = None
    """The op that a fusion makes."""
    formula: ClassVar[str] = "the whole pattern"
    """What the `pattern` of a fusion computes, for the remark on a near miss."""
    is_optional: ClassVar[bool] = False
    """Whether it pays only on some targets, and so runs only for those or when asked for."""
    respects_target: ClassVar[bool] = True
    """Whether the target must take the new ops. A lowering leaves those to later rules."""
    rewrites_pinned: ClassVar[bool] = False
    """Whether it may replace an op marked `stop_value_propagation`: it only spells the op another
    way, and the mark moves to the new op."""
    keeps_empty: ClassVar[bool] = True
    """Whether its class also holds where an open size is 0."""
    rests_on_users: ClassVar[bool] = False
    """Whether a new value may differ from the old in a way that its users hide."""
    lowers: ClassVar[bool] = False
    """Whether it is a step of a lowering, which only the target's own tools can judge."""
    warns_when_kept: ClassVar[bool] = False
    """Whether users must hear of it when the rule declines."""
    asked_by: ClassVar[str] = "enable"
    """The keyword of the option that runs a rule which changes behaviour."""
    _wanted: ClassVar[tuple[str, ...]]

    def __init_subclass__(cls) -> None:
        if "name" not in vars(cls):
            cls.name = re.sub(_WORD_START, "-", cls.__name__).lower()
        if cls.pattern is not None:
            cls.roots = cls.pattern.roots()
            _, *parameters = inspect.signature(cls.rewrite).parameters.values()
            cls._wanted = tuple(p.name for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD)
            if unknown := set(cls._wanted) - cls.pattern.names() - {"op"}:
                raise TypeError(f"the pattern of {cls.__name__} does not capture {sorted(unknown)}")

    def __init__(
        self,
        options: Options,
        run: Run,
        target: Target | None = None,
        discontinuities: Discontinuities | None = None,
        *,
        is_asked_for: bool = False,
    ) -> None:
        self.options = options
        self.run = run
        self.target = target or run.target
        self._discontinuities = discontinuities or Discontinuities()
        self._is_held_back = self.numerics is BEHAVIOUR and not is_asked_for
        self._spanned: list[Operation] = []

    def rewrite(self, *captures: Any, **_: Any) -> Outcome:
        raise NotImplementedError

    def match(self, op: Any) -> Outcome:
        raise NotImplementedError

    def cast(self, value: SSAValue, like: SSAValue) -> SSAValue:
        """Returns `value` with the very type of `like`, for a user from another dialect."""
        set_type(result := nn.Identity(value).result, like.type)
        return result

    @property
    def can_only_decline(self) -> bool:
        """Whether the target lacks the op that the rule makes. It then runs only to say so."""
        return self.fuses is not None and self.target.check_kind(self.fuses) is not None

    def spans(self, ops: Iterable[Operation]) -> None:
        """Names ops that the rule has read beyond its `pattern`, so that `--explain` on any of
        them finds this rule, should it now decline."""
        self._spanned += ops

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter, /) -> None:
        declined = None
        self._spanned.clear()
        for captures in (None,) if self.pattern is None else self._matches(self.pattern, op):
            with building_detached() as made:
                outcome = self._decide(op, captures, made)
            if isinstance(outcome, Edit):
                self._commit(outcome, rewriter)
                return
            for unused in made:
                unused.drop_all_references()
            declined = declined or outcome
        if declined:
            self.spans(declined.ops)
            warn = (declined.warn or self.warns_when_kept) and not self._is_held_back
            self._report(op, declined.reason, is_near_miss=declined.is_near_miss, warn=warn)
        elif self.run.asks_why and (missed := self._near_miss(op)):
            self.spans(missed.ops)
            self._report(op, missed.reason, is_near_miss=True, warn=False)

    def _near_miss(self, op: Operation) -> Declined | None:
        """Says how the ops at `op` resemble the pattern of a fusion that found no match there."""
        # One op, or a pattern that ends in a reshape, is too common to suggest a fusion.
        if self.pattern is None or self.fuses is None or not isinstance(op, NnOp) or op.moves_data:
            return None
        matches = self.pattern.match(op.result, op, {MATCHED: (), SKIPPED: ()})
        found = min(matches, key=lambda captures: len(captures[SKIPPED]), default=None)
        if found is None or len(found[MATCHED]) < 2:
            return None
        return self.resembles((*found[MATCHED], *found[SKIPPED]), found[SKIPPED][::-1])

    @classmethod
    def resembles(cls, ops: Iterable[Operation], strays: Sequence[Operation] = ()) -> Declined:
        """Declines on `ops` that nearly match: `strays` interrupt them, or the formula differs."""
        reason = f"the ops around it do not compute {cls.formula}"
        if strays:
            reason = f"the pattern is interrupted by {' and '.join(map(names.describe, strays))}"
        return Declined(reason, ops=tuple(ops), is_near_miss=True)

    def _report(self, op: Operation, reason: str, *, is_near_miss: bool, warn: bool) -> None:
        # No guard matters while the target does not have the fused op at all.
        if self.fuses and (lacking := self.target.check_kind(self.fuses)):
            reason = f"{lacking}, and {reason}" if is_near_miss else lacking.message
            for listener in () if is_near_miss else self.run.listeners:
                listener.fused_op_is_missing(self, op)
        self.run.decline(self, op, reason, {op, *self._spanned}, warn=warn)

    def _matches(self, pattern: Pattern, op: Operation) -> Iterable[Captures]:
        if not isinstance(op, NnOp) or not op.results:
            return ()
        return pattern.match(op.result, op, {MATCHED: ()} if self.run.asks_why else {})

    def _rewrite_match(self, captures: Captures) -> Outcome:
        self._spanned += captures.get(MATCHED, ())
        for inner, user in captures.get(ALONE, ()):
            if shared := other_users(inner, user):
                return shared
        return self.rewrite(*map(captures.get, self._wanted))

    def _decide(
        self, op: Operation, captures: Captures | None, made: list[Operation]
    ) -> Edit | Declined | None:
        newer_than = dims.next_serial()
        try:
            if captures is None:
                outcome = self.match(op)
            else:
                outcome = self._rewrite_match({"op": op, **captures})
            if outcome is None or isinstance(outcome, Declined):
                return outcome
            replace = outcome if isinstance(outcome, Replace) else replacing_results(op, outcome)
            edit = replace.as_edit(op, made)
            refined = edit.combined_facts(newer_than)
        except (InvalidOp, UnknownRank) as error:
            return Declined.for_error(error)
        edit.drop_unused()
        made[:] = edit.new_ops
        for value, tensor in refined.items():
            inference.set_facts(value, tensor)
        reason = self._why_not_commit(edit)
        if reason and self.run.asks_why:
            self.spans(edit.removed_ops())
        return Declined(reason) if reason else edit

    def _why_not_commit(self, edit: Edit) -> str | None:
        """Checks the guards that every rule has, and returns the reason of the first that fails."""
        if self._is_held_back:
            effect = "the pattern was seen, but it would change what the model computes"
            return f"{effect}, so it runs only when asked for ({option(self.asked_by)})"
        if reason := self.why_pinned(edit.replaced_ops()):
            return reason
        has_original = self.respects_target or not self.target.kind.computes_ops
        if self.numerics is ROUNDING and has_original:
            touched = (*edit.replacements, *edit.root.operands)
            has_floats = any(facts(value).dtype.kind not in "biu" for value in touched)
            if has_floats and (reason := self.why_not_round(edit.replacements)):
                return f"it may round differently, {reason}"
        drops_identity = isinstance(edit.root, nn.Identity) and not edit.new_ops
        if drops_identity and any(needs_cast(*pair) for pair in edit.replacements.items()):
            return "a user needs the type that it gives"
        target = self.target
        if not self.respects_target or not edit.new_ops or target.must_go(edit.root):
            return None
        replaced = list(edit.replaced_ops())
        for new in edit.new_ops:
            if illegal := target.check_new(new, replaced):
                for listener in self.run.listeners:
                    listener.rewrite_is_illegal(self, edit)
                return illegal.message
        return None

    def why_pinned(self, replaced: Iterable[Operation]) -> str | None:
        """No value may be worked out through an op that is marked against that."""
        for index, op in enumerate(() if self.rewrites_pinned else replaced):
            if isinstance(op, NnOp) and op.is_pinned:
                self.spans([op])
                return f"{names.describe(op) if index else 'it'} is marked stop_value_propagation"
        return None

    def why_not_round(self, values: Collection[SSAValue]) -> str | None:
        """Says why `values` must keep their last bits, as the end of a sentence."""
        if values and self.options.exact:
            return f"which {option('exact', True)} forbids"
        reached = next(filter(None, map(self._discontinuities.reached_from, values)), None)
        self.spans([reached] if reached else [])
        return f"and the result reaches {names.describe(reached)}" if reached else None

    def _commit(self, edit: Edit, rewriter: PatternRewriter) -> None:
        self.run.record(self, edit)
        if edit.warning:
            self.run.say(edit.root, Diagnostic("warning", edit.warning, names.place(edit.root)))
        feeding = [*edit.replacements.values(), *(v for new in edit.new_ops for v in new.operands)]
        self._discontinuities.rewired(edit.replacements, feeding)
        edit.apply(rewriter, self.cast)


def replacing_results(
    op: Operation, outcome: SSAValue | Operation | Sequence[SSAValue | Operation]
) -> Replace:
    if isinstance(outcome, Operation):
        outcome = outcome.results
    new = [outcome] if isinstance(outcome, SSAValue) else outcome
    if any(result.first_use for result in op.results[len(new) :]):
        raise InvalidOp(f"another result of {names.describe(op)} is in use")
    return Replace(dict(zip(op.results, new, strict=False)))


def other_users(op: Operation, *allowed: Operation) -> Declined | None:
    """Declines, naming them, if `op` has users beyond `allowed`: it would stay, and run twice."""
    users = (use.operation for result in op.results for use in result.uses)
    others = list(islice((user for user in users if user not in allowed), _USERS_NAMED + 1))
    listed = ", ".join(map(names.describe, dict.fromkeys(reversed(others[:_USERS_NAMED]))))
    listed += " and others" if len(others) > _USERS_NAMED else ""
    reason = f"{names.describe(op)} is also used by {listed}"
    return Declined(reason, ops=(op, *others[:_USERS_NAMED])) if others else None
