"""The format of a profile, and the ones that ship."""

import re
import tomllib
from dataclasses import asdict

import pytest

import planish
from planish.dialects.dtypes import F32
from planish.transforms.registry import SHIPPED_PROFILES
from planish.transforms.targets.profile.conditions import CONDITIONS
from planish.transforms.targets.profile.reader import read_profile
from tests.helpers import paths
from tests.helpers.fitting import normal, op_types, parse

STORED = paths.FILECHECK / "transforms" / "decompositions" / "Inputs" / "format-1.toml"
RELU = parse("(float[2] x) => (float[2] y) { y = Relu (x) }")


def contents(path):
    return asdict(read_profile(str(path)))


def variants(text):
    return text, "\ufeff" + text.replace("\n", "\r\n\r\n"), text.rstrip()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("opsett = 13", "no key 'opsett'; did you mean 'opset'?"),
        ('ops = ["Add", "Matmull"]', "no op 'Matmull'; did you mean 'MatMul'?"),
        ('dtypes = ["flaot32"]', "did you mean 'float32'?"),
        ('ops = "Add"', "'ops' must be a list"),
        ("opset = true", "'opset' must be a whole number"),
        ("opset = 99", "not 99"),
        ("opset = 13\nOpset = 14", "given twice"),
        ("format = 2\nnewer = 1", "has format 2; this Planish reads format 1"),
        ("ops = [Add]", "not valid TOML: Invalid value (at line 1"),
        ("", "the profile is empty"),
        ('extends = "trakt"', "no profile 'trakt' to extend; did you mean 'tract'?"),
        ('extends = "npu.toml"', "extend each other in a circle"),
        ('engine = "tensorrt"', "there is no engine 'tensorrt'"),
        ("[op.Convv]", "no op 'Convv'; did you mean 'Conv'?"),
        ("quantization = 3", "'quantization' must be a table"),
        ("quantization.product = 3", "[quantization]: the table has no key 'product'; did you"),
        ('quantization.products = "statik"', "no form 'statik'; did you mean 'static'?"),
        ('quantization.convolutions = "per_token"', "convolutions have no form 'per_token'"),
        ("quantization.float_results = 1", "'float_results' must be true or false"),
        ("op.Conv = 3", "[op.Conv]: each op needs a table of its own"),
        ("op.Conv.rank = 3", "[op.Conv]: an op has no key 'rank'"),
        ("op.Conv.attributes.stride = 1", "no attribute 'stride'; did you mean 'strides'?"),
        ("op.Conv.attributes.strides = { most = 2 }", "'strides' must be a value, a list"),
        ("op.Conv.attributes.strides = []", "'strides' must be a value, a list"),
        ('op.Conv.constant = ["weights"]', "no input or output 'weights'; there are X, W, B, Y"),
        ('op.Conv.needs = ["symmetric_pad"]', "did you mean 'symmetric_pads'?"),
        ('op.Gather.input_dtypes.indices = "int32"', "the types of 'indices' must be a list"),
        ('op."com.example.Mine".constant = ["W"]', "by their positions from 0"),
    ],
)
def test_a_bad_profile_is_explained(profile, text, message):
    with pytest.raises(planish.PlanishError, match=rf"npu\.toml: .*{re.escape(message)}"):
        planish.optimize(RELU, target=profile(text))


def test_the_first_format_opens_however_it_was_saved(profile):
    ops = {"Add", "Mul", "Pow", "Exp", "Floor", "ReduceMax", "ReduceSum", "Max"}
    ops.add("com.example.Custom")
    expected = {"opset": 13, "ops": ops, "static_shapes": True, "dtypes": {F32}, "max_rank": 3}
    text = STORED.read_text()
    shouted = text.replace("opset", "OPSET").replace("ReduceMax", "reducemax").replace("fl", "FL")
    for variant in (*variants(text), shouted):
        limits = read_profile(str(profile(variant)))
        assert {key: getattr(limits, key) for key in expected} == expected


def test_letter_case_does_not_matter_in_an_ops_table(profile):
    text = '[op.Conv]\nconstant = ["W"]\nneeds = ["symmetric_pads"]\nattributes.group.max = 1'
    assert contents(profile(text.upper(), "a.toml")) == contents(profile(text))


@pytest.mark.parametrize("name", SHIPPED_PROFILES)
def test_a_shipped_profile_can_be_printed_and_copied(planish, profile, name):
    text = planish("targets", name.upper()).out
    tested_with = tomllib.loads(text)["tested_with"]
    assert re.search(rf"{name} +{tested_with}", planish("targets").out)
    assert re.search(r"\d\.\d", tested_with)
    for variant in (*variants(text), f'extends = "{name}"'):
        assert read_profile(str(profile(variant))).op == read_profile(name).op


def test_an_unknown_profile_cannot_be_printed(planish):
    assert "did you mean 'opencv'?" in planish("targets", "opencw", status=1).err


def test_a_profile_adds_to_the_one_that_it_extends(profile):
    base = 'max_rank = 4\nwithout_ops = ["Reduce*"]\nop.Conv.attributes = { group = 1, pads = 0 }'
    profile(base, "base.toml")
    own = 'max_rank = 5\nwith_ops = ["ReduceSum"]\nop.Conv.attributes.pads = [0, 1]'
    limits = read_profile(str(profile(f'extends = "base.toml"\n{own}')))
    assert limits.max_rank == 5
    assert [op for op in ("Add", "ReduceSum", "ReduceMax") if not limits.has(op)] == ["ReduceMax"]
    allowed = limits.op["Conv"].attributes
    assert {name: str(values) for name, values in allowed.items()} == {
        "group": "1",
        "pads": "0 or 1",
    }


CONV = parse(
    """(float[1, 1, 5, 5] x, float[1] b) => (float[1, 1, ?, ?] y) {
        y = Conv <strides = [1, 2]> (x, w, b)
    }""",
    w=normal(1, 1, 3, 3),
)


@pytest.mark.parametrize(
    ("holds", "fails", "reason"),
    [
        ("attributes.strides = [1, 2]", "attributes.strides = 2", "allows strides 2, not [1, 2]"),
        ("attributes.strides = [[1, 2]]", "attributes.strides = [[2, 2]]", "strides [2, 2], not"),
        ("attributes.kernel_shape.max = 3", "attributes.kernel_shape.min = 5", "from 5, not [3"),
        ("attributes.group = 1", "attributes.group = 2", "allows group 2, not 1"),
        ('constant = ["W"]', 'constant = ["B"]', "needs a constant 'B'"),
        ("not_constant = [2]", "not_constant = [1]", "takes no constant input 1"),
        ("absent = [3]", 'absent = ["B"]', "has no 'B'"),
        ('dtypes = ["float32"]', 'dtypes = ["int8"]', "takes no float32 tensors"),
        ('input_dtypes.W = ["float32"]', 'input_dtypes.W = ["int8"]', "takes no float32 'W'"),
        ("max_rank = 4", "max_rank = 3", "takes rank 3 at most"),
    ],
)
def test_each_limit_of_an_op(profile, holds, fails, reason):
    start = 'ops = ["Conv"]\n[op.Conv]\n'
    assert op_types(planish.optimize(CONV, target=profile(start + holds))) == {"Conv": 1}
    with pytest.raises(planish.PlanishError, match=f"the profile's Conv .*{re.escape(reason)}"):
        planish.optimize(CONV, target=profile(start + fails))


@pytest.mark.parametrize("opset", [11, 13])
def test_an_attribute_stays_limited_where_it_has_become_an_input(profile, opset):
    body = "{ y = ReduceSum <axes = [0]> (x) }"
    model = parse(f"(float[2, 3] x) => (float[1, 3] y) {body}", 11)
    text = f'opset = {opset}\nops = ["ReduceSum"]\nop.ReduceSum.attributes.axes = '
    assert op_types(planish.optimize(model, target=profile(f"{text}-2"))) == {"ReduceSum": 1}
    with pytest.raises(planish.PlanishError, match=r"allows axes -1, not \[0\]"):
        planish.optimize(model, target=profile(f"{text}-1"))


def test_the_opset_comes_down_to_the_newest_allowed(profile):
    target = profile("max_opset = 13")
    assert planish.optimize(RELU, target=target).opset_import[0].version == 13
    with pytest.raises(planish.PlanishError, match="allows opset 13, not 17"):
        planish.optimize(RELU, target=target, opset=17)


@pytest.mark.parametrize("name", SHIPPED_PROFILES)
def test_max_opset_goes_with_every_shipped_profile(name):
    assert op_types(planish.optimize(RELU, target=name, max_opset=23)) == {"Relu": 1}


@pytest.mark.parametrize(("newest", "opset"), [(19, 18), (28, 20)])
def test_the_opset_rises_no_further_than_the_profile_allows(profile, newest, opset):
    body = "a = Div(x, root) e = Erf(a) s = Add(e, one) p = Mul(x, s) y = Mul(p, half)"
    constants = "float root = {1.4142135}, float one = {1}, float half = {0.5}"
    model = parse(f"(float[2] x) => (float[2] y) <{constants}> {{ {body} }}", 18)
    result = planish.optimize(model, target=profile(f"max_opset = {newest}"), max_opset=23)
    assert (result.opset_import[0].version, "Gelu" in op_types(result)) == (opset, opset == 20)


def test_the_docs_explain_every_need():
    page = (paths.ROOT / "docs" / "profiles.md").read_text(encoding="utf-8")
    assert [name for name in CONDITIONS if f"`{name}`" not in page] == []


def test_the_table_of_quantised_forms_adds_up(profile):
    text = 'extends = "openvino"\n[Quantization]\nConvolutions = "Weights_Only"'
    forms = read_profile(str(profile(text))).quantization
    assert (forms.products.value, forms.convolutions.value) == ("static", "weights_only")
    assert forms.costs == read_profile("openvino").quantization.costs
