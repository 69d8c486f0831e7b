"""Rewrites each op that works on single tokens to work on the packed ones."""

from collections.abc import Sequence
from typing import TypeAlias

from xdsl.ir import Operation, SSAValue

from planish.analysis.axes import operand_axes
from planish.analysis.constants import is_constant
from planish.dialects import names, nn
from planish.dialects.inference import facts
from planish.dialects.op import NnOp, building_detached
from planish.transforms.surgery.padding.attention import PerText
from planish.transforms.surgery.padding.demand import TokenDemand
from planish.transforms.surgery.padding.flow import TokenAxes, batch_axes, operand_tokens
from planish.transforms.surgery.padding.packing import Packing, has_fixed_width
from planish.transforms.toolkit.subsets import rebuilt

_Form: TypeAlias = TokenAxes | int | None
"""How an op takes an operand: packed along axes, at the kept positions of one axis, or whole."""


class TokenPacker:
    """Any op that is left as it is gets its operands padded again, with zeros."""

    def __init__(self, demand: TokenDemand, packing: Packing, *, loops: bool) -> None:
        self._demand, self._packing, self._loops = demand, packing, loops
        self._per_text = PerText(packing, demand.visibility)
        self._plans: dict[Operation, tuple[TokenAxes, Sequence[_Form]]] = {}
        self._forms: dict[tuple[SSAValue, _Form], SSAValue] = {}
        self._homes: dict[SSAValue, TokenAxes] = {}
        """The values that are now computed packed, along these axes."""
        for op in reversed(demand.flow.ops):
            if isinstance(op, NnOp) and (plan := self._plan(op)):
                self._plans[op] = plan

    def rewrite(self, op: Operation) -> None:
        """Puts the new ops before `op`, which may be dead afterwards."""
        with building_detached() as made:
            if isinstance(op, NnOp) and op in self._plans:
                self._pack(op, *self._plans[op])
            elif isinstance(op, NnOp) and (result := self._picked(op)):
                op.result.replace_all_uses_with(result)
                self._forms[op.result, None] = result
            else:
                op.operands = [self._in_form(value, None) for value in op.operands]
        assert op.parent is not None
        op.parent.insert_ops_before(made, op)

    def output(self, value: SSAValue) -> SSAValue:
        """Builds an output, with zeros at its padding."""
        flow, home = self._demand.flow, self._homes.get(value)
        axes = flow.axes[value] if value in flow.activations else []
        old = value
        if home:
            packed = self._forms[value, home]
            names.set_value_name(packed, "")
            value = self._packing.padded(packed, home, facts(value).dims, real=True)
        else:
            value = self._in_form(value, None)
        for tokens in axes:
            value = value if tokens == home else self._packing.zeroed(value, tokens)
        if value is not old and (name := names.value_name(old)):
            names.set_value_names({old: "", value: name})
        return value

    def _plan(self, op: NnOp) -> tuple[TokenAxes, Sequence[_Form]] | None:
        demand = self._demand
        used = [r for r in op.results if r in demand.along and r in demand.flow.activations]
        along = {tuple(demand.along[result]) for result in used}
        if len(along) != 1 or len(axes := along.pop()) != 1 or op.regions or op.is_random:
            return None
        (tokens,) = axes
        for result in used:
            if result in demand.masked_scores or not has_fixed_width(facts(result).dims, tokens):
                return None
        if isinstance(op, nn.Attention):
            return (tokens, [tokens] * 3 + [None]) if self._can_loop(op, tokens) else None
        forms = _operand_forms(used[0], tokens)
        users = (use.operation for result in used for use in result.uses)
        if forms is None or (_only_arranges(op) and not any(map(self._takes_packed, users))):
            return None
        return tokens, forms

    def _takes_packed(self, user: Operation) -> bool:
        return user in self._plans or user in self._demand.picks or user.next_op is None

    def _can_loop(self, op: nn.Attention, tokens: TokenAxes) -> bool:
        flow, operands = self._demand.flow, op.operands[:3]
        # A window counts positions, which holes change.
        if (
            op.mask is None
            or len(op.operands) > 4
            or op.left_window_size >= 0
            or op.right_window_size >= 0
        ):
            return False
        is_plain = tokens == flow.tokens_at(0, facts(op.query).rank - 2)
        is_masked = all(tokens in self._demand.along.get(x, ()) for x in operands)
        is_whole = facts(op.query).dims[0] == flow.batch
        is_fixed = all(has_fixed_width(facts(x).dims, tokens) for x in operands)
        return self._loops and is_plain and is_masked and is_whole and is_fixed

    def _pack(self, op: NnOp, tokens: TokenAxes, forms: Sequence[_Form]) -> None:
        inputs = [x and self._in_form(x, form) for x, form in zip(op.inputs, forms, strict=False)]
        if isinstance(op, nn.Attention):
            results: Sequence[SSAValue] = [self._per_text.attention(op, inputs)]
        else:
            results = rebuilt(op, inputs, self._packing.shape(facts(op.result).dims, tokens))
        if results[0] not in inputs and isinstance(heir := results[0].owner, NnOp):
            heir.location = op.location  # so that users find a layer by any of its names
            names.set_origin(heir, names.origin(op))
            if op.is_pinned:
                heir.pin()
        for old, new in zip(op.results, results, strict=True):
            self._homes[old], self._forms[old, tokens] = tokens, new

    def _picked(self, op: NnOp) -> SSAValue | None:
        tokens = self._demand.picks.get(op)
        if tokens is None or self._homes.get(op.operands[0]) != tokens:
            return None
        return self._packing.picked(op, self._forms[op.operands[0], tokens], tokens)

    def _in_form(self, value: SSAValue, form: _Form) -> SSAValue:
        if (value, form) not in self._forms:
            packing, new = self._packing, value
            if isinstance(form, TokenAxes):
                new = packing.packed(self._in_form(value, None), form)
            elif form is not None:
                new = nn.Gather(self._in_form(value, None), packing.kept_places, axis=form).result
            elif home := self._homes.get(value):
                new = packing.padded(self._forms[value, home], home, facts(value).dims, real=False)
            self._forms[value, form] = new
        return self._forms[value, form]


def _operand_forms(result: SSAValue, tokens: TokenAxes) -> list[_Form] | None:
    """Says how the op takes each operand, if it can run on one long text."""
    positions = operand_axes(result, tokens.position)
    if positions is None or (tokens.batch and operand_axes(result, tokens.batch) is None):
        return None
    forms: list[_Form] = []
    each = zip(
        operand_tokens(result, tokens), positions, batch_axes(result, tokens.batch), strict=True
    )
    for both, position, batch in each:
        if not both and (batch or (position and position.is_merged)):
            return None
        forms.append(both or (position.index if position else None))
    return forms if any(isinstance(form, TokenAxes) for form in forms) else None


def _only_arranges(op: NnOp) -> bool:
    """Whether the op prepares an operand of attention. Its input is cheaper to pad again."""
    if isinstance(op, nn.BatchedProduct):
        return not is_constant(op.rhs) and not is_constant(op.lhs)
    scales = isinstance(op, nn.Multiply | nn.Divide) and facts(op.rhs).item is not None
    return scales or (op.moves_data and not isinstance(op, nn.Gathering))
