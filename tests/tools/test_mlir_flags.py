"""The flags that `planish-opt` shares with `mlir-opt`."""

import pytest

from tests.helpers.paths import ROOT

DEMO = ROOT / "examples" / "demo.mlir"
WRONG_TYPE = """func.func @main(%x: tensor<2xf32>) -> tensor<3xf32> {
  %y = nn.tanh %x : tensor<3xf32>
  func.return %y : tensor<3xf32>
}"""
FOREIGN_PASSES = """
from xdsl.passes import ModulePass

class Swap(ModulePass):
    name = "swap-operands"

    def apply(self, ctx, module):
        for op in module.walk():
            if op.name == "nn.subtract":
                op.operands = list(op.operands)[::-1]

class Drop(ModulePass):
    name = "drop-operand"

    def apply(self, ctx, module):
        for op in module.walk():
            if op.name == "nn.subtract":
                op.operands = list(op.operands)[:1]
"""
DIFFERENCE = """func.func @main(%a: tensor<2xf32>, %b: tensor<2xf32>) -> tensor<2xf32> {
  %y = nn.subtract %a, %b : tensor<2xf32>
  func.return %y : tensor<2xf32>
}"""


@pytest.fixture
def with_passes(planish_opt, tmp_path):
    (path := tmp_path / "passes.py").write_text(FOREIGN_PASSES)
    return lambda *flags, status=0: planish_opt(
        "--load-plugin", path, *flags, stdin=DIFFERENCE, status=status
    )


@pytest.mark.parametrize("flag", ["--verify-each", "-verify-each=0", "--verify-roundtrip"])
def test_verifying_changes_no_result(planish_opt, flag):
    assert planish_opt(flag, DEMO, "--nn-pipeline").out == planish_opt(DEMO, "--nn-pipeline").out


def test_verifying_can_be_turned_off(planish_opt, with_passes):
    assert "declared as" in planish_opt(stdin=WRONG_TYPE, status=1).err
    assert "nn.tanh" in planish_opt("--disable-verify", stdin=WRONG_TYPE).out
    assert "drop-operand" in with_passes("--drop-operand", status=1).err
    assert "nn.subtract %a :" in with_passes("--drop-operand", "--verify-each=false").out


def test_the_ir_is_printed_after_a_failure(with_passes):
    said = with_passes("--drop-operand", "--mlir-print-ir-after-failure", status=1).err
    assert "IR Dump After Drop Failed (drop-operand)" in said and "nn.subtract %a :" in said


def test_a_foreign_pass_is_blamed_by_name(with_passes):
    said = with_passes("--nn-pipeline", "--swap-operands", "--check-each", status=1).err
    assert "at fault: the pass swap-operands" in said


def test_the_dialects_are_listed(planish_opt):
    listed = planish_opt("--show-dialects").out.split()[-1].split(",")
    assert {"nn", "func", "linalg"} <= set(listed)


def test_bytecode_is_named(planish_opt):
    assert "MLIR bytecode" in planish_opt(stdin=b"ML\xefR\x0dMLIR22", status=1).err


def test_inlining_keeps_the_results(planish_opt):
    text = (
        DIFFERENCE.replace("@main", "private @minus")
        + """
    func.func @main(%a: tensor<2xf32>, %b: tensor<2xf32>) -> tensor<2xf32> {
      %y = func.call @minus(%b, %a) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
      func.return %y : tensor<2xf32>
    }"""
    )
    assert "nn.subtract %b, %a" in planish_opt("--inline", "--check-each", stdin=text).out
