"""`--max-opset`, and the table of what ONNX Runtime cannot run."""

from collections import Counter

import onnx
import onnx.parser
import pytest

import planish
from planish.execution.engines import Builtin
from planish.transforms.targets.onnxruntime import kernels
from tests.oracles.judge import judge, session

GELU = "a = Div(x, root) e = Erf(a) g = Add(e, one) p = Mul(x, g) y = Mul(p, half) "
RMS = "q = Mul(x, x) m = ReduceMean<axes = [-1]>(q) r = Sqrt(m) z = Div(x, r) "


def model(body, opset=13, functions=""):
    return onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["" : {opset}, "local" : 1]>
        g (float[N,4] x) => (float[N,4] y, float[N,4] z)
        <float root = {{1.4142135}}, float one = {{1}}, float half = {{0.5}}>
        {{ {body} }} {functions}""")


def opset_of(result):
    onnx.checker.check_model(result, full_check=True)
    session(result)
    return next(entry.version for entry in result.opset_import if not entry.domain)


def op_types(result):
    return Counter(node.op_type for node in result.graph.node)


@pytest.mark.parametrize(
    ("max_opset", "opset", "nodes"),
    [(None, 13, 9), (7, 13, 9), (19, 13, 9), (22, 20, 5), (23, 23, 2), (1000, 23, 2)],
)
def test_the_opset_rises_as_far_as_a_fusion_needs(max_opset, opset, nodes):
    result = planish.optimize(model(GELU + RMS), max_opset=max_opset)
    assert (opset_of(result), len(result.graph.node)) == (opset, nodes)


def test_without_a_fusion_the_model_is_as_by_default():
    plain = model("y = Relu(x) z = Tanh(x)")
    assert planish.optimize(plain, max_opset=23) == planish.optimize(plain)


@pytest.mark.parametrize(("max_opset", "opset", "nodes"), [(None, 11, 4), (23, 13, 2)])
def test_the_opset_rises_to_where_a_fused_op_is_one_node(max_opset, opset, nodes):
    softmax = model("z = Neg(x) e = Exp(x) s = ReduceSum<axes = [0]>(e) y = Div(e, s)", 11)
    result = planish.optimize(softmax, max_opset=max_opset)
    assert (opset_of(result), len(result.graph.node)) == (opset, nodes)


def test_an_exact_opset_does_not_rise():
    assert opset_of(planish.optimize(model(GELU + RMS), opset=18, max_opset=23)) == 18


def test_an_op_that_the_runtime_would_lose_holds_the_opset_down():
    noisy = model(GELU + RMS.replace("z =", "n =") + "u = RandomNormalLike(x) z = Add(n, u)")
    result = planish.optimize(noisy, max_opset=23)
    assert opset_of(result) == 20
    assert op_types(result)["Gelu"] == 1


def test_local_functions_agree_with_the_model():
    function = """<domain: "local", opset_import: ["" : 13]>
        f (i) => (o) { o = ReduceMean<axes = [-1]>(i) }"""
    before = model(GELU + "m = local.f(x) z = Add(x, m)", functions=function)
    assert opset_of(planish.optimize(before, max_opset=23)) == 20
    assert opset_of(planish.optimize(before, max_opset=23, disable="nn-inline-functions")) == 13


def test_the_kernels_are_those_of_the_installed_runtime():
    is_current = kernels.CPU.table.read_text(encoding="utf-8") == kernels.render_installed()
    assert is_current, f"run `python -m {kernels.__name__} cpu`"


@pytest.mark.parametrize(("op_type", "opset"), kernels.BROKEN_DEFINITIONS.items())
def test_the_runtime_cannot_expand_these_definitions(op_type, opset):
    session(model(f"y = {op_type}(x) z = Neg(x)", opset - 1))
    with pytest.raises(Exception, match=r"Swish|RandomUniformLike"):
        session(model(f"y = {op_type}(x) z = Neg(x)", opset))


def test_the_newest_opset_is_that_of_the_installed_runtime():
    session(model("y = Relu(x) z = Tanh(x)", kernels.NEWEST_OPSET))
    with pytest.raises(Exception, match="opset"):
        session(model("y = Relu(x) z = Tanh(x)", kernels.NEWEST_OPSET + 1))


def test_every_layer_of_minilm_is_recognised(minilm, tmp_path):
    result = planish.optimize(minilm, max_opset=23)
    counts = op_types(result)
    assert [counts[kind] for kind in ("Attention", "Gelu", "LayerNormalization")] == [6, 6, 13]
    assert counts["Transpose"] == counts["Reshape"] == 0
    onnx.save(result, tmp_path / "after.onnx")
    judge(minilm, tmp_path / "after.onnx")


@pytest.mark.parametrize(("opset", "fuses"), [(24, True), (25, False)])
def test_swish_is_made_only_where_the_runtime_has_it(opset, fuses):
    result = planish.optimize(model("s = Sigmoid(x) y = Mul(x, s) z = Neg(x)", opset))
    assert (opset_of(result), "Swish" in op_types(result)) == (opset, fuses)


def attention(element, batch):
    return onnx.parser.parse_model(f"""
        <ir_version: 10, opset_import: ["" : 23]>
        g ({element}[{batch},2,3,4] x) => ({element}[{batch},2,3,4] y) {{
          k = Transpose<perm = [0, 1, 3, 2]>(x) s = MatMul(x, k) p = Softmax(s) y = MatMul(p, x)
        }}""")


def test_half_precision_attention_is_fused_only_when_asked():
    assert "Attention" not in op_types(planish.optimize(attention("float16", 1)))
    assert "Attention" in op_types(planish.optimize(attention("float16", 1), max_opset=23))


def test_a_check_reports_the_empty_batch_that_the_runtime_rejects():
    before = attention("float", "N")
    result = planish.check(before, planish.optimize(before, max_opset=23))
    assert result.verdict == "same"
    assert any("cannot run AFTER on an empty input" in line for line in result.details)


def test_on_such_an_input_both_models_are_interpreted(monkeypatch):
    def with_other_rounding(*arguments):
        return {name: value + 1 for name, value in run(*arguments).items()}

    before, run = attention("float", "N"), Builtin.run
    before.graph.MergeFrom(onnx.parser.parse_graph("g (float[2] a) => (float[2] b) { b = Exp(a) }"))
    monkeypatch.setattr(Builtin, "run", with_other_rounding)
    assert planish.check(before, planish.optimize(before, max_opset=23)).verdict == "same"
