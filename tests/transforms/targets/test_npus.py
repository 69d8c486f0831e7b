"""Low ranks, 32-bit integers, fixed sizes, and what is left over."""

import json
import warnings

import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import planish
from tests.helpers.fitting import command, normal, op_types, parse, ports, run

SHAPES = st.lists(st.integers(1, 3), min_size=5, max_size=7)


def listed(numbers):
    return ",".join(map(str, numbers))


def tensor_types(proto):
    graph = onnx.shape_inference.infer_shapes(proto, strict_mode=True).graph
    return [info.type.tensor_type for info in (*graph.input, *graph.value_info, *graph.output)]


@st.composite
def high_rank_ops(draw):
    """A shape, a node that takes `a` and `b` to `c`, and the constants that it needs."""
    shape = draw(SHAPES)
    axis = st.integers(0, len(shape) - 1)
    some = sorted(draw(st.sets(axis, min_size=1)))
    thin = [1 if a in some else size for a, size in enumerate(shape)]
    pads = [int(a in some) for a in range(len(shape))]
    nodes = [
        (f"Transpose <perm = [{listed(draw(st.permutations(range(len(shape)))))}]> (a)", None),
        ("Sub (a, b)", normal(*thin)),
        ("MatMul (a, b)", normal(*thin[:-2], shape[-1], 2)),
        ("Expand (a, b)", np.int64([2 if size == 1 else size for size in shape])),
        ("ReduceMean (a, b)", np.int64(some)),
        ("Pad (a, b)", np.int64(pads * 2)),
        ("Tile (a, b)", np.int64(pads) + 1),
        (f"Softmax <axis = {draw(axis)}> (a)", None),
        (f"Concat <axis = {draw(axis)}> (a, a)", None),
        (f"Gather <axis = {draw(axis)}> (a, b)", np.int64([[0, -1]])),
    ]
    return shape, *draw(st.sampled_from(nodes))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("profiles")


@pytest.mark.slow
@settings(max_examples=80)
@given(high_rank_ops(), st.integers(3, 4))
def test_an_op_of_a_high_rank_fits_a_low_one(folder, case, rank):
    shape, node, b = case
    (target := folder / "npu.toml").write_text(f"max_rank = {rank}\nstatic_shapes = true")
    constants = {"s": np.int64(shape), "flat": np.int64([-1])} | ({} if b is None else {"b": b})
    body = f"{{ a = Reshape (x, s) c = {node} y = Reshape (c, flat) }}"
    model = parse(f"(float[{np.prod(shape)}] x) => (float[?] y) {body}", 18, **constants)
    fitted, x = planish.optimize(model, target=target), normal(np.prod(shape))
    assert max(len(type.shape.dim) for type in tensor_types(fitted)) <= rank
    assert all(len(tensor.dims) <= rank for tensor in fitted.graph.initializer)
    np.testing.assert_allclose(run(fitted, x)[0], run(model, x)[0], 1e-5, 1e-6)


def test_without_int64_the_interface_is_narrowed(profile, tmp_path, capsys):
    model = parse(
        """(int64[n] ids) => (float[n, 3] y, int64[n] next) <int64 one = {1}> {
            y = Gather (table, ids) next = Add (ids, one)
        }""",
        table=normal(5, 3),
    )
    target = profile('dtypes = ["float32", "int32"]')
    fitted = command(tmp_path, model, "--target", target, "--check")
    assert "the interface has int32 for 'ids', 'next'" in capsys.readouterr().err
    assert ports(fitted.graph.input) == ["ids:int32[n]"]
    assert onnx.TensorProto.INT64 not in {type.elem_type for type in tensor_types(fitted)}
    rows, following = run(fitted, np.int32([4, 0]))
    np.testing.assert_array_equal(rows, normal(5, 3)[[4, 0]])
    np.testing.assert_array_equal(following, np.int32([5, 1]), strict=True)


def test_only_the_sizes_that_ops_imply_are_fixed(profile):
    body = "{ y = Conv (x, w) }"
    model = parse(f"(float[n, c, h, 5] x) => (float[n, 2, h, 5] y) {body}", w=normal(2, 3, 1, 1))
    assert ports(planish.optimize(model).graph.input) == ["x:float[n,c,h,5]"]
    assert ports(planish.optimize(model, target="tract").graph.input) == ["x:float[n,3,h,5]"]
    with pytest.raises(planish.PlanishError, match=r'fix the sizes with dim=\["n=N", "h=N"\]'):
        planish.optimize(model, target=profile("static_shapes = true"))


RECURRENT = parse(
    """(float[steps, batch, 3] x) => (float[steps, 1, batch, 2] y) {
        [memory] y = LSTM <hidden_size = 2> (x, w, r)
    }""",
    w=normal(1, 8, 3),
    r=normal(1, 8, 2),
)


def test_the_error_names_the_size_that_would_let_a_layer_unroll(profile):
    target, x = profile('without_ops = ["LSTM", "Loop"]'), normal(4, 2, 3)
    with pytest.raises(planish.PlanishError, match=r'it may fit with dim=\["steps=N", "batch=N"\]'):
        planish.optimize(RECURRENT, target=target)
    fitted = planish.optimize(RECURRENT, target=target, dim={"steps": 4})
    assert "LSTM" not in op_types(fitted) and ports(fitted.graph.input) == ["x:float[4,batch,3]"]
    np.testing.assert_allclose(run(fitted, x)[0], run(RECURRENT, x)[0], 1e-4, 1e-6)


def test_a_layer_of_open_length_becomes_a_loop(profile):
    fitted, x = (
        planish.optimize(RECURRENT, target=profile('without_ops = ["LSTM"]')),
        normal(4, 2, 3),
    )
    assert "Loop" in op_types(fitted)
    np.testing.assert_allclose(run(fitted, x)[0], run(RECURRENT, x)[0], 1e-4, 1e-6)


def test_a_way_may_lead_through_a_fusion(profile):
    body = "<float a = {0.25}> { p = Mul (x, a) y = Max (x, p) }"
    model = parse(f"(float[2] x) => (float[2] y) {body}")
    fitted = planish.optimize(model, target=profile('ops = ["Relu", "Mul", "Add"]'))
    assert run(fitted, np.float32([-4, 3]))[0].tolist() == [-1, 3]


PARTLY = parse("(float[n] x) => (float[n] y) { a = Neg (x) b = Neg (a) c = Neg (b) y = Sin (c) }")


def test_best_effort_writes_the_model_and_lists_the_rest(profile, tmp_path, capsys):
    target = profile('ops = ["Mul"]\nstatic_shapes = true')
    fitted = command(tmp_path, PARTLY, "--target", target, "--dim", "n=2", "--best-effort")
    assert op_types(fitted) == {"Mul": 1, "Sin": 1}
    listing = "1 op is left for the CPU, outside npu.toml:\n  Sin 'y': the profile has no Sin"
    assert listing in capsys.readouterr().err
    with warnings.catch_warnings(record=True, action="always") as said:
        planish.optimize(PARTLY, target=target, best_effort=True)
    assert 'dim="n=N"' in str(said[0].message)


def test_best_effort_decomposes_what_the_opset_lacks_though_some_parts_do_not_fit(profile):
    model = parse(
        "(float[2, 4] x) => (float[2, 4] y) { y = LayerNormalization (x, s) }", s=normal(4)
    )
    target = profile('opset = 13\nops = ["Add", "Mul", "Pow", "Div"]')
    with pytest.warns(match="left for the CPU"):
        fitted = planish.optimize(model, target=target, best_effort=True, check=True)
    assert set(op_types(fitted)) - {"Add", "Mul", "Pow", "Div"} == {"ReduceMean"}


def test_best_effort_leaves_an_identity_where_nothing_else_can_copy(profile):
    model = parse("(float[2] x) => (float[2] y, float[2] z) { y = Relu (x) z = Relu (x) }")
    target = profile('ops = ["Relu"]')
    with pytest.raises(planish.PlanishError, match="has no Identity"):
        planish.optimize(model, target=target)
    with pytest.warns(match="has no Identity, so one is left for the CPU"):
        fitted = planish.optimize(model, target=target, best_effort=True)
    assert op_types(fitted) == {"Relu": 1, "Identity": 1}


def test_best_effort_cannot_write_what_the_opset_lacks():
    model = parse("(float[2] x) => (float[2] y) { y = Round (x) }")
    with pytest.raises(planish.PlanishError, match="no form for opset 9"):
        planish.optimize(model, opset=9, best_effort=True)


def test_inspect_lists_what_does_not_fit_and_writes_nothing(planish, profile, tmp_path):
    onnx.save(PARTLY, path := tmp_path / "m.onnx")
    target = profile('ops = ["Mul"]\nstatic_shapes = true')

    def found(*flags):
        return json.loads(planish("inspect", path, "--json", "--target", *flags).out)["target"]

    assert "--dim n=N" in found(target)["hint"]
    fixed = found(target, "--dim", "n=2")
    assert [each["kind"] for each in fixed["misfits"]] == ["Neg", "Neg", "Neg", "Sin"]
    assert fixed["left"] == [{"kind": "Sin", "name": "y", "reason": "the profile has no Sin"}]
    text = " ".join(planish("inspect", path, "--target", target, "--dim", "n=2").out.split())
    assert "Neg 3 a the profile has no Neg" in text and "has no form for" in text
    assert (
        "fits opencv, as far as the profile knows"
        in planish("inspect", path, "--target", "opencv").out
    )
    assert sorted(tmp_path.iterdir()) == [path, target]
