import pytest
from xdsl.dialects.builtin import ModuleOp
from xdsl.universe import Universe
from xdsl.utils.arg_spec import ArgSpec

from planish.dialects import nn, plugins
from planish.dialects.patterns import x, y
from planish.formats.text.reader import parse_module
from planish.support.errors import PlanishError
from planish.transforms import pipelines, registry
from planish.transforms.rewrite.passes import BACK, FRONT, MIDDLE, Pass, all_passes, find_pass
from planish.transforms.rewrite.rule import EXACT, Rule
from planish.transforms.rewrite.run import Listener, Run
from planish.transforms.rewrite.scheduler import Pipeline, phases_of, schedule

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
    return made_up_ones(phases_of(schedule(passes)))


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
    own = registry.PASSES | registry.INNER_PASSES
    return "".join(dict.fromkeys(name for name in names if name not in own))


def test_phases_come_in_order():
    passes = made_up("c", BACK), made_up("b"), made_up("a", FRONT), made_up("x", None)
    assert order(*passes) == "abc"


def test_before_and_after_move_a_pass_and_ties_stay():
    assert order(*map(made_up, "cab")) == "cab"
    assert order(made_up("a", after=("c",)), *map(made_up, "bcd")) == "cabd"
    assert order(*map(made_up, "abc"), made_up("d", before=("b",))) == "adbc"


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
        made_up("b", BACK, applies=lambda self: self.options.target == "legacy"),
    )
    assert made_up_ones(pipeline(*passes)) == ""
    assert made_up_ones(pipeline(*passes, target="legacy")) == "b"
    assert made_up_ones(pipeline(*passes, enable=("a", "b"))) == "ab"
    assert made_up_ones(pipeline(*passes, enable=("to-minimum",))) == "a"
    assert made_up_ones(pipeline(*passes, enable=("a",), disable=("to-minimum",))) == ""


def test_a_plugin_takes_its_place_among_the_own_passes():
    late = made_up("a", before=("nn-fuse-leaky-relu",))
    between = made_up("b", after=("nn-fold-into-linear",), before=("nn-fuse-activations",))
    back = made_up("c", BACK, before=("nn-fit-target",))
    names = " ".join(phases_of(schedule([late, between, back])))
    assert "nn-hoist-above-splits a nn-fuse-leaky-relu" in names
    assert "nn-fold-into-linear b nn-fuse-activations" in names
    assert "nn-simple-eltwise-to-eltwise c nn-fit-target" in names


def test_a_plugin_cannot_reorder_the_back_passes():
    with pytest.raises(PlanishError, match="is a cycle"):
        order(made_up("a", BACK, after=("nn-fit-target",), before=("nn-convert-precision",)))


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
    ordered = phases_of(schedule([]))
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
    assert [name for name in ordered if name in promised] == promised
    assert pipelines.MIDDLE[-1] == "nn-fuse-leaky-relu"


def test_each_name_means_one_pass_or_rule():
    own = [*registry.PASSES, *registry.INNER_PASSES]
    assert [find_pass(name).name for name in own] == own
    rules = {rule for pass_ in all_passes() for rule in pass_.all_rules()}
    names = [*own, *(rule.name for rule in rules)]
    assert sorted(name for name in names if names.count(name) > 1) == []


def test_enabling_a_pass_that_has_no_phase_is_an_error():
    with pytest.raises(PlanishError, match="'nn-infer-shapes' is in no phase"):
        Pipeline(enable=("nn-infer-shapes",)).run_alone(ModuleOp([]), Run())


def test_a_pass_takes_only_the_options_that_it_reads(planish_opt):
    for words in "nn-remove-dead-ops{dtype=fp16}", "nn-fuse-leaky-relu{best-effort}":
        assert "has no option" in planish_opt("-p", words, stdin=GRAPH, status=1).err
    dead_ops = find_pass("nn-remove-dead-ops")
    with pytest.raises(ValueError, match="has no option 'dtype'"):
        dead_ops.from_spec(ArgSpec(dead_ops.name, {"dtype": ("fp16",)}))
    with pytest.raises(TypeError, match="has no option 'dtype'"):
        dead_ops(dtype="fp16")


def test_the_dump_shows_the_passes_that_the_options_select(planish_opt):
    def dump(passes):
        return planish_opt("--dump-pass-pipeline", "-p", passes, stdin=GRAPH).err

    plain, legacy = (
        dump("nn-pipeline,cse"),
        dump("nn-pipeline{target=legacy disable=nn-merge-clips}"),
    )
    assert plain.splitlines()[:2] == [
        "Pass Manager with 2 passes:",
        "builtin.module(nn-pipeline,cse)",
    ]
    assert plain.index("nn-inline-functions") < plain.index("nn-fuse-leaky-relu")
    assert "nn-merge-powers" not in plain and "\n    nn-merge-clips" in plain
    assert "nn-merge-powers" in legacy and "\n    nn-merge-clips" not in legacy
    assert dump(legacy.splitlines()[1]) == legacy
    assert "  tosa-compute-in-integers\n" in dump("convert-nn-to-tosa")
