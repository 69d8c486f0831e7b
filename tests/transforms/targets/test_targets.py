"""Target profiles and `--opset`."""

import tomllib

import numpy as np
import onnx
import pytest

import planish
from tests.helpers import paths
from tests.helpers.fitting import command, normal, op_types, parse, run

PROFILES = paths.ROOT / "examples" / "profiles"

BLOCK = parse(
    """(float[2, 6, 8] x) => (float[12, 8] y) {
        n = LayerNormalization (x, s, b)
        a = Attention <q_num_heads = 2, kv_num_heads = 2> (n, n, x)
        g = Gelu <approximate = "tanh"> (a)
        f = Flatten <axis = 2> (g)
        y = Gemm <transB = 1, alpha = 0.5> (f, w, b)
    }""",
    23,
    s=normal(8),
    b=normal(8, seed=1),
    w=normal(8, 8),
)


def unary(op, shape="2, 5", opset=17):
    return parse(f"(float[{shape}] x) => (float[{shape}] y) {{ y = {op} (x) }}", opset)


@pytest.mark.parametrize("name", ["minimal", "edge-npu"])
def test_a_transformer_block_fits_each_example(name, tmp_path):
    path, x = PROFILES / f"{name}.toml", normal(2, 6, 8)
    fitted = command(tmp_path, BLOCK, "--target", path, "--check")
    assert op_types(fitted).keys() <= set(tomllib.loads(path.read_text())["ops"])
    assert (fitted.opset_import[0].version, fitted.ir_version) == (13, 7)
    np.testing.assert_allclose(run(fitted, x)[0], run(BLOCK, x)[0], 1e-4, 1e-5)


@pytest.mark.parametrize(
    "extra",
    [[], ["ReduceMax"], ["ReduceMin"], ["MaxPool"], ["Max", "Slice"], ["LogSoftmax"]],
    ids=str,
)
def test_softmax_never_overflows(profile, extra):
    ops = ["Add", "Mul", "Pow", "Reshape", "Exp", "ReduceSum", *extra]
    model = unary("Softmax", "3, 4")
    fitted = planish.optimize(model, target=profile(f"opset = 13\nops = {ops}"))
    x = np.float32([[500, 501, -np.inf, -np.inf], [-3e38] * 4, [-500, -1e9, -501, -499]])
    assert set(extra) <= op_types(fitted).keys() <= set(ops)
    np.testing.assert_allclose(run(fitted, x)[0], run(model, x)[0], 1e-3, 1e-6)


def test_every_op_without_a_way_is_listed_and_nothing_is_written(tmp_path, capsys):
    model = parse(
        """(float[2, 9000] x) => (float[2, 9000] y) {
            [wave] a = Sin (x) [fine] b = Neg (a) [weights] c = Softmax (b) [gate] y = Erf (c)
        }"""
    )
    assert command(tmp_path, model, "--target", PROFILES / "minimal.toml") is None
    head, *lines = capsys.readouterr().err.splitlines()
    assert head.endswith("3 ops have no form for minimal.toml:")
    assert lines[0] == "  Sin 'wave': the profile has no Sin"
    assert "'weights': the profile has no Softmax; it could be built with ReduceMax" in lines[1]
    assert lines[2].endswith("--enable approximate-erf")


def test_erf_is_approximated_on_request():
    model, x = unary("Erf", "2001"), np.float32([*np.linspace(-6, 6, 1999), 1e30, -np.inf])
    fitted = planish.optimize(model, target=PROFILES / "minimal.toml", enable="approximate-erf")
    np.testing.assert_allclose(run(fitted, x)[0], run(model, x)[0], 0, 1e-6)


def test_exact_takes_only_exact_ways():
    target = PROFILES / "minimal.toml"
    assert op_types(planish.optimize(unary("Neg"), target=target, exact=True)) == {"Mul": 1}
    with pytest.raises(planish.PlanishError, match=r"no Sqrt; every way .* exact=True forbids"):
        planish.optimize(unary("Sqrt"), target=target, exact=True)


def test_an_exact_way_beats_a_shorter_one_that_rounds(profile):
    target = profile('ops = ["PRelu", "Max", "Mul"]')
    fitted = planish.optimize(unary("LeakyRelu"), target=target)
    assert op_types(fitted) == {"Max": 1, "Mul": 1}


def test_rules_fuse_only_into_allowed_ops(profile):
    model = parse(
        "(float[4] x) => (float[4] y) <float a = {0.1}> { p = Mul (x, a) y = Max (x, p) }"
    )
    for ops in (["Max", "Mul"], ["LeakyRelu"]):
        assert sorted(op_types(planish.optimize(model, target=profile(f"{ops = }")))) == ops


def test_an_op_is_judged_by_the_nodes_that_spell_it(profile):
    model = parse("(float[4] a, float[4] b) => (bool[4] y) { y = LessOrEqual (a, b) }")
    with pytest.raises(planish.PlanishError, match="the profile has no Equal"):
        planish.optimize(model, target=profile('opset = 11\nops = ["LessOrEqual", "Less", "Or"]'))


def test_a_repeated_output_needs_no_identity(profile):
    model = parse("(float[2] x) => (float[2] a, float[2] b) { a = Exp (x) b = Identity (a) }")
    fitted = planish.optimize(model, target=profile('ops = ["Exp", "Mul"]'))
    assert op_types(fitted) == {"Exp": 1, "Mul": 1}
    np.testing.assert_allclose(run(fitted, np.float32([0, 1])), [[1, np.e]] * 2, 1e-6)
    with pytest.raises(planish.PlanishError, match="has no Identity"):
        planish.optimize(model, target=profile('ops = ["Exp"]'))


def test_functions_and_branches_are_fitted_too(profile):
    model = onnx.parser.parse_model(
        """<ir_version: 10, opset_import: ["": 17, "own": 1]>
        g (float[4] x, bool c) => (float[4] y) {
            y = If <then_branch = a () => (float[4] p) { p = own.Flip (x) },
                    else_branch = b () => (float[4] q) { q = Sqrt (x) }> (c)
        }
        <domain: "own", opset_import: ["": 17]> Flip (v) => (w) { w = Neg (v) }"""
    )
    fitted = planish.optimize(model, target=profile('opset = 13\nops = ["If", "Mul", "Pow"]'))
    branches = [[n.op_type for n in a.g.node] for a in fitted.graph.node[0].attribute]
    assert sorted(branches) == [["Mul"], ["Pow"]]
    assert run(fitted, np.float32([1, 4, 9, 0]), np.array(False))[0].tolist() == [1, 2, 3, 0]


@pytest.mark.parametrize(
    ("text", "model", "message"),
    [
        ("static_shapes = true", unary("Relu", "n"), "input 'x': .*\n.* dim=\"n=N\""),
        ("max_rank = 1", unary("Relu"), "rank 1 at most"),
        ('dtypes = ["fp16"]', unary("Relu"), "no float32 tensors"),
        (
            "static_shapes = true",
            parse("(float[4] x) => (int64[1, n] y) { [find] y = NonZero (x) }"),
            "NonZero 'find': the profile needs static shapes",
        ),
    ],
)
def test_limits_on_tensors(profile, text, model, message):
    with pytest.raises(planish.PlanishError, match=message):
        planish.optimize(model, target=profile(text))


def test_an_epsilon_stays_above_zero_without_float32(profile):
    model = parse("(float[1] x) => (float[1] y) <float e = {1e-12}> { y = Add (x, e) }")
    target = profile('dtypes = ["float16"]')
    with pytest.warns(UserWarning, match="'e': 1e-12 to 5.96046e-08"):
        fitted = planish.optimize(model, target=target, dtype="fp16", convert_interface=True)
    assert run(fitted, np.float16([0]))[0].tolist() == [2**-24]


def test_a_sequence_cannot_be_passed_on_before_opset_14():
    case = paths.CASES / "sequences-flow-and-fold.onnxtxt"
    with pytest.raises(planish.PlanishError, match="no Identity for it before opset 14"):
        planish.optimize(case, opset=13)


def test_a_half_precision_device(profile):
    target = profile('ops = ["Add", "Mul", "Exp", "Reciprocal"]\ndtypes = ["float16"]')
    fitted = planish.optimize(unary("Sigmoid"), target=target, dtype="fp16", convert_interface=True)
    x = normal(2, 5)
    np.testing.assert_allclose(run(fitted, x.astype(np.float16))[0], 1 / (1 + np.exp(-x)), 5e-3)


@pytest.mark.parametrize("opset", [7, 9, 11, 13, 17, 20, 23])
def test_opset_goes_down(opset):
    fitted, x = planish.optimize(BLOCK, opset=opset), normal(2, 6, 8)
    assert [(entry.domain, entry.version) for entry in fitted.opset_import] == [("", opset)]
    assert ("LayerNormalization" in op_types(fitted)) == (opset >= 17)
    np.testing.assert_allclose(run(fitted, x)[0], run(BLOCK, x)[0], 1e-4, 1e-5)


def test_a_quantised_model_goes_down_too():
    body = "<float s = {0.05}> { h = HardSwish (x) y = QuantizeLinear (h, s) }"
    model, x = parse(f"(float[64] x) => (uint8[64] y) {body}"), normal(64)
    fitted = planish.optimize(model, opset=13)
    assert np.abs(run(fitted, x)[0].astype(int) - run(model, x)[0]).max() <= 1


def test_opset_goes_up_past_a_change_of_meaning(tmp_path):
    model, x = unary("Softmax <axis = 1>", "n, 3, 4", opset=11), normal(2, 3, 4)
    fitted = command(tmp_path, model, "--target-opset", 18)
    assert fitted.opset_import[0].version == 18
    np.testing.assert_allclose(run(fitted, x)[0], run(model, x)[0], 1e-6)


def test_opset_must_be_possible_and_agree_with_the_profile():
    with pytest.raises(planish.PlanishError, match=r"writes opsets 7 to \d+, not 3"):
        planish.optimize(unary("Relu"), opset=3)
    with pytest.raises(planish.PlanishError, match="has opset 13, but `opset` says 17"):
        planish.optimize(unary("Relu"), opset=17, target=PROFILES / "minimal.toml")
    with pytest.raises(planish.PlanishError, match=r"1 op has no form for opset 9:\n  Round 'y'"):
        planish.optimize(unary("Round"), opset=9)
    with pytest.raises(planish.PlanishError, match="Cast at opset 11 does not give bfloat16"):
        planish.optimize(parse("(float x) => (bfloat16 y) { y = Cast <to = 16> (x) }"), opset=11)


def test_a_profiles_list_of_ops_overrides_the_runtimes_limits(profile):
    swish = parse("(float[N] x) => (float[N] y) { s = Sigmoid(x) y = Mul(x, s) }", 25)
    mish = parse(
        "(bfloat16[N] x) => (bfloat16[N] y) { s = Softplus(x) t = Tanh(s) y = Mul(x, t) }", 22
    )
    for model, fused in ((swish, "Swish"), (mish, "Mish")):
        assert fused not in op_types(planish.optimize(model))
        assert fused not in op_types(planish.optimize(model, target=profile("max_rank = 4")))
        result = planish.optimize(model, target=profile(f'ops = ["{fused}"]'))
        assert op_types(result) == {fused: 1}


SIZES = '"Reshape", "Shape", "Gather", "Concat", "Mul"'


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shape", [(2, 3, 4), (0, 3, 4), (2, 0, 4)])
def test_a_product_with_two_dynamic_sizes_becomes_a_gemm(profile, shape):
    model = parse("(float[b,s,4] x) => (float[b,s,5] y) { y = MatMul(x, w) }", w=normal(4, 5))
    result = planish.optimize(model, target=profile(f'ops = ["Gemm", {SIZES}]'))
    assert op_types(result)["Gemm"] == 1
    np.testing.assert_allclose(run(result, normal(*shape))[0], normal(*shape) @ normal(4, 5), 1e-5)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("sizes", ["N,4,H,W", "N,4,H,3", "N,4,2,3", "2,4,H,W"])
def test_a_fitted_depth_to_space_runs_on_an_empty_tensor(profile, sizes):
    body = "{ y = DepthToSpace<blocksize = 2>(x) }"
    model = parse(f"(float[{sizes}] x) => (float[?,1,?,?] y) {body}")
    result = planish.optimize(model, target=profile(f'ops = ["Transpose", {SIZES}]'), exact=True)
    for n, h in ((2, 2), (0, 2), (2, 0)):
        x = normal(*(int({"N": n, "H": h, "W": 3}.get(size, size)) for size in sizes.split(",")))
        np.testing.assert_array_equal(run(result, x)[0], run(model, x)[0], strict=True)


def test_a_target_that_cannot_read_sizes_gets_a_constant_shape_and_a_warning(profile):
    model = parse("(float[N,4,H,3] x) => (float[?,1,?,?] y) { y = DepthToSpace<blocksize = 2>(x) }")
    with pytest.warns(UserWarning, match="may fail on an empty tensor") as said:
        result = planish.optimize(model, target=profile('ops = ["Transpose", "Reshape"]'))
    assert len(said) == 1 and op_types(result) == {"Reshape": 2, "Transpose": 1}
    np.testing.assert_array_equal(run(result, x := normal(2, 4, 5, 3))[0], run(model, x)[0])
