"""Small models that a runtime fails on, and that its profile alone must make work.

A header names the runtimes, and gives the open sizes of each run. Other sizes are 2.
"""

import re
from pathlib import Path

import numpy as np
import onnx.parser
import pytest

import planish
from planish import PlanishError
from tests.helpers.fitting import normal, op_types, run
from tests.helpers.programs import need_runtime
from tests.sweep import Original
from tests.sweep_runtimes import WORKS, outcome

FOLDER = Path(__file__).parents[2] / "faults" / "runtimes"
REFUSED = FOLDER / "vendor-op-unknown-to-target.onnxtxt"


def header(path, key):
    return "".join(re.findall(rf"^# {key}: (.*)", path.read_text(), re.M))


CASES = [
    pytest.param(path, runtime, id=f"{path.stem}-{runtime}")
    for path in sorted(set(FOLDER.glob("*.onnxtxt")) - {REFUSED})
    for runtime in header(path, "runtime").split()
]


@pytest.mark.parametrize(("path", "runtime"), CASES)
def test_the_profile_makes_it_work(path, runtime):
    model = onnx.parser.parse_model(path.read_text())
    fitted = planish.optimize(model, target=need_runtime(runtime), check=False)
    for words in header(path, "sizes").split("|"):
        sizes = dict(word.split("=") for word in words.split())
        shapes = (port.type.tensor_type.shape.dim for port in model.graph.input)
        inputs = [
            3 * normal(*(d.dim_value or int(sizes.get(d.dim_param, 2)) for d in shape), seed=seed)
            for seed, shape in enumerate(shapes)
        ]
        assert outcome(runtime, Original(fitted, inputs, run(model, *inputs))) == WORKS


@pytest.mark.parametrize(
    ("name", "shapes"),
    [
        ("tract-rest-of-another-size", [(7,), (2,)]),
        ("tract-squeeze-open-axis", [(2, 2)]),
        ("tract-unnamed-state", [(3, 2, 1), (1, 1, 1)]),
    ],
)
def test_an_input_that_the_original_refuses_still_fails(name, shapes):
    model = onnx.parser.parse_model((FOLDER / f"{name}.onnxtxt").read_text())
    fitted = planish.optimize(model, target=need_runtime("tract"), check=False)
    inputs = [normal(*shape) for shape in shapes]
    assert outcome("tract", Original(fitted, inputs, inputs[:1])).startswith("fails: tract")


def with_op(domain, op_type):
    model = onnx.parser.parse_model(REFUSED.read_text())
    model.opset_import[1].domain = model.graph.node[0].domain = domain
    model.graph.node[0].op_type = op_type
    return model


@pytest.mark.parametrize(
    ("target", "domain", "op_type"),
    [
        ("tract", "com.microsoft", "Inverse"),
        ("tract", "ai.onnx.ml", "Scaler"),
        ("opencv", "com.microsoft", "Inverse"),
        ("openvino", "com.microsoft", "Inverse"),
        ("onnxruntime", "com.microsoft", "Rfft"),
        ("onnxruntime", "my.library", "Relu"),
    ],
)
def test_a_vendors_op_that_is_not_listed_is_refused(target, domain, op_type):
    with pytest.raises(PlanishError, match=f"the profile has no {domain}.{op_type}"):
        planish.optimize(with_op(domain, op_type), target=target, check=False)


@pytest.mark.parametrize(
    "text",
    [
        'vendor_ops = ["my.*"]',
        'extends = "onnxruntime"\nwith_ops = ["my.library.Op"]',
        'extends = "onnxruntime"\nops = ["my.library.Op"]',
    ],
)
def test_a_vendors_op_that_is_listed_stays(profile, text):
    result = planish.optimize(with_op("my.library", "Op"), target=profile(text), check=False)
    assert op_types(result) == {"Op": 1}


def test_a_list_of_ops_replaces_the_vendors_ops_of_its_base(profile):
    target = profile('extends = "onnxruntime"\nops = ["Relu"]')
    with pytest.raises(PlanishError, match=r"has no com\.microsoft\.Inverse"):
        planish.optimize(with_op("com.microsoft", "Inverse"), target=target, check=False)


def test_a_profile_that_lists_nothing_warns_of_a_vendors_op(profile):
    with pytest.warns(UserWarning, match=r"taken to have my\.library\.Op"):
        planish.optimize(with_op("my.library", "Op"), target=profile("opset = 17"))


@pytest.mark.parametrize("target", ["onnxruntime", "tract"])
def test_a_local_function_is_no_vendors_op(target):
    model = onnx.parser.parse_model(
        """<ir_version: 8, opset_import: ["" : 17, "own" : 1]>
        g (float[2] x) => (float[2] y) { y = own.Twice (x) }
        <domain: "own", opset_import: ["" : 17]> Twice (a) => (b) { b = Add (a, a) }"""
    )
    result = planish.optimize(model, target=target, check=False)
    assert not result.functions and run(result, np.float32([1, 2]))[0].tolist() == [2, 4]
