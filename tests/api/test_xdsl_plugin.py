"""Planish inside xDSL's own tools."""

import sys

import pytest
from xdsl.context import Context
from xdsl.dialects.builtin import TensorType, f32
from xdsl.folder import Folder
from xdsl.traits import Commutative, ConstantLike
from xdsl.xdsl_opt_main import xDSLOptMain

from planish.api.xdsl_plugin import UNIVERSE
from planish.dialects import nn, plugins
from planish.dialects.dtypes import F32
from planish.transforms.rewrite.rule import EXACT
from planish.transforms.rules.canonicalization import RULES

TEXT = """func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %two = nn.constant dense<2.0> : tensor<f32>
  %y = nn.multiply %x, %two : tensor<2xf32>
  func.return %y : tensor<2xf32>
}
func.func private @unused() {
  func.return
}
"""

OTHER_PACKAGE = """
from xdsl.ir import Dialect
from xdsl.passes import ModulePass
from xdsl.universe import Universe

class Inline(ModulePass):
    name = "inline"

    def apply(self, ctx, op):
        print("the other package's pass")

class SymbolDce(Inline):
    name = "symbol-dce"

UNIVERSE = Universe(
    all_dialects={name: lambda name=name: Dialect(name) for name in ("stablehlo", "chlo", "onnx")},
    all_passes={"inline": lambda: Inline, "symbol-dce": lambda: SymbolDce},
)
"""


@pytest.fixture
def model(tmp_path):
    (path := tmp_path / "model.mlir").write_text(TEXT)
    return path


@pytest.fixture
def xdsl_opt(model, capsys):
    def run(pipeline):
        xDSLOptMain(args=[str(model), "-p", pipeline]).run()
        return capsys.readouterr().out

    return run


@pytest.fixture
def other_package(tmp_path, monkeypatch):
    """Installs a package that offers the names which Planish also knows."""
    (info := tmp_path / "other_package-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: other-package\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[xdsl.universe]\nother = other_package:UNIVERSE\n")
    (tmp_path / "other_package.py").write_text(OTHER_PACKAGE)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(plugins, "_installed", plugins._installed.__wrapped__)
    yield
    sys.modules.pop("other_package", None)


@pytest.mark.parametrize("name", ["inline", "symbol-dce"])
def test_another_package_may_offer_a_bare_name(other_package, xdsl_opt, name):
    printed = xdsl_opt(f"{name},nn-remove-dead-ops")
    assert "the other package's pass" in printed and "nn.multiply" in printed


def test_planish_opt_keeps_its_own_passes_of_those_names(other_package, planish_opt, model):
    printed = planish_opt(model, "-p", "inline,symbol-dce").out
    assert "other package" not in printed and "@main" in printed and "@unused" not in printed


def test_every_exported_name_is_about_nn():
    """So no package clashes with it by offering `tosa` or `stablehlo`, which Planish also reads."""
    assert list(UNIVERSE.all_dialects) == ["nn"]
    assert all("nn" in name.split("-") for name in UNIVERSE.all_passes)


def test_xdsl_opt_refuses_an_option_that_the_pass_does_not_read(xdsl_opt):
    with pytest.raises(ValueError, match="'nn-remove-dead-ops' has no option 'dtype'"):
        xdsl_opt("nn-remove-dead-ops{dtype=fp16}")


def test_xdsl_opt_passes_on_the_pipelines_options(xdsl_opt):
    assert "nn.attributed_power" in xdsl_opt("nn-pipeline{target=legacy}")


def test_xdsls_folder_folds_an_op_to_a_constant():
    context = Context()
    context.load_dialect(UNIVERSE.all_dialects["nn"]())
    two = nn.constant(2, F32)
    [four], [constant] = Folder(context).try_fold(nn.Add(two, two))
    assert isinstance(constant, nn.Constant) and four.type == TensorType(f32, [])
    assert ConstantLike.get_constant_value(four).data.array() == 4
    constant.pin()
    assert ConstantLike.get_constant_value(four) is None


def test_an_op_has_the_commutative_trait_if_it_says_so():
    assert nn.Add.has_trait(Commutative)
    assert [op for op in nn.OPS if op.has_trait(Commutative) != op.commutative] == []


def test_canonicalize_runs_exact_rules_only():
    assert {rule.numerics for rule in RULES} == {EXACT}
