"""Results load on the installed ONNX Runtime. `make test-older` runs this on older releases."""

import numpy as np
import onnx
import onnxruntime
import pytest

import planish as api
from planish.execution import onnxruntime_releases as releases
from planish.formats.onnx.versions import ir_version_for
from tests.helpers.fitting import normal, op_types, parse

INSTALLED = releases.older_release() or releases.TABLED
FITTED = {"target": "onnxruntime", "check": False}
"""No repair may hide what the target does not know."""

RMS = """(float[2, 8] x) => (float[2, 8] y) {
  s = Mul(x, x)  m = ReduceMean(s, axes)  e = Add(m, tiny)  r = Sqrt(e)
  n = Div(x, r)  y = Mul(n, w)
}"""


def at(model, opset, ir_version=None):
    model.opset_import[0].version, model.ir_version = opset, ir_version or ir_version_for(opset)
    return model


def normalization():
    return at(parse(RMS, axes=np.int64([-1]), tiny=np.float32(1e-5), w=normal(8)), 18)


def run(model, **feeds):
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, feeds)[0]


def error(got, wanted):
    return np.linalg.norm(got - wanted) / np.linalg.norm(wanted)


@pytest.fixture
def pretend(monkeypatch):
    def install(version):
        monkeypatch.setattr(releases, "installed_version", lambda name: version)
        releases.older_release.cache_clear()

    yield install
    releases.older_release.cache_clear()


@pytest.fixture
def older(pretend):
    """A release without opset 23: the installed one, or else one that it stands in for."""
    if INSTALLED.newest_opset >= 23:
        pretend("1.22.1")
    return releases.older_release()


def test_the_table_has_what_the_release_reads():
    model, x = parse("(float[2] x) => (float[2] y) { y = Neg(x) }"), normal(2)
    opset, ir_version = INSTALLED.newest_opset, INSTALLED.newest_ir_version
    np.testing.assert_array_equal(run(at(model, opset, ir_version), x=x), -x)
    for versions, cause in ((opset + 1, ir_version), "opset"), ((opset, ir_version + 1), "IR"):
        with pytest.raises(Exception, match=cause):
            run(at(model, *versions), x=x)


@pytest.mark.parametrize("opset", [18, 23])
def test_a_newer_model_is_lowered(older, opset):
    model, x = api.optimize(normalization(), opset=opset, best_effort=True), normal(2, 8)
    result = api.optimize(at(model, opset, 13), target="onnxruntime", check=True)
    assert result.opset_import[0].version == min(opset, older.newest_opset)
    assert result.ir_version <= older.newest_ir_version
    assert error(run(result, x=x), run(normalization(), x=x)) < 1e-6


def test_a_newer_model_is_quantised_and_measured(older):
    model = parse("(float[n, 64] x) => (float[n, 64] y) { y = MatMul(x, w) }", w=normal(64, 64))
    x = normal(32, 64, seed=1)
    result = api.quantize(at(model, 23, 13), {"x": x}, max_error=0.05)
    assert result.opset_import[0].version == older.newest_opset
    assert error(run(result, x=x), x @ normal(64, 64)) < 0.05


def test_an_opset_that_it_does_not_read_is_named(older):
    cause = f"{older.title} reads opsets up to {older.newest_opset}"
    with pytest.raises(api.PlanishError, match=f"opset=23.* is too new: {cause}"):
        api.optimize(normalization(), target="onnxruntime", opset=23)
    with pytest.warns(UserWarning, match=f"max_opset=23.* is not reached, since {cause}"):
        held = api.optimize(normalization(), target="onnxruntime", max_opset=23)
    with pytest.warns(UserWarning, match=f"max_opset=23.* but the installed {cause}"):
        raised = api.optimize(normalization(), max_opset=23)
    assert [each.opset_import[0].version for each in (held, raised)] == [18, 23]


def test_the_report_blames_the_opset_and_no_rule(older, planish, tmp_path):
    onnx.save(normalization(), path := tmp_path / "model.onnx")
    command = "optimize", path, "-o", tmp_path / "out.onnx"
    assert f"but the installed {older.title} reads" in planish(*command).out
    assert "Hint" not in planish(*command, "--target", "onnxruntime").out
    said = planish(*command, "--max-opset", 23, "--check", status=2).err
    assert "--max-opset 23 gives opset 23" in said.partition("error:")[2]
    assert "the rule" not in said
    planish(*command, "--max-opset", 23, "--check", "--engine", "builtin")


def test_a_release_that_is_too_old_is_refused_only_where_it_is_needed(pretend):
    pretend("1.19.2")
    assert api.optimize(normalization(), check=True)
    for needing in api.optimize, api.quantize:
        with pytest.raises(api.PlanishError, match=r"1\.19\.2 is installed, and .* needs 1\.20"):
            needing(normalization(), target="onnxruntime")


def test_a_type_that_got_its_kernel_later():
    model = parse("(uint8[3] x) => (uint8[3] y) { s = Mul(x, x)  y = Sub(x, s) }")
    x = np.uint8([0, 17, 255])
    np.testing.assert_array_equal(run(api.optimize(model, **FITTED), x=x), x - x * x)


def test_a_form_that_came_later():
    node = "y = DFT<axis = 1, inverse = 1, onesided = 1>(x)"
    model, x = parse(f"(float[1, 5, 2] x) => (float[1, 8, 1] y) {{ {node} }}"), normal(1, 5, 2)
    wanted = np.fft.irfft(x[..., :1] + 1j * x[..., 1:], axis=1)
    assert error(run(api.optimize(model, **FITTED), x=x), wanted) < 1e-5


@pytest.mark.filterwarnings("ignore:.*raises the opset")
@pytest.mark.parametrize(
    ("bits", "level", "standard_ops"), [(4, 0, True), (4, 4, True), (8, 0, False), (2, 4, False)]
)
def test_narrow_weights_load_and_stay_narrow(bits, level, standard_ops):
    attributes = f"K = 64, N = 256, bits = {bits}, block_size = 32, accuracy_level = {level}"
    weights = np.random.default_rng(0).integers(0, 256, (256, 2, 4 * bits), np.uint8)
    node = f"y = com.microsoft.MatMulNBits<{attributes}>(x, w, s)"
    model = parse(f"(float[2, 64] x) => (float[2, 256] y) {{ {node} }}", w=weights, s=normal(512))
    model.opset_import.add(domain="com.microsoft", version=1)
    result = api.optimize(model, standard_ops=standard_ops, **FITTED)
    numbers = weights[..., None] >> np.arange(0, 8, bits) & (1 << bits) - 1
    matrix = (numbers.reshape(512, 32) - (1 << bits - 1)) * normal(512)[:, None]
    assert error(run(result, x=normal(2, 64)), normal(2, 64) @ matrix.reshape(256, 64).T) < 0.02
    assert result.ByteSize() < model.ByteSize() + 2000


def branching():
    conv = "Conv<pads = [1, 1, 1, 1]>"
    return parse(
        f"""(float[1, 16, 4, 4] x, bool c) => (float[1, 16, 4, 4] y) {{
          o = {conv}(x, u)
          y = If(c) <
            then_branch = a () => (float[1, 16, 4, 4] t) {{
              [one] p = {conv}(x, v)  z = Relu(p)  [two] q = {conv}(z, w)  t = Tanh(q) }},
            else_branch = b () => (float[1, 16, 4, 4] e) {{ e = Tanh(o) }}>
        }}""",
        **{name: normal(16, 16, 3, 3, seed=seed) / 12 for seed, name in enumerate("uvw")},
    )


@pytest.mark.filterwarnings("ignore:the answers change")
@pytest.mark.parametrize("target", ["onnx", "onnxruntime"])
@pytest.mark.parametrize(("bits", "most"), [(8, 0.05), (4, 0.3)])
def test_quantised_convolutions_in_and_before_a_subgraph(bits, most, target):
    data = [{"x": normal(1, 16, 4, 4, seed=i), "c": np.array(i % 4 > 0)} for i in range(16)]
    result = api.quantize(branching(), data, bits=bits, static=True, target=target, check=False)
    assert "QuantizeLinear" in op_types(result)
    assert max(len(each.raw_data) for each in result.graph.initializer) == 16 * 16 * 9 * bits // 8
    for feeds in data[:2]:
        assert error(run(result, **feeds), run(branching(), **feeds)) < most
