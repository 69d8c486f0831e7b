"""Random graphs of core ops keep their meaning through each pass."""

from collections import Counter
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Block, Region

from planish.dialects import dims, nn
from planish.dialects.dtypes import BOOL, F16, F32, F64, I32, U8
from planish.dialects.errors import InvalidOp
from planish.dialects.inference import facts
from planish.dialects.op import building_detached
from planish.dialects.tensor import Tensor, type_of
from planish.formats.text.printer import print_module
from planish.formats.text.reader import parse_module, verify_module
from planish.transforms.pipelines import CLEANUP_PASSES
from planish.transforms.rewrite.options import Options
from planish.transforms.rewrite.passes import find_pass
from planish.transforms.rewrite.rule import BEHAVIOUR
from planish.transforms.rewrite.run import Run
from planish.transforms.rewrite.scheduler import OWN_PHASES, Pipeline, phases_of
from tests.helpers.semantics import Referee

pytestmark = pytest.mark.slow

CONTINUOUS = (nn.Add, nn.Subtract, nn.Multiply, nn.Divide, nn.Maximum, nn.Minimum)
COMPARISONS = (nn.Less, nn.LessEqual, nn.Greater, nn.GreaterEqual, nn.Equal, nn.NotEqual)
LOGIC = (nn.LogicalAnd, nn.LogicalOr, nn.LogicalXor)
SHAPES = ((dims.named("n"), 3), (2, 3), (3,), (1, 3), ())
ORDINARY = (0.0, 1.0, -1.0, 2.0, 0.5, 0.1, -3.0)
SPECIAL = (-0.0, 1e-10, np.inf, np.nan)


class Builder:
    """Each method that a step names adds an op or a few. Without `rough`, none has a jump."""

    def __init__(self, draw, dtype, arguments, rough):
        self.draw, self.dtype, self.rough = draw, dtype, rough
        self.values = list(arguments)

    def pick(self, *choices):
        return self.draw(st.sampled_from(choices))

    def value(self):
        """Mostly a recent one, so that chains form."""
        fitting = [value for value in self.values if facts(value).dtype is self.dtype]
        return self.pick(fitting[-1], self.pick(*reversed(fitting)))

    def number(self):
        if self.dtype.is_integer:
            return np.asarray(self.pick(1, 2, -1, 7, -3)).astype(self.dtype.numpy)
        return self.pick(*ORDINARY, *(SPECIAL if self.rough else ()))

    def constant(self):
        return nn.constant(np.full(self.pick((), (1,), (1, 1, 1), (3,)), self.number()), self.dtype)

    def pair(self):
        return self.draw(st.permutations([self.value(), self.pick(self.value, self.constant)()]))

    def arithmetic(self):
        kind = self.pick(*CONTINUOUS, *((nn.Power, nn.FloorMod) if self.rough else ()))
        if self.dtype.is_integer and kind in (nn.Divide, nn.FloorMod, nn.Power):
            return kind(self.value(), self.pick(1, 2, 7))  # so that it is defined
        return kind(*self.pair())

    def variadic(self):
        operands = [self.value() for _ in range(self.pick(1, 2, 3))]
        operation = self.pick("sum", "mul", "min", "max")
        coeff = [self.pick(1.0, -2.0) for _ in operands] if operation == "sum" else None
        return nn.EltwiseN(*operands, operation=operation, coeff=coeff, axis=self.pick(None, 0, 1))

    def leaky(self):
        x = self.value()
        return nn.Maximum(x, nn.Multiply(self.constant(), x))

    def polynomial(self):
        x = self.value()
        for kind, number in ((nn.Multiply, self.number()), (nn.Add, self.number()), (nn.Power, 2)):
            if self.pick(True, False):
                x = kind(x, number).result
        return x

    def unary(self):
        x = self.value()
        return self.pick(
            lambda: nn.Floor(x),
            lambda: nn.LeakyRelu(x, negative_slope=0.25),
            lambda: nn.AttributedPower(x, scale=self.number()),
            lambda: nn.AttributedPower(x, shift=self.number()),
            lambda: nn.Eltwise(x, self.value(), operation=self.pick("sum", "mul", "max")),
        )()

    def broadcast(self):
        shape = nn.ShapeOf(self.value())
        if self.pick(True, False):
            return nn.Broadcast(nn.constant(self.number(), self.dtype), shape)
        return nn.Broadcast(self.value(), shape, mode="bidirectional")

    def noise(self):
        return nn.RandomUniform(nn.ShapeOf(self.value()), dtype=self.dtype)

    def predicate(self):
        test = self.pick(*COMPARISONS)(*self.pair())
        earlier = [value for value in self.values if facts(value).dtype is BOOL]
        return self.pick(*LOGIC)(test, earlier[-1]) if earlier else test

    def step(self):
        steps = [self.arithmetic, self.arithmetic, self.variadic, self.leaky, self.polynomial]
        steps += [self.unary, self.broadcast, *([self.noise, self.predicate] if self.rough else [])]
        with suppress(InvalidOp):  # the operands do not suit the op
            made = self.pick(*steps)()
            self.values.append(getattr(made, "result", made))


@st.composite
def graphs(draw, dtypes, rough):
    """As text, which a failure prints in a form that planish-opt reads."""
    dtype = draw(st.sampled_from(dtypes))
    shapes = draw(st.lists(st.sampled_from(SHAPES), min_size=1, max_size=3))
    block = Block(arg_types=[type_of(Tensor(dtype, shape)) for shape in shapes])
    builder = Builder(draw, dtype, block.args, rough)
    with building_detached() as ops:
        for _ in range(draw(st.integers(2, 7))):
            builder.step()
    outputs = [builder.values[-1], builder.value()]
    block.add_ops([*ops, ReturnOp(*outputs)])
    types = ([value.type for value in block.args], [value.type for value in outputs])
    return print_module(ModuleOp([FuncOp("main", types, Region(block))]))


def meaning_preserving_passes():
    """But not the conversions to other dialects, whose results their own tests execute."""
    names = (*CLEANUP_PASSES, *phases_of(OWN_PHASES))
    scheduled = (find_pass(name) for name in names if name.startswith("nn-"))
    return [p for p in scheduled if all(rule.numerics is not BEHAVIOUR for rule in p.rules)]


@pytest.mark.parametrize(
    ("dtypes", "exact"),
    [((F32, F16, F64), True), ((I32, U8), True), ((F64,), False)],
    ids=["exact-floats", "exact-integers", "rounding"],
)
def test_each_pass_keeps_the_meaning(dtypes, exact):
    passes = [kind().with_options(Options(exact=exact)) for kind in meaning_preserving_passes()]
    passes.append(Pipeline(exact=exact, target="legacy"))
    fired = Counter()

    @settings(max_examples=25, suppress_health_check=list(HealthCheck))
    @given(graphs(dtypes, rough=exact))
    def check(text):
        original = parse_module(text, "graph.mlir")
        for pass_ in passes:
            module, run = original.clone(), Run([Referee()])
            pass_.run_alone(module, run)
            verify_module(module)
            fired.update(run.fired)

    check()
    assert {"chain-operands", "binary-op-to-eltwise", "remove-dead-op"} <= fired.keys()
