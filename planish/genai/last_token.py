"""Keeps the logits of each text's last real token, as [batch, 1, vocabulary]."""

from xdsl.ir import SSAValue

from planish.dialects import model, names, nn
from planish.dialects.dtypes import BOOL, I64
from planish.dialects.inference import facts
from planish.dialects.op import NnOp, building_detached
from planish.genai.ports import GenaiPorts, refusal
from planish.transforms.rewrite.options import Options
from planish.transforms.rules.pruning.selection import Selection
from planish.transforms.rules.pruning.slices import HoistSlice, HoistSlices
from planish.transforms.surgery.editing.interface import Interface
from planish.transforms.toolkit.build import TO_THE_END, cast, positions
from planish.transforms.toolkit.reshape import reshaped
from planish.transforms.toolkit.sizes import shape_value


class _HoistByRow(HoistSlice):
    """Stops where the tokens are no longer [batch, length, ...], as each row keeps another one."""

    name = HoistSlice.name

    def _admits(self, selection: Selection, op: NnOp) -> bool:
        batch, length = facts(selection.source).dims[:2]
        shapes = (facts(x).shape or () for x in op.operands)
        is_by_row = all(shape[:2] == (batch, length) or length not in shape for shape in shapes)
        return is_by_row and not isinstance(op, nn.Attention) and super()._admits(selection, op)


def real_new_tokens(mask: SSAValue, tokens: SSAValue) -> SSAValue:
    """Builds [batch, length], with 1 at each new token that is no padding."""
    cut = nn.Negate(shape_value(facts(tokens).dims[1:], tokens))
    return SSAValue.get(cast(cast(nn.Slice(mask, cut, [TO_THE_END], [1]), BOOL), I64))


def _last_index(ports: GenaiPorts, is_packed: bool) -> SSAValue:
    assert ports.mask is not None
    is_real = real_new_tokens(ports.mask.value, ports.tokens.value)
    if is_packed:
        return nn.Maximum(nn.Subtract(nn.ReduceSum(is_real, [1]), 1), 0).result
    return nn.ReduceMax(nn.Multiply(is_real, positions(ports.tokens.value, 1)), [1]).result


def keep_last_token(interface: Interface, options: Options, *, is_packed: bool) -> None:
    """With `is_packed`, the model has moved each row's real tokens before its padding."""
    ports = GenaiPorts.of(interface.inputs, interface.outputs)
    logits, (batch, length) = ports.logits, facts(ports.tokens.value).dims
    shape, kept = facts(logits.value).shape or (), (batch, 1, ports.vocabulary)
    if len(shape) not in (2, 3) or shape[1:-1] not in ((), (1,), (length,)):
        raise refusal(f"'{logits.name}' is not shown to be [batch, length, vocabulary]")
    names.set_value_name(logits.value, "")
    with interface.building(at_end=True):
        index = nn.constant([-1], I64)
        is_whole = shape[1:-1] == (length,)
        picked = nn.Gather(logits.value, index, axis=1).result if is_whole else logits.value
        logits.value = picked if is_whole else reshaped(picked, kept)
    logits.attributes.pop(model.DIMS, None)
    names.set_value_name(logits.value, logits.name)
    interface.commit()
    hoisting = HoistSlices().with_options(options)
    rules = hoisting.made([_HoistByRow], interface.run)
    hoisting.run_rules(rules, interface.module, interface.run, lambda op: op is picked.owner)
    interface.follow_outputs()
    if ports.mask is None:
        return
    with interface.building():
        last = nn.Unsqueeze(_last_index(ports, is_packed), [2])
    for gather in [use.operation for use in index.uses]:
        with building_detached() as made:
            row = nn.GatherND(gather.operands[0], last, batch_dims=1).result
        interface.block.insert_ops_before(made, gather)
        interface.replace(gather.results[0], row)
