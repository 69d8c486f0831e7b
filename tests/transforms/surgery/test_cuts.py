"""A cut gives a model that ONNX's checker takes, or says what it needs."""

import re

import numpy as np
import onnx
import pytest

import planish
from tests.formats.onnx.models import parse
from tests.helpers.fitting import normal, ports, run

TREE = """nodes_treeids = [0], nodes_nodeids = [0], nodes_featureids = [0], nodes_values = [0.0],
    nodes_modes = ["LEAF"], nodes_truenodeids = [0], nodes_falsenodeids = [0]"""
LEAF = "K_treeids = [0], K_nodeids = [0], K_ids = [0], K_weights = [1.0]"
CLASSIFIER = f"TreeEnsembleClassifier<{TREE}, {LEAF.replace('K', 'class')}, classlabels_"


@pytest.mark.parametrize("version", [1, 3])
@pytest.mark.parametrize(
    ("node", "expected"),
    [
        ("Scaler<offset = [1.0, 2.0], scale = [3.0, 4.0]>(x)", "float[n,2]"),
        ('Normalizer<norm = "L2">(x)', "float[n,2]"),
        ("Imputer<imputed_value_floats = [0.0]>(x)", "float[n,2]"),
        ("FeatureVectorizer<inputdimensions = [2, 3]>(x, x)", "float[n,5]"),
        ("LinearRegressor<coefficients = [1.0, 2.0]>(x)", "float[n,1]"),
        ("LinearRegressor<coefficients = [1.0, 2.0, 3.0, 4.0], targets = 2>(x)", "float[n,2]"),
        ("SVMRegressor<coefficients = [1.0, 2.0], rho = [0.0], kernel_params = [1.0, 0.0, 1.0]>(x)",
         "float[n,1]"),
        (f"TreeEnsembleRegressor<{TREE}, {LEAF.replace('K', 'target')}, n_targets = 3>(x)",
         "float[n,3]"),
        ("SVMClassifier<coefficients = [1.0, 2.0, 3.0, 4.0], rho = [0.0], classlabels_ints = [0, 1]"
         ", kernel_params = [1.0, 0.0, 1.0]>(x)", "int64[n]"),
        (CLASSIFIER + "int64s = [4, 5]>(x)", "int64[n]"),
        (CLASSIFIER + 'strings = ["a", "b"]>(x)', "string[n]"),
    ],
)  # fmt: skip
def test_a_cut_after_an_ml_op_has_the_type_that_the_runtime_gives(node, expected, version):
    results = "s, scores" if "Classifier" in node else "s"
    body = f"g (float[n, 2] x) => (float[n, 2] y) {{ {results} = ai.onnx.ml.{node}  y = Relu(x) }}"
    cut = planish.optimize(parse(body, imports=f'"ai.onnx.ml": {version}'), outputs="s")
    assert ports(cut.graph.output) == [f"s:{expected}"]
    shape = ",".join(map(str, np.shape(run(cut, normal(7, 2))[0])))
    assert expected.replace("[n", "[7").endswith(f"[{shape}]")


VENDOR = parse(
    """g (float[n, 2] x) => (float[n, 2] y) {
        h = com.microsoft.SampleOp(x)  s = Squeeze(x)  t = Relu(s)  y = Add(h, t) }""",
    imports='"com.microsoft": 1',
)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"outputs": "h"}, "the type of 'h' is not known, and ONNX needs it at a cut"),
        ({"outputs": "h:fp32"}, "the rank of 'h' is not known"),
        ({"outputs": "t", "rename": "t=u"}, 'as in outputs="t:float32:batch,-1"'),
        ({"inputs": ["s", "x"]}, 'as in input_shapes="s:batch,-1"'),
        ({"inputs": "s:fp32:n,2"}, "give the sizes with `input_shapes`"),
        ({"outputs": "x:fp32:n,3"}, "not of shape [n, 3]"),
    ],
)
def test_a_cut_at_an_unknown_type_names_the_keyword(arguments, message):
    with pytest.raises(planish.PlanishError, match=re.escape(message)):
        planish.optimize(VENDOR, **arguments)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"outputs": "h:fp32:n,2"}, "h:float[n,2]"),
        ({"outputs": {"t": "fp16:n,2"}}, "t:float16[n,2]"),
        ({"outputs": "t", "dim": "n=3"}, "t:float[3,2]"),
        ({"outputs": "t", "inputs": "s", "input_shapes": "s:3,2"}, "t:float[3,2]"),
    ],
)
def test_the_flag_supplies_the_type(arguments, expected):
    cut = planish.optimize(VENDOR, check=True, **arguments)
    assert ports(cut.graph.output) == [expected]
    assert run(cut, normal(3, 2))[0].shape == (3, 2)


def test_only_onnx_needs_the_rank(planish, tmp_path):
    onnx.save(VENDOR, source := tmp_path / "m.onnx")
    planish("optimize", source, tmp_path / "out.mlir", "--outputs", "t")
    said = planish("optimize", source, tmp_path / "out.onnx", "--outputs", "t", status=1).err
    assert "the rank of 't'" in said and not (tmp_path / "out.onnx").exists()
