"""Quantization annotations and sharding specs name only values that exist."""

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import planish
from planish.formats import models
from tests.formats.onnx.models import parse

BODY = """g (float[N,2] x) => (float[N,2] y)
    <float[2,2] w = {1,2,3,4}, float s1 = {1}, float s2 = {2}, float s3 = {3}> {
    i = Identity(x)  m = MatMul(i, w)  r = Relu(m)  y = Identity(r) }"""


def annotate(graph, **scales):
    for name, scale in scales.items():
        annotation = graph.quantization_annotation.add(tensor_name=name)
        annotation.quant_parameter_tensor_names.add(key="SCALE_TENSOR", value=scale)


def scales(model, graph=None):
    onnx.checker.check_model(model, full_check=True)
    data = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    return [
        (annotation.tensor_name, data[annotation.quant_parameter_tensor_names[0].value].item())
        for annotation in (graph or model.graph).quantization_annotation
    ]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({}, [("x", 1), ("m", 2), ("y", 3)]),
        ({"rename": ["x=m", "m=x"]}, [("m", 1), ("x", 2), ("y", 3)]),
        ({"rename": ["m=s1"]}, [("x", 1), ("s1", 2), ("y", 3)]),
        ({"outputs": "m"}, [("x", 1), ("m", 2)]),
        ({"outputs": "m", "rename": "m=r"}, [("x", 1), ("r", 2)]),
        ({"inputs": "m"}, [("m", 2), ("y", 3)]),
        ({"mean": 1}, [("m", 2), ("y", 3)]),
    ],
)
def test_an_annotation_follows_its_value_and_keeps_its_scale(arguments, expected):
    model = parse(BODY)
    annotate(model.graph, x="s1", i="s2", m="s2", r="s3", gone="s1", w="missing")
    result = planish.optimize(model, **arguments)
    assert [entry for entry in scales(result) if entry[0] != "i"] == expected
    assert ("i" in dict(scales(result))) == any("i" in node.output for node in result.graph.node)


def test_a_scale_that_a_node_uses_is_written_once():
    model = parse("g (float[2] x) => (float[2] y) <float s = {3}> { y = Mul(x, s) }")
    annotate(model.graph, y="s")
    assert [tensor.name for tensor in planish.optimize(model).graph.initializer] == ["s"]
    assert scales(planish.optimize(model, rename="s=t")) == [("y", 3)]


def test_subgraphs_annotate_their_own_values():
    model = parse("""g (float[2] x, bool c) => (float[2] y) <float s1 = {1}> {
        y = If(c) <then_branch = p () => (float[2] u) { t = Exp(x)  i = Identity(t)  u = Sin(i) },
                   else_branch = q () => (float[2] v) <float s2 = {2}> { t = Cos(x)  v = Sin(t) }>
    }""")
    for attribute, scale in zip(model.graph.node[0].attribute, ("s1", "s2"), strict=True):
        annotate(attribute.g, t=scale, i=scale)
    result = planish.optimize(model)
    for graph in (attribute.g for attribute in result.graph.node[0].attribute):
        first = graph.node[0]
        assert scales(result, graph) == [(first.output[0], 1 if first.op_type == "Exp" else 2)]


def shard(node, *names):
    configuration = node.device_configurations.add(configuration_id="two", pipeline_stage=1)
    for name in names:
        spec = configuration.sharding_spec.add(tensor_name=name, device=[0, 1])
        spec.sharded_dim.add(axis=0).simple_sharding.add(dim_param="N", num_shards=2)


def sharded(graph):
    return {
        node.op_type: [spec.tensor_name for spec in node.device_configurations[0].sharding_spec]
        for node in graph.node
        if node.device_configurations
    }


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({}, {"MatMul": ["x", "m"], "Relu": ["y"]}),
        ({"rename": ["i=m", "m=i", "y=z"]}, {"MatMul": ["x", "i"], "Relu": ["z"]}),
        ({"inputs": "m", "dim": "N=4"}, {"Relu": ["y"]}),
    ],
)
def test_a_sharding_spec_follows_its_value(arguments, expected):
    model = parse(BODY)
    shard(model.graph.node[1], "i", "m", "gone")
    shard(model.graph.node[2], "r")
    result = planish.optimize(model, **arguments)
    assert sharded(result.graph) == expected
    spec = result.graph.node[-1].device_configurations[0].sharding_spec[0]
    size = spec.sharded_dim[0].simple_sharding[0]
    assert (size.dim_param or size.dim_value) == (4 if "dim" in arguments else "N")


def test_a_sharding_spec_goes_when_its_axes_move():
    model = parse("""g (float[N,M] x) => (float[N,M] y) {
        t = Transpose(x)  r = Relu(t)  y = Transpose(r) }""")
    shard(model.graph.node[1], "t")
    shard(model.graph.node[2], "r")
    result = planish.optimize(model)
    assert [node.op_type for node in result.graph.node] == ["Relu"]
    assert not any(sharded(result.graph).values())


def test_a_sharding_spec_in_a_subgraph_follows_an_outer_value():
    model = parse("""g (float[N] x, bool c) => (float[N] y) { i = Identity(x)
        y = If(c) <then_branch = p () => (float[N] u) { u = Exp(i) },
                   else_branch = q () => (float[N] v) { v = Sin(i) }> }""")
    shard(model.graph.node[1].attribute[0].g.node[0], "i")
    branches = planish.optimize(model, rename="x=z").graph.node[0].attribute
    assert [sharded(branch.g) for branch in branches] == [{}, {"Exp": ["z"]}]


def test_both_survive_textual_ir(tmp_path):
    model = parse(BODY)
    model.graph.initializer.append(numpy_helper.from_array(np.ones(400, np.float32), "wide/é"))
    annotate(model.graph, m="wide/é")
    shard(model.graph.node[1], "i")
    models.save(models.load(model), tmp_path / "m.mlir")
    assert planish.optimize(tmp_path / "m.mlir") == planish.optimize(model)
    assert "wide/é" in {tensor.name for tensor in planish.optimize(model).graph.initializer}


def test_a_doc_string_follows_a_renamed_value():
    model = parse(BODY)
    model.graph.initializer[0].doc_string = "the weight"
    (weight,) = planish.optimize(model, rename="w=kernel").graph.initializer
    assert (weight.name, weight.doc_string) == ("kernel", "the weight")
