"""Each trap case again, inside a branch and inside a loop: the passes must do as well there."""

import onnx
import pytest
from onnx import TensorProto, helper

import planish
from planish.formats.onnx.ordering import all_nodes
from tests.helpers import paths
from tests.oracles.judge import judge

FILES = sorted(paths.CASES.glob("*.onnxtxt"))
TEXTS = {path.stem: path.read_text("utf-8") for path in FILES}
# Not those with a check of their own, nor those from before a Loop could carry nothing.
CASES = [
    name
    for name, text in TEXTS.items()
    if "# check:" not in text and onnx.parser.parse_model(text).opset_import[0].version >= 11
]


def info(name, type=TensorProto.BOOL):
    return helper.make_tensor_value_info(name, type, [])


def in_branch(graph):
    """The same nodes in both branches. They read the inputs and the constants from outside."""
    branch = helper.make_graph(graph.node, "branch", [], graph.output)
    graph.input.append(info("_go"))
    results = [f"_{output.name}" for output in graph.output]
    return [helper.make_node("If", ["_go"], results, then_branch=branch, else_branch=branch)]


def in_loop(graph):
    """Two trips, whose results are stacked."""
    nodes = [*graph.node, helper.make_node("Identity", ["_go"], ["_on"])]
    arguments = [info("_trip", TensorProto.INT64), info("_go")]
    body = helper.make_graph(nodes, "body", arguments, [info("_on"), *graph.output])
    graph.initializer.append(helper.make_tensor("_two", TensorProto.INT64, [], [2]))
    results = [f"_{output.name}" for output in graph.output]
    for output in graph.output:
        output.type.tensor_type.shape.dim.insert(0, onnx.TensorShapeProto.Dimension())
    return [helper.make_node("Loop", ["_two", ""], results, body=body)]


def computing(model):
    return sum(node.op_type not in ("Identity", "Constant") for node in all_nodes(model.graph.node))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(("wrap", "copies"), [(in_branch, 2), (in_loop, 1)])
@pytest.mark.parametrize("case", CASES)
def test_the_passes_work_inside_a_region(case, wrap, copies, tmp_path):
    model = onnx.parser.parse_model(TEXTS[case])
    outside = computing(planish.optimize(model))
    nodes = wrap(model.graph)
    model.graph.ClearField("node")
    model.graph.node.extend(nodes)
    for output in model.graph.output:
        output.name = f"_{output.name}"
    result = planish.optimize(model)
    onnx.save(model, tmp_path / "before.onnx")
    onnx.save(result, tmp_path / "after.onnx")
    judge(tmp_path / "before.onnx", tmp_path / "after.onnx")
    assert computing(result) <= copies * outside + 1
