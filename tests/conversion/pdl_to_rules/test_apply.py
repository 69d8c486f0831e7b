"""Rules that are written in PDL."""

import re
import shlex

import onnx
import pytest

from tests.helpers.paths import ROOT

DOUBLE = (ROOT / "examples/pdl/double.pdl.mlir").read_text(encoding="utf-8")
LAYER = (ROOT / "examples/pdl/layer.mlir").read_text(encoding="utf-8")


@pytest.fixture
def apply(planish_opt, tmp_path):
    def run(patterns, *flags, text=LAYER, options="", status=0):
        (path := tmp_path / "rules.pdl.mlir").write_bytes(patterns.encode())
        pass_ = f"apply-pdl{{pdl_file='{path}' {options}}}"
        return planish_opt("-p", pass_, *flags, stdin=text, status=status)

    return run


def test_the_example_in_the_manual(planish_opt, monkeypatch):
    page = (ROOT / "docs/planish-opt.md").read_text(encoding="utf-8")
    command, shown = re.search(r"\$ planish-opt (.*apply-pdl.*)\n([^`]*)", page).groups()
    monkeypatch.chdir(ROOT)
    assert planish_opt(*shlex.split(command)).out.strip() == shown.strip()


def test_a_file_saved_on_windows(apply):
    assert "nn.add %x, %x" in apply("\ufeff" + DOUBLE.replace("\n", "\r\n")).out


@pytest.mark.parametrize("other", ["dense<3.0> : tensor<f32>", "dense<2.0> : tensor<8xf32>"])
def test_another_constant_does_not_match(apply, other):
    assert "nn.multiply" in apply(DOUBLE, text=LAYER.replace("dense<2.0> : tensor<f32>", other)).out


def test_the_names_of_a_model_survive(apply, tmp_path):
    apply(DOUBLE, "-o", out := tmp_path / "out.onnx")
    (node,) = onnx.load(out).graph.node
    assert (node.op_type, node.name, list(node.output)) == ("Add", "scale", ["y"])


def test_a_wrong_pattern_is_named_and_can_be_disabled(apply):
    wrong = DOUBLE.replace("nn.add", "nn.subtract")
    assert "at fault: the rule double of apply-pdl" in apply(wrong, "--check-each", status=1).err
    assert "nn.multiply" in apply(wrong, "--check-each", options="disable=double").out


def test_a_pattern_that_rounds_is_off_under_exact(apply):
    assert "nn.multiply" in apply(DOUBLE, options="numerics=rounding exact").out


def test_an_invalid_result_is_declined(apply):
    outcome = apply(DOUBLE.replace("nn.add", "nn.logical_and"), "--remarks")
    assert "nn.multiply" in outcome.out and "the new ops would not be valid" in outcome.err


def test_a_pattern_that_never_ends_is_stopped(apply):
    endless = DOUBLE.replace('"nn.add"(%x, %x', '"nn.multiply"(%x, %two')
    assert "double" in apply(endless, status=1).err


def test_defaults_match_and_constants_can_be_made(apply):
    patterns = """pdl.pattern : benefit(1) {
      %type = pdl.type
      %x = pdl.operand
      %last = pdl.attribute = -1 : i64
      %old = pdl.operation "nn.softmax"(%x : !pdl.value) {"axis" = %last} -> (%type : !pdl.type)
      pdl.rewrite %old {
        %value = pdl.attribute = dense<1.0> : tensor<f32>
        %constant = pdl.operation "nn.constant" {"value" = %value}
        %one = pdl.result 0 of %constant
        %new = pdl.operation "nn.multiply"(%x, %one : !pdl.value, !pdl.value)
        pdl.replace %old with %new
      }
    }"""
    text = LAYER.replace("nn.multiply %two, %x", "nn.softmax %x")
    assert "%y = nn.multiply %x" in apply(patterns, text=text).out
    assert "nn.softmax" in apply(patterns.replace("-1 : i64", "0 : i64"), text=text).out


def test_other_dialects_go_to_xdsl(apply):
    patterns = DOUBLE.replace("dense<2.0> : tensor<f32>", "2 : i32")
    for nn_op, other in [("constant", "constant"), ("multiply", "muli"), ("add", "andi")]:
        patterns = patterns.replace(f"nn.{nn_op}", f"arith.{other}")
    text = """func.func @main(%x: i32) -> i32 {
      %two = arith.constant 2 : i32
      %y = arith.muli %x, %two : i32
      func.return %y : i32
    }"""
    assert "arith.andi %x, %x" in apply(patterns, text=text).out


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("nn.add", "nn.addd", "pdl.mlir:11:5: error: there is no op 'nn.addd'; did you mean"),
        ('"value"', '"valeu"', "pdl.mlir:7:3: error: nn.constant has no attribute 'valeu'"),
        ("replace %product with %sum", "erase %product", "pdl.erase is not for nn ops"),
        ("pdl.operand\n", "pdl.operandd\n", "pdl.mlir:5:8: error"),
    ],
)
def test_a_slip_is_named_with_its_place(apply, old, new, message):
    assert message in apply(DOUBLE.replace(old, new), status=1).err


def test_a_missing_file(planish_opt):
    error = planish_opt("-p", "apply-pdl{pdl-file=absent.mlir}", stdin=LAYER, status=1).err
    assert "absent.mlir" in error and "No such file" in error
