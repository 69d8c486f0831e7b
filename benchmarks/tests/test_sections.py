"""The benchmarks count and compare correctly. They measure nothing here."""

import math

import onnx
import pytest

from benchmarks import optimizers, textual_ir
from benchmarks.measure import Cost
from benchmarks.optimizers import BASIC, DEFAULT, PEERS, RAISED, Result
from benchmarks.quantization import plot
from benchmarks.quantization import section as quantization
from benchmarks.runtimes import section as runtimes
from planish.dialects.inference import walk
from planish.formats.text.reader import parse_module
from tests.helpers.programs import need_packages


def test_nodes_in_subgraphs_count_and_constants_do_not(tmp_path):
    model = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["" : 17]>
    main (bool c, float x) => (float y) {
      one = Constant <value_float = 1.0> ()
      y = If (c) <then_branch = a () => (float p) { p = Add (x, one) },
                  else_branch = b () => (float q) { q = Constant <value_float = 2.0> () }>
    }""")
    onnx.save(model, tmp_path / "model.onnx")
    assert optimizers.count_nodes(tmp_path / "model.onnx") == 2


def figures(ours):
    row = {
        "input": Result("", 200, 1e9),
        DEFAULT: ours,
        RAISED: Result("faithful", 25, 1e9, Cost(1, 1)),
        PEERS[0]: Result("unfaithful", 10, 1e9, Cost(4, 1000)),
        PEERS[1]: Result("faithful", 100, 1e9, Cost(8, 500)),
        PEERS[2]: Result(),
        BASIC: Result("faithful", 40, 1e9, Cost(1, 1)),
    }
    return [target.figure for target in optimizers.targets({"model": row})]


def test_only_sound_peers_set_the_node_targets():
    ours = Result("faithful", 50, 1.01e9, Cost(2, 100))
    assert figures(ours) == pytest.approx([0, 0.5, 0.25, 1.25, 1.01, 0.5, 0.5, 0.2])


def test_a_failure_of_our_own_meets_no_target():
    assert figures(Result()) == pytest.approx([1, math.inf, 0.25, *[math.inf] * 5])


@pytest.mark.parametrize("form", [{}, {"fan_out": True}, {"generic": True}])
def test_graphs_have_as_many_ops_as_asked(form):
    function = parse_module(textual_ir.graph(100, **form), "graph.mlir").body.block.first_op
    assert len(list(walk(function))) == 100


def test_only_a_pair_that_worked_can_be_lost():
    def row(*outcomes):
        return dict(zip((runtimes.INPUT, DEFAULT, runtimes.FITTED), outcomes, strict=True))

    works = runtimes.WORKS
    outcomes = {
        ("a", "tract"): row(works, "crashes", works),
        ("b", "tract"): row("crashes", "crashes", works),
        ("c", "tract"): row("hangs", works, "refused: no form"),
        ("d", "tract"): row(works, works, works),
    }
    assert [target.figure for target in runtimes.targets(outcomes)] == [1, 0.25]


def test_the_plot_has_each_model_and_each_tool(tmp_path):
    need_packages("matplotlib")
    own, peer = (quantization.Result(2_000_000, error, 1, Cost(1, 1)) for error in (0.01, 0.1))
    results = {work: {"minilm": (own, peer)} for work in quantization.ON_TEXT}
    points = quantization.points(results)
    assert points["minilm"]["Planish"] == {(2, 0.01)}
    assert points["minilm"]["quantize_dynamic"] == {(2, 0.1)}
    plot.draw(points, path := tmp_path / "plot.svg")
    assert all(f">{label}<" in path.read_text() for label in ("minilm", *points["minilm"]))
