"""Gives a quantised decoder a second branch, for the step that takes one token of one text.

There a tensor is one row, so DynamicQuantizeLinear finds that row's scale and zero point. It
replaces four or five small ops, and rounds more finely. Both branches read the same weights.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, Region, SSAValue

from planish.analysis.constants import array, is_constant, weights
from planish.analysis.decoder_ports import DecoderPorts
from planish.dialects import dims, model, names, nn
from planish.dialects.dims import Dim, Expr
from planish.dialects.dtypes import F32
from planish.dialects.inference import facts, set_facts, walk
from planish.dialects.op import building_detached
from planish.dialects.patterns import Capture, anything, constant, x
from planish.dialects.xdsl_internals import set_type
from planish.execution.subgraph import reads
from planish.quantization.plan import named_after
from planish.transforms.rewrite.passes import Pass
from planish.transforms.rewrite.rule import BEHAVIOUR, Declined, Outcome, Replace, Rule
from planish.transforms.rewrite.run import Run
from planish.transforms.toolkit.uses import sole_user


class QuantizeOneToken(Rule):
    """peak * (quantize(x / peak) @ levels) -> dynamic_quantize(x) @ levels, if x is one token

    It matches what `Tokens.times` builds.
    """

    numerics = BEHAVIOUR
    _levels = nn.QuantizeLinear.of(x, Capture("step"), anything)
    _sums = nn.MatMulInteger.of(_levels, Capture("matrix"), anything)
    _one = nn.Abs.of(nn.DequantizeLinear.of(1, 1, 0))
    pattern = nn.Multiply.of(nn.Cast.of(_sums, to=F32), nn.Multiply.of(_one, constant("steps")))

    ones: Mapping[Expr, Dim]
    """The sizes that are 1 in the branch."""

    def rewrite(
        self, op: nn.Multiply, x: SSAValue, step: SSAValue, matrix: SSAValue, steps: SSAValue
    ) -> Outcome:
        if not _is_one_row(x, self.ones):
            return Declined("its input may have several rows, which would share a scale")
        scales, source, result = array(steps), x.owner, SSAValue.get(op)
        if is_constant(step):  # it is calibrated, or each row is divided by its peak
            scales = scales / array(step)
            if isinstance(source, nn.Divide) and (whole := _times(result, source.rhs)):
                x, result = source.lhs, whole
        elif whole := _times(result, step):  # each row is a block
            result = whole
        else:
            return None
        levels, scale, zero = nn.DynamicQuantizeLinear(x).results
        sums = nn.Cast(nn.MatMulInteger(levels, matrix, zero), to=F32)
        # In this order ONNX Runtime makes the same kernel as in the other branch, and so packs
        # the weights into one buffer for both.
        both = nn.Multiply(named_after(steps, "alone", np.asarray(scales, np.float32)), scale)
        return Replace({result: nn.Multiply(sums, both)})


def _times(product: SSAValue, peaks: SSAValue) -> SSAValue | None:
    """The product times the rows' peaks, if nothing else reads it."""
    user, is_by_row = sole_user(product), (facts(peaks).shape or ())[-1:] == (1,)
    is_scaled = isinstance(user, nn.Multiply) and peaks in user.operands
    return user.results[0] if user and is_scaled and is_by_row else None


def _is_one_row(value: SSAValue, ones: Mapping[Expr, Dim]) -> bool:
    shape = facts(value).shape
    return shape is not None and all(dims.substitute(size, ones) == 1 for size in shape[:-1])


class BranchOnOneToken(Pass):
    """Puts a decoder with a cache into an If, whose first branch is for a single token."""

    name = "quantize-branch-on-one-token"
    rules = (QuantizeOneToken,)
    on_by_default = False
    single_sweep = True

    def transform(self, module: ModuleOp, run: Run) -> bool:
        function = model.main_function(module)
        ports = DecoderPorts.find(model.inputs(function), model.outputs(function))
        is_lacking = any(map(run.target.check_kind, (nn.If, nn.DynamicQuantizeLinear)))
        if not ports or not ports.caches or is_lacking:
            return False
        if any(facts(port.value).dtype.is_float for port in ports.others):
            return False  # a dynamic range would make a number of a NaN
        sizes = facts(ports.tokens.value).dims
        ones: dict[Expr, Dim] = {size: 1 for size in sizes if not isinstance(size, int)}
        ops = _varying_ops(function.body.block)
        products = (op for op in ops if isinstance(op, nn.MatMulInteger))
        if not any(_is_one_row(op.operands[0], ones) for op in products):
            return False
        if not ones or any(map(_holds_own_weights, ops)):
            return False
        first = _branched(function.body.block, ops, ports.tokens.value).regions[0]
        [rule] = self.make_rules(run)
        assert isinstance(rule, QuantizeOneToken)
        rule.ones = ones
        self.run_rules([rule], module, run, first.is_ancestor)
        return True


def _varying_ops(block: Block) -> list[Operation]:
    """The ops that run in each step. A runtime folds no DequantizeLinear: it fuses that."""
    varying, ops = set[SSAValue](block.args), []
    for op in list(block.ops)[:-1]:
        if isinstance(op, nn.DequantizeLinear) or not varying.isdisjoint(reads(op)):
            varying.update(op.results)
            ops.append(op)
    return ops


def _holds_own_weights(op: Operation) -> bool:
    """Whether each branch would store weights anew, or unpack them in each step."""
    if isinstance(op, nn.DequantizeLinear):
        return op.block_size > 0 or (is_constant(op.x) and not weights(op.x).is_small)
    return any(isinstance(each, nn.Constant) and not each.value.is_small for each in walk(op))


def _branched(block: Block, ops: Sequence[Operation], tokens: SSAValue) -> nn.If:
    """Moves `ops` into both branches of an If on the number of `tokens`."""
    end = block.last_op
    assert end is not None
    inside = {result for op in ops for result in op.results}
    results = [value for value in dict.fromkeys(end.operands) if value in inside]
    general = Region(Block([*map(block.detach_op, ops), nn.Yield(*results)]))
    single, twins = Region(), dict[SSAValue, SSAValue]()
    general.clone_into(single, value_mapper=twins)
    for value, twin in twins.items():
        set_facts(twin, facts(value))
    with building_detached() as made:
        is_one = nn.Equal(nn.Size(tokens), 1)
        choice = nn.If(is_one, regions=[single, general], results=len(results))
    block.insert_ops_before(made, end)
    for old, new in zip(results, choice.results, strict=True):
        set_type(new, old.type)
        set_facts(new, facts(old))
        name = names.value_name(old)
        names.set_value_names({old: "", twins[old]: "", new: name})
        old.replace_uses_with_if(new, lambda use: use.operation is end)
    return choice
