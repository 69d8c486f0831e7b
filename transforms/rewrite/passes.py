"""The base of every pass: a set of rules, run to a fixed point by xDSL's walker."""

from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import dataclass, fields, replace
from enum import IntEnum
from functools import cache
from itertools import compress
from typing import Any, ClassVar, Self, TypeAlias, TypeVar, cast, get_type_hints

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriter, PatternRewriterListener, RewritePattern
from xdsl.utils.arg_spec import ArgSpec

from planish.dialects import inference, plugins
from planish.dialects.inference import walk
from planish.dialects.op import NnOp
from planish.dialects.xdsl_internals import SelectiveWalker
from planish.transforms import pipelines, registry
from planish.transforms.rewrite.budget import RewriteBudget
from planish.transforms.rewrite.discontinuities import Discontinuities
from planish.transforms.rewrite.options import CREATING, OPTION_NAMES, Options
from planish.transforms.rewrite.rule import Rule
from planish.transforms.rewrite.run import PrintDiagnostics, Run
from planish.transforms.rewrite.target import Target, open_target, target_kind


class Phase(IntEnum):
    FRONT = 1
    MIDDLE = 2
    """The middle passes are repeated until none changes anything."""
    BACK = 3


FRONT, MIDDLE, BACK = Phase

_R = TypeVar("_R", bound=Rule)
OpTest: TypeAlias = Callable[[Operation], bool]


class Pass(ModulePass):
    """A pass takes the options that it `reads` as keywords. A dataclass adds its own fields."""

    rules: ClassVar[tuple[type[Rule], ...]] = ()
    """The rules are tried on each op in this order."""
    reads: ClassVar[frozenset[str]] = CREATING
    """The fields of `Options` that the pass or its rules look at."""
    single_sweep: ClassVar[bool] = False
    """Visit each op once, in order, for a rule that remembers the ops before."""
    tolerated_discontinuities: ClassVar[tuple[type[NnOp], ...]] = ()
    """The discontinuous ops before which the pass's rules may round all the same."""
    is_mandatory: ClassVar[bool] = False
    """Whether a pipeline runs the pass even after the last rewrite that the run allows."""
    has_fixed_rules: ClassVar[bool] = True
    """Whether the names of its rules are known before it runs."""
    sets_opset: ClassVar[bool] = False
    """Whether the passes that choose and set the opset are among its own steps."""

    # These place a plugin's pass in `nn-pipeline`. Planish's own stand in `pipelines`.
    phase: ClassVar[Phase | None] = None
    after: ClassVar[tuple[str, ...]] = ()
    before: ClassVar[tuple[str, ...]] = ()
    on_by_default: ClassVar[bool] = True

    options = Options()

    def __init__(self, **options: Any) -> None:
        for name in options.keys() - self.option_types().keys():
            raise TypeError(f"'{self.name}' has no option '{name}'")
        self.options = Options(**options)

    @classmethod
    def option_types(cls) -> dict[str, Any]:
        """Returns the type of each option that the pass takes, by its name."""
        shared = {field.name: field.type for field in fields(Options) if field.name in cls.reads}
        own = [field.name for field in fields(cls) if field.init]
        return shared | {name: get_type_hints(cls)[name] for name in own}

    @classmethod
    def from_spec(cls, spec: ArgSpec) -> Self:
        given, known = spec.normalize_parameter_names().parameters, cls.option_types()
        for name in given.keys() - known.keys():
            raise ValueError(f"'{cls.name}' has no option '{name}'; it takes {', '.join(known)}")
        shared = {name: given.pop(name) for name in OPTION_NAMES & given.keys()}
        options = Options.from_spec(ArgSpec(Options.name, shared))
        return super().from_spec(ArgSpec(spec.name, given)).with_options(options)

    def spec(self, *, include_default: bool = False) -> ArgSpec:
        shared = self.options.spec(include_default=include_default).parameters
        read = {name: value for name, value in shared.items() if name in self.option_types()}
        return ArgSpec(self.name, read | super().spec(include_default=include_default).parameters)

    def with_options(self, options: Options) -> Self:
        """Returns a copy with a whole pipeline's options, of which it reads its own."""
        other = copy(self)
        object.__setattr__(other, "options", options)  # a subclass may be frozen
        return other

    @classmethod
    def all_rules(cls) -> Iterable[type[Rule]]:
        """Returns the rules that users can name, whatever the target."""
        return cls.rules

    def applies(self) -> bool:
        """Whether the options call for the pass."""
        return True

    def considers(self, op: Operation) -> bool:
        """Whether to visit `op`: a quick test for a pass whose rules have any op as their root."""
        return True

    def is_asked_for(self) -> bool:
        """Whether the options ask for the rules that change what a model computes."""
        return self.name in self.options.enable

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        inference.forget_all(op)
        self.run_alone(op, Run([PrintDiagnostics()]))

    def run_alone(self, module: ModuleOp, run: Run) -> None:
        """Runs the pass as a user named it, on the target and at the opset of its options."""
        run.target = target = open_target(module, self.options)
        asked = self.with_options(replace(self.options, enable=(*self.options.enable, self.name)))
        for name in (self.name,) if self.sets_opset else pipelines.alone(self.name):
            if name == self.name:
                asked.run_on(module, run)
            else:  # listeners hear only of the pass that the user named
                find_pass(name)().transform(module, Run(target=target))

    def run_on(self, module: ModuleOp, run: Run) -> bool:
        """Says whether anything changed."""
        for listener in run.audience:
            listener.before_pass(self, module)
        changed = self.transform(module, run)
        for listener in run.audience:
            listener.after_pass(self, module, changed)
        return changed

    def transform(self, module: ModuleOp, run: Run) -> bool:
        rules = self.make_rules(run)
        useful = [rule for rule in rules if not rule.can_only_decline]
        if run.focus and len(useful) < len(rules) and run.focus.may_skip_rules(self.name):
            rules = useful
        return self.run_rules(rules, module, run)

    def run_rules(
        self, rules: Iterable[Rule], module: ModuleOp, run: Run, considers: OpTest | None = None
    ) -> bool:
        before = run.rewrites
        budget = None if self.single_sweep else RewriteBudget()
        listener = budget.listener if budget else PatternRewriterListener()
        if run.focus:
            listener.extend_from_listener(run.focus.listener)
        dispatcher = _Dispatcher(self, list(rules), run, budget, considers or self.considers)
        _walk(dispatcher, module, listener, bool(budget))
        return run.rewrites > before

    def make_rules(self, run: Run) -> list[Rule]:
        return self.made(self.selected_rules(), run)

    def made(
        self, rules: Iterable[type[Rule]], run: Run, target: Target | None = None
    ) -> list[Rule]:
        """Makes the rules. They create the ops of the run's target, unless given another."""
        jumps = Discontinuities(self.tolerated_discontinuities)
        options, asked = self.options, self.is_asked_for()
        wanted = run.target.with_rules.union(options.enable)
        return [
            rule(options, run, target, jumps, is_asked_for=asked or rule.name in options.enable)
            for rule in rules
            if rule.name not in run.target.without_rules
            and (not rule.is_optional or asked or rule.name in wanted)
        ]

    @property
    def is_selected(self) -> bool:
        """Whether the pipeline runs it. A pass without rules does its work in `transform`."""
        return bool(self.selected_rules()) if self.rules else self._is_wholly_on

    @property
    def _is_wholly_on(self) -> bool:
        is_on = self.name in self.options.enable or (self.on_by_default and self.applies())
        return is_on and self.name not in self.options.disable

    def selected_rules(self) -> list[type[Rule]]:
        return self.selected_among(self.rules)

    def selected_among(self, rules: Iterable[type[_R]]) -> list[type[_R]]:
        whole = self._is_wholly_on
        chosen = (rule for rule in rules if whole or rule.name in self.options.enable)
        return [rule for rule in chosen if rule.name not in self.options.disable]


class TargetPass(Pass):
    """A pass that runs for the targets that list it."""

    def applies(self) -> bool:
        return self.name in target_kind(self.options.target).passes


def find_pass(name: str) -> type[Pass]:
    """Returns the pass with this name, which is Planish's own or a plugin's."""
    if place := registry.PASSES.get(name) or registry.INNER_PASSES.get(name):
        return cast(type[Pass], registry.load(place))
    return next(kind for kind in plugin_passes() if kind.name == name)


def plugin_passes() -> list[type[Pass]]:
    """Returns the passes that other packages build on `Pass`."""
    kinds = (load() for universe in plugins.universes() for load in universe.all_passes.values())
    return [kind for kind in kinds if issubclass(kind, Pass)]


def all_passes() -> list[type[Pass]]:
    """Returns the passes that users can name: Planish's own, then plugins'."""
    return [*map(find_pass, registry.PASSES), *plugin_passes()]


class Sweep(RewritePattern):
    """A pattern that says which ops the walker need offer it."""

    def candidates(self, root: Operation) -> list[Operation]:
        raise NotImplementedError

    def run_once(self, module: ModuleOp) -> bool:
        """Says whether anything changed."""
        return _walk(self, module, PatternRewriterListener(), False)


@dataclass(eq=False)
class _Dispatcher(Sweep):
    """Tries only the rules whose root is the op's class."""

    pass_: Pass
    rules: list[Rule]
    run: Run
    budget: RewriteBudget | None
    considers: OpTest

    def __post_init__(self) -> None:
        self._rules_for = cache(self._find_rules)

    def candidates(self, root: Operation) -> list[Operation]:
        focus = self.run.focus
        ops = focus.ops_in(root) if focus else list(walk(root))
        if self.budget:
            self.budget.start_sweep(len(ops))
        rooted: Iterable[Operation] = compress(ops, map(self._rules_for, map(type, ops)))
        if focus and (is_near := focus.start_sweep(self.pass_.name)):
            # A single sweep remembers constants and shapes, for ops at any distance.
            remembers = self.pass_.single_sweep
            rooted = (op for op in rooted if is_near(op) or (remembers and _is_known(op)))
        return list(filter(self.considers, rooted))

    def _find_rules(self, kind: type) -> list[Rule]:
        return [rule for rule in self.rules if issubclass(kind, rule.roots)]

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter, /) -> None:
        run = self.run
        for rule in () if run.is_stopped else self._rules_for(type(op)):
            before = run.rewrites
            rule.match_and_rewrite(op, rewriter)
            # A rule may also use xDSL's rewriter itself, which the run does not hear of.
            if run.rewrites > before or rewriter.has_done_action:
                for listener in run.audience if run.rewrites == before else ():
                    listener.rewrote_directly(rule)
                if self.budget:
                    self.budget.charge(rule.name, op)
                return


def _is_known(op: Operation) -> bool:
    tensor = inference.facts(op.results[0]) if op.results else None
    return tensor is not None and (tensor.contents is not None or tensor.weights is not None)


class _Escape(BaseException):
    """Carries an error past the walker, which would print the whole module into it."""

    def __init__(self, error: Exception) -> None:
        self.error = error


@dataclass
class _Escaping(RewritePattern):
    sweep: Sweep

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter, /) -> None:
        try:
            self.sweep.match_and_rewrite(op, rewriter)
        except Exception as error:
            raise _Escape(error) from None


class _Walker(SelectiveWalker):
    pattern: _Escaping

    def candidates(self, root: Operation) -> list[Operation]:
        return self.pattern.sweep.candidates(root)


def _walk(
    sweep: Sweep, module: ModuleOp, listener: PatternRewriterListener, to_fixed_point: bool
) -> bool:
    walker = _Walker(_Escaping(sweep), apply_recursively=to_fixed_point, listener=listener)
    try:
        return walker.rewrite_module(module)
    except _Escape as escape:
        raise escape.error from escape.error.__cause__
