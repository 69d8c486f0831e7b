import pytest
from xdsl.dialects.builtin import ModuleOp
from xdsl.universe import Universe

from planish.dialects import nn, plugins
from planish.dialects.patterns import x, y
from planish.formats.text.reader import parse_module
from planish.support.errors import PlanishError
from planish.transforms import registry
from planish.transforms.engine.passes import BACK, FRONT, MIDDLE, Pass
from planish.transforms.engine.rule import EXACT, Rule
from planish.transforms.engine.run import Listener, Run
from planish.transforms.engine.scheduler import CLEANUP, Pipeline, schedule

GRAPH = """func.func @main(%a: tensor<4xf32>, %b: tensor<4xf32>) -> tensor<4xf32> {
  %y = nn.maximum %a, %b : tensor<4xf32>
  func.return %y : tensor<4xf32>
}"""


class ToMinimum(Rule):
    numerics = EXACT
    pattern = nn.Maximum.of(x, y)

    def rewrite(self, x, y):
        return nn.Minimum(x, y)


class ToMaximum(Rule):
    numerics = EXACT
    pattern = nn.Minimum.of(x, y)

    def rewrite(self, x, y):
        return nn.Maximum(x, y)


def made_up(name, phase=MIDDLE, rules=(ToMaximum,), **members):
    return type("MadeUp", (Pass,), {"name": name, "phase": phase, "rules": rules, **members})


def order(*passes):
    return "".join(pass_.name for pass_ in schedule(passes))


class Trace(Listener):
    def __init__(self):
        self.names = []

    def before_pass(self, pass_, module):
        self.names.append(pass_.name)


@pytest.fixture
def pipeline(monkeypatch):
    """Runs the pipeline with some passes as a plugin, and gives the names of all that ran."""

    def run(*passes, **options):
        plugin = Universe(all_passes={p.name: (lambda p=p: p) for p in passes})
        monkeypatch.setattr(plugins, "universes", lambda: [plugin])
        trace = Trace()
        Pipeline(**options).run_alone(parse_module(GRAPH, "graph.mlir"), Run([trace]))
        return trace.names

    return run


def made_up_ones(names):
    return "".join(dict.fromkeys(name for name in names if not name.startswith("nn-")))


def test_phases_come_in_order():
    passes = made_up("c", BACK), made_up("b"), made_up("a", FRONT), made_up("x", None)
    assert order(*passes) == "abc"


def test_before_and_after_move_a_pass_and_ties_stay():
    assert order(*map(made_up, "cab")) == "cab"
    assert order(made_up("a", after=("c",)), *map(made_up, "bcd")) == "bcad"
    assert order(*map(made_up, "abc"), made_up("d", before=("b",))) == "acdb"


def test_a_cycle_is_named():
    with pytest.raises(PlanishError, match=r"a cycle: (a -> b -> a|b -> a -> b)$"):
        order(made_up("c"), made_up("a", after=("b",), before=("b",)), made_up("b"))


@pytest.mark.parametrize("side", ["before", "after"])
def test_an_unknown_neighbour_is_named(side):
    with pytest.raises(PlanishError, match=r"'a' refers to the unknown pass 'fuze'.*'fuse'"):
        order(made_up("a", **{side: ("fuze",)}), made_up("fuse"))


def test_an_order_against_the_phases_is_refused():
    with pytest.raises(PlanishError, match="'b' is in no phase that precedes 'a'"):
        order(made_up("a", FRONT, after=("b",)), made_up("b", BACK))


def test_a_disabled_pass_still_constrains_the_order(pipeline):
    passes = made_up("a", after=("b",)), made_up("b", after=("c",)), made_up("c")
    assert made_up_ones(pipeline(*passes, disable=("b",))) == "ca"


def test_defaults_and_conditions_select_passes(pipeline):
    passes = (
        made_up("a", on_by_default=False, rules=(ToMinimum,)),
        made_up("b", BACK, applies=lambda self: self.target == "legacy"),
    )
    assert made_up_ones(pipeline(*passes)) == ""
    assert made_up_ones(pipeline(*passes, target="legacy")) == "b"
    assert made_up_ones(pipeline(*passes, enable=("a", "b"))) == "ab"
    assert made_up_ones(pipeline(*passes, enable=("to-minimum",))) == "a"
    assert made_up_ones(pipeline(*passes, enable=("a",), disable=("to-minimum",))) == ""


@pytest.mark.parametrize("asked", [True, False])
def test_clean_up_follows_a_pass_that_asks_for_it(pipeline, asked):
    names = pipeline(made_up("a", BACK, (ToMinimum,), needs_cleanup=asked))
    assert (CLEANUP[0] in names[names.index("a") :]) == asked


def test_middle_passes_repeat_until_nothing_changes(pipeline):
    idle = made_up("a", rules=(type("Idle", (ToMaximum,), {"rewrite": lambda self: None}),))
    assert pipeline(idle, made_up("b", rules=(ToMinimum,))).count("a") == 2


@pytest.mark.parametrize(
    ("options", "meant"),
    [
        ({"disable": ("nn-fuse-leaky-rleu",)}, "nn-fuse-leaky-relu"),
        ({"enable": ("merge-scale-then-shfit",)}, "merge-scale-then-shift"),
        ({"target": "legasy"}, "legacy"),
    ],
)
def test_a_misspelt_name_gets_the_nearest_match(pipeline, options, meant):
    with pytest.raises(PlanishError, match=f"did you mean '{meant}'"):
        pipeline(**options)


@pytest.mark.parametrize(
    "passes",
    [
        [made_up("a", rules=(ToMinimum, ToMaximum))],
        [made_up("a", rules=(ToMinimum,)), made_up("b", rules=(ToMaximum,))],
    ],
    ids=["in one pass", "across passes"],
)
def test_rules_that_loop_are_named(pipeline, passes):
    with pytest.raises(PlanishError, match=r"without end: to-maximum, to-minimum$"):
        pipeline(*passes)


def test_own_passes_keep_their_promised_order():
    ordered = schedule(registry.all_passes())
    promised = [
        "nn-split-eltwise-n",
        "nn-replace-dropout-random-uniform",
        "nn-replace-random-uniform",
        "nn-fuse-leaky-relu",
        "nn-divide-to-eltwises",
        "nn-subtract-to-eltwises",
        "nn-scalar-eltwise-to-power",
        "nn-merge-powers",
        "nn-simple-eltwise-to-eltwise",
    ]
    assert [pass_.name for pass_ in ordered if pass_.name in promised] == promised
    assert [p.name for p in ordered if p.phase is MIDDLE][-1] == "nn-fuse-leaky-relu"


def test_each_name_means_one_pass_or_rule():
    assert [load().name for load in registry.OWN_PASSES.values()] == list(registry.OWN_PASSES)
    rules = {rule for pass_ in registry.all_passes() for rule in pass_.all_rules()}
    names = [*registry.OWN_PASSES, *(rule.name for rule in rules)]
    assert sorted(name for name in names if names.count(name) > 1) == []


def test_enabling_a_pass_that_has_no_phase_is_an_error():
    with pytest.raises(PlanishError, match="'nn-infer-shapes' is in no phase"):
        Pipeline(enable=("nn-infer-shapes",)).run_alone(ModuleOp([]), Run())
