"""Every way in which a rule can loop ends soon, with its name. Long honest work goes on."""

import numpy as np
import pytest
from xdsl.universe import Universe

from planish.analysis.constants import array
from planish.dialects import names, nn, plugins
from planish.dialects.inference import walk
from planish.formats.text.reader import parse_module
from planish.support.errors import PlanishError
from planish.transforms.rewrite import budget
from planish.transforms.rewrite.passes import MIDDLE, Pass
from planish.transforms.rewrite.rule import EXACT, Replace, Rule
from planish.transforms.rewrite.run import Run
from planish.transforms.rewrite.scheduler import Pipeline

TYPE = "tensor<?xf32>"


def graph(bystanders=0, width=1):
    lines = [f"%x{i + 1} = nn.tanh %x{i} : {TYPE}" for i in range(bystanders)]
    operands = ", ".join([f"%x{bystanders}"] * width)
    text = f"""func.func @main(%x0: {TYPE}) -> (tensor<f32>, tensor<f32>) {{
      {" ".join(lines)}
      %joined = nn.concat {operands} {{axis = 0}} : {TYPE}
      %y = nn.reduce_max %joined {{keepdims = false}} : tensor<f32>
      %c = nn.constant dense<[1.0, 2.0]> : tensor<2xf32>
      %z = nn.reduce_min %c {{keepdims = false}} : tensor<f32>
      func.return %y, %z : tensor<f32>, tensor<f32>
    }}"""
    return parse_module(text, "graph.mlir")


class Looping(Rule):
    numerics = EXACT
    roots = (nn.ReduceMax,)
    respects_target = False


class Copies(Looping):
    def match(self, op):
        return op.with_inputs(op.x)


class ChangesNothing(Looping):
    def match(self, op):
        return op.result


class LeavesOpsBehind(Looping):
    """The root stays, so each rewrite takes a sweep of a graph that grows."""

    def match(self, op):
        nn.Yield(op.x)  # it has no result, so it is never dead
        return Replace({})


class OnlyClaimsAChange(Looping):
    def match_and_rewrite(self, op, rewriter):
        rewriter.has_done_action = True


class RequeuesItself(Looping):
    def match_and_rewrite(self, op, rewriter):
        rewriter.notify_op_modified(op)


class Lengthens(Looping):
    def match(self, op):
        return op.with_inputs(nn.Tanh(op.x))


class Forks(Looping):
    def match(self, op):
        return nn.Maximum(op.with_inputs(nn.Sin(op.x)), op.with_inputs(nn.Cos(op.x)))


class DoublesOperands(Looping):
    def match(self, op):
        return op.with_inputs(nn.Concat(*op.x.owner.values * 2, axis=0))


class DoublesName(Looping):
    def match(self, op):
        return op.with_inputs(op.x).named(names.display_name(op) * 2)


class DoublesConstant(Looping):
    roots = (nn.ReduceMin,)

    def match(self, op):
        return op.with_inputs(np.tile(array(op.x), 2))


class SquaresSize(Looping):
    roots = (nn.ReduceMin,)

    def match(self, op):
        return op.with_inputs(nn.Reshape(nn.Add(nn.Unsqueeze(op.x, [1]), op.x), [-1]))


def made_up(rule, **members):
    return type("MadeUp", (Pass,), {"name": "made-up", "rules": (rule,), **members})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rule", "most"),
    [
        (Copies, 220),
        (Lengthens, 220),
        (Forks, 220),
        (SquaresSize, 220),
        (RequeuesItself, 220),
        (LeavesOpsBehind, 100),
        (OnlyClaimsAChange, 100),
        (DoublesOperands, 20),
        (DoublesName, 30),
        (DoublesConstant, 30),
    ],
)
def test_a_rule_that_loops_is_stopped_soon_however_large_the_graph(rule, most, monkeypatch):
    monkeypatch.setattr(budget, "_MOST_WORK", budget._MOST_WORK // 10)  # for a quick test
    attempts, attempt = [], rule.match_and_rewrite

    def counted(self, op, rewriter):
        attempts.append(None)
        assert len(attempts) <= most
        attempt(self, op, rewriter)

    monkeypatch.setattr(rule, "match_and_rewrite", counted)
    with pytest.raises(PlanishError, match=f"without end: {rule.name}$"):
        made_up(rule)().run_alone(graph(bystanders=400), Run())


class Widens(Looping):
    def match(self, op):
        values = op.x.owner.values
        assert len(values) < 100_000
        return op.with_inputs(nn.Concat(*values * 4, axis=0))


@pytest.mark.slow
@pytest.mark.parametrize("rule", [Widens, ChangesNothing])
def test_a_rule_that_fires_in_each_round_of_the_pipeline_is_stopped(rule, monkeypatch):
    pass_ = made_up(rule, phase=MIDDLE, single_sweep=True)
    plugin = Universe(all_passes={pass_.name: lambda: pass_})
    monkeypatch.setattr(plugins, "universes", lambda: [plugin])
    with pytest.raises(PlanishError, match=f"without end: {rule.name}$"):
        Pipeline().run_alone(graph(width=2), Run())


def test_one_op_may_absorb_a_long_chain_step_by_step():
    class Absorbs(Looping):
        def match(self, op):
            inner = op.x.owner
            is_op = isinstance(inner, nn.Tanh | nn.Concat)
            return op.with_inputs(inner.operands[0]) if is_op else None

    made_up(Absorbs)().run_alone(module := graph(bystanders=2500), Run())
    assert not any(isinstance(op, nn.Tanh) for op in walk(module))


def test_a_wide_op_may_become_many_that_are_each_rewritten():
    class Unrolls(Looping):
        roots = (nn.Concat, nn.Sin)

        def match(self, op):
            if isinstance(op, nn.Sin):
                return nn.Cos(op.x)
            value = op.values[0]
            for _ in op.values:
                value = nn.Sin(value).result
            return value

    made_up(Unrolls)().run_alone(module := graph(width=3000), Run())
    assert sum(isinstance(op, nn.Cos) for op in walk(module)) == 3000
