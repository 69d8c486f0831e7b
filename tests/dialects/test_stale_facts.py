"""A plain xDSL pattern may change an op in place, behind the back of the cached facts."""

import pytest
from xdsl.context import Context
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriteWalker, RewritePattern

from planish.dialects.dtypes import F32, I64
from planish.extend import Pipeline, facts, nn, parse_module
from planish.tools.opt.run_pipeline import PassManager
from planish.transforms.rewrite.run import Run

SCALE = """func.func @main(%x: tensor<6xf32>) -> tensor<6xf32> {
  %c = nn.constant dense<1.0> : tensor<f32>
  %y = nn.multiply %x, %c : tensor<6xf32>
  func.return %y : tensor<6xf32>
}"""
SHAPE = """func.func @main(%x: tensor<6xf32>) -> tensor<2xi64> {
  %c = nn.constant dense<[2, 3]> : tensor<2xi64>
  %r = nn.reshape %x, %c : tensor<?x?xf32>
  %y = nn.shape_of %r : tensor<2xi64>
  func.return %y : tensor<2xi64>
}"""
CARRIED = """func.func @main(%x: tensor<6xf32>, %n: tensor<i64>) -> tensor<?x2xi64> {
  %c = nn.constant dense<[2, 3]> : tensor<2xi64>
  %r = nn.reshape %x, %c : tensor<?x?xf32>
  %last, %y = nn.loop %n, none, %r ({
  ^body(%i: tensor<i64>, %go: tensor<i1>, %v: tensor<?x?xf32>):
    %s = nn.shape_of %v : tensor<2xi64>
    nn.yield %go, %v, %s
  }) : tensor<?x?xf32>, tensor<?x2xi64>
  func.return %y : tensor<?x2xi64>
}"""


class SetConstants(ModulePass, RewritePattern):
    name = "set-constants"
    value = None

    def match_and_rewrite(self, op, rewriter):
        if isinstance(op, nn.Constant):
            op.attributes["value"] = self.value

    def apply(self, context, module):
        PatternRewriteWalker(self).rewrite_module(module)


def setting(data, dtype):
    value = nn.constant(data, dtype).owner.attributes["value"]
    return type("Setting", (SetConstants,), {"value": value})()


def directly(foreign, module):
    foreign.apply(Context(), module)
    Pipeline().apply(Context(), module)


def as_planish_opt_does(foreign, module):
    PassManager(Context(), Run(), module).run_steps([foreign, Pipeline()], module)


@pytest.mark.parametrize("run", [directly, as_planish_opt_does])
@pytest.mark.parametrize(
    ("text", "data", "dtype", "expected"),
    [
        (SCALE, 3, F32, "nn.multiply"),
        (SHAPE, [3, 2], I64, "%y = nn.constant dense<[3, 2]>"),
        (CARRIED, [3, 2], I64, "nn.yield %go, %c"),
    ],
)
def test_the_pipeline_sees_the_change(run, text, data, dtype, expected):
    run(setting(data, dtype), module := parse_module(text, "case.mlir"))
    assert expected in str(module) and "[2, 3]" not in str(module)


def test_verifying_sees_the_change():
    setting([3, 2], I64).apply(Context(), module := parse_module(SHAPE, "case.mlir"))
    module.verify()
    reshape = next(op for op in module.walk() if isinstance(op, nn.Reshape))
    assert facts(reshape.result).shape == (3, 2)
