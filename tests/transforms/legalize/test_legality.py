"""Constraints, and what follows from the type of their answers."""

import pytest

from planish.dialects import model, nn
from planish.dialects.inference import walk
from planish.dialects.op import NnOp
from planish.formats.text.reader import parse_module
from planish.transforms import registry
from planish.transforms.legalize.illegal_ops import LegalizationError
from planish.transforms.legalize.legalization import FitTarget
from planish.transforms.rewrite.legality import (
    DYNAMIC_SIZE,
    MISSING_OP,
    UNSUPPORTED,
    Constraint,
    Illegal,
)
from planish.transforms.rewrite.options import Options
from planish.transforms.rewrite.run import Listener, Run
from planish.transforms.rewrite.scheduler import Pipeline
from planish.transforms.rewrite.target import Target, open_target
from planish.transforms.rules.fusion.activations.fuse import FuseActivations

TYPE = 'tensor<?x4xf32, ["batch"]>'


def module_of(body):
    function = f"func.func @main(%x: {TYPE}) -> {TYPE} {{\n{body}\nfunc.return %y : {TYPE}\n}}"
    module = parse_module(function, "made-up.mlir")
    model.set_opsets(module, {model.STANDARD_DOMAIN: 13})
    return module


def unary(name):
    return module_of(f"%y = nn.{name} %x : {TYPE}")


def hard_swish():
    return module_of(
        f"%g = nn.hard_sigmoid %x {{alpha = 0.16666667 : f32}} : {TYPE}\n"
        f"%y = nn.multiply %x, %g : {TYPE}"
    )


def kinds(module):
    return {type(op) for op in walk(module)}


class Forbids(Constraint):
    def __init__(self, ops, kind, message):
        self.ops, self.illegal = ops, Illegal(kind, message)

    def check(self, op, target):
        return self.illegal if isinstance(op, self.ops) else None


def legalize(module, *constraints):
    options = Options(target="onnxruntime")
    target = open_target(module, options)
    for constraint in constraints:
        target = target.adding(constraint)
    FitTarget().with_options(options).run_on(module, Run(target=target))


def test_a_constraint_can_join_an_open_target():
    legalize(module := unary("tan"), Forbids(nn.Tan, UNSUPPORTED, "it crashed"))
    assert {nn.Sin, nn.Cos} <= kinds(module) and nn.Tan not in kinds(module)


@pytest.mark.parametrize(
    ("kind", "message", "hint"),
    [(DYNAMIC_SIZE, "no", "it may fit with --dim batch=N"), (UNSUPPORTED, "no fixed size", None)],
)
def test_the_kind_decides_the_hint(kind, message, hint):
    with pytest.raises(LegalizationError) as caught:
        legalize(unary("exp"), Forbids(NnOp, kind, message))
    assert caught.value.hint == hint


@pytest.mark.parametrize(
    ("kind", "message", "ending"),
    [(MISSING_OP, "gone", "Sin"), (UNSUPPORTED, "it has no Sin", "Sin (but it has no Sin)")],
)
def test_the_kind_decides_how_a_wanted_op_is_named(kind, message, ending):
    with pytest.raises(LegalizationError) as caught:
        legalize(unary("tan"), Forbids((nn.Tan, nn.Sin, nn.Cos), kind, message))
    assert f"could be built with {ending} and Cos" in caught.value.illegal_ops[0].reason


@pytest.mark.parametrize("name", registry.TARGETS)
def test_a_run_keeps_one_target(name):
    class Watch(Listener):
        def before_pass(self, pass_, module):
            seen.append(run.target)

    seen, run = [], Run([Watch()])
    module = parse_module("func.func @main() {\nfunc.return\n}", "made-up.mlir")
    Pipeline(target=name).run_alone(module, run)
    assert type(run.target) is Target and all(each is run.target for each in seen)


@pytest.mark.parametrize("kind", [FuseActivations, Pipeline])
@pytest.mark.parametrize(("options", "opset"), [({"max_opset": 20}, 14), ({"opset": 17}, 17)])
def test_a_pass_ends_at_the_right_opset(kind, options, opset):
    kind(**options).run_alone(module := hard_swish(), Run())
    assert nn.HardSwish in kinds(module)
    assert model.opsets(module)[model.STANDARD_DOMAIN] == opset


def test_a_stopped_run_still_sets_the_opset():
    Pipeline(max_opset=20).run_alone(module := hard_swish(), Run(max_rewrites=1))
    assert nn.HardSwish in kinds(module)
    assert model.opsets(module)[model.STANDARD_DOMAIN] == 14
