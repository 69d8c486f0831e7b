"""Stock mlir-opt checks programs against the emitted IRDL."""

from pathlib import Path

import onnx
import pytest

from planish.dialects import nn
from planish.dialects.tensor import Tensor
from planish.formats import models
from planish.formats.text import irdl
from planish.formats.text.printer import print_module
from tests.helpers import paths

LIGHT = Path(onnx.__file__).parent / "backend" / "test" / "data" / "light"
CASES = paths.CASES


@pytest.fixture
def check(planish_opt, mlir_opt, tmp_path):
    planish_opt("--emit-irdl", "-o", definition := tmp_path / "nn.irdl")
    return lambda text, *flags: mlir_opt(text, f"--irdl-file={definition}", *flags)


def test_imported_models_pass(check, minilm):
    paths = [minilm, LIGHT / "light_inception_v1.onnx", *sorted(CASES.glob("*.onnxtxt"))[::3]]
    texts = [print_module(models.load(path), generic=True) for path in paths]
    flat = [text for text in texts if "nn.yield" not in text]
    assert check("// -----\n".join(flat), "--split-input-file").stderr == ""


def test_control_flow_passes_with_a_foreign_terminator(check):
    text = print_module(models.load(CASES / "loop-reads-outer-values.onnxtxt"), generic=True)
    renamed = text.replace('"nn.yield"', '"end.yield"')
    assert check(renamed, "--allow-unregistered-dialect").stderr == ""


@pytest.mark.parametrize(
    ("op", "message"),
    [
        ('"nn.add"(%x) : (tensor<f32>) -> tensor<f32>', "expects exactly 2 operands"),
        ('"nn.tanh"(%i) : (i32) -> tensor<f32>', "does not satisfy the constraint"),
        ('"nn.cast"(%x) : (tensor<f32>) -> tensor<f16>', 'attribute "to" is expected'),
        ('"nn.cast"(%x) {to = 1} : (tensor<f32>) -> tensor<f16>', "expected base attribute"),
        ('"nn.bogus"(%x) : (tensor<f32>) -> tensor<f32>', "unregistered operation"),
    ],
)
def test_malformed_programs_fail(check, op, message):
    done = check(f"func.func @f(%x: tensor<f32>, %i: i32) {{\n %y = {op}\n return\n}}")
    assert done.returncode and message in done.stderr


def test_an_op_that_infers_several_results_may_have_them():
    for op in nn.OPS:
        infers_one = op.infer.__annotations__["return"] in (Tensor, "Tensor")
        # The pools share their inference, though only MaxPool has indices.
        has_one = infers_one or op in (nn.AveragePool, nn.LpPool)
        assert (len(irdl._result_groups(op)) == 1) == has_one, op.name
