"""Sweeping only near the changes gives the model that whole sweeps give."""

import pytest
from onnx.helper import make_opsetid

import planish
from planish.tools.cli import main
from planish.transforms.rewrite import driver
from planish.transforms.rewrite.focus import FEWEST_OPS
from tests.formats.onnx.models import op_types, parse

GELU = "a{0} = Div(x{0}, root) e{0} = Erf(a{0}) s{0} = Add(e{0}, one) p{0} = Mul(x{0}, s{0})"


def with_filler(nodes, constants="float unused = {0}", opset=18):
    """`nodes` take x0 to y. A long chain beside them makes the model a large one."""
    filler = " ".join(f"f{i + 1} = Sin(f{i})" for i in range(FEWEST_OPS))
    ports = f"(float[4,4] x0, float[4] f0) => (float[4,4] y, float[4] f{FEWEST_OPS})"
    return parse(f"g {ports} <{constants}> {{ {nodes} {filler} }}", opset)


def distant_transposes(steps):
    """The first transpose is freed by a late pass, and the last one is `steps` ops further on."""
    chain = " ".join(f"c{i + 1} = Cos(c{i})" for i in range(steps))
    start = "t = Transpose(x0) a = Mul(t, two) b = Mul(a, half) c0 = Identity(b)"
    nodes = f"{start} {chain} y = Transpose(c{steps})"
    return with_filler(nodes, "float two = {2}, float half = {0.5}")


@pytest.mark.parametrize("steps", [1, 5, 20])
def test_a_match_at_any_distance_is_found(monkeypatch, steps):
    focused = planish.optimize(model := distant_transposes(steps))
    assert "Transpose" not in op_types(focused)
    monkeypatch.setattr(driver, "FEWEST_OPS", 10**9)
    assert planish.optimize(model) == focused


def test_a_fusion_that_the_opset_lacks_still_gives_its_hint_and_remark(tmp_path, capsys):
    layers = " ".join(GELU.format(i) + f" x{i + 1} = Mul(p{i}, half)" for i in range(20))
    constants = "float root = {1.4142135}, float one = {1}, float half = {0.5}"
    model = with_filler(f"{layers} y = Neg(x20)", constants)
    (source := tmp_path / "in.onnx").write_bytes(model.SerializeToString())
    assert main(["optimize", str(source), "-o", str(tmp_path / "out.onnx"), "--remarks"]) == 0
    printed = capsys.readouterr()
    assert "--max-opset 20 would fuse 20 Gelu" in printed.out
    assert "opset 18 has no Gelu" in printed.err


def with_vendor_op(node):
    model = with_filler(node)
    model.opset_import.append(make_opsetid("com.microsoft", 1))
    return model


@pytest.mark.parametrize("target", ["opencv", "openvino", "tract"])
def test_a_pass_that_sweeps_twice_comes_to_an_end(target):
    """The vendor's op stays, so `nn-decompose-vendor-ops` tries it in both its ways."""
    model = with_vendor_op("y = com.microsoft.Inverse(x0)")
    with pytest.warns(UserWarning, match="left for the CPU"):
        result = planish.optimize(model, target=target, best_effort=True, check=False)
    assert "Inverse" in op_types(result)


def test_a_large_model_is_refused_as_a_small_one_is():
    with pytest.raises(planish.PlanishError, match=r"(?s)1 op has no form.*Inverse"):
        planish.optimize(with_vendor_op("y = com.microsoft.Inverse(x0)"), standard_ops=True)
