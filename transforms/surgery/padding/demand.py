"""Shows, from the outputs back, that no activation is needed at padding."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from xdsl.ir import Operation, OpResult, SSAValue

from planish.analysis import cost
from planish.analysis.axes import Axis, result_axis, spans
from planish.analysis.diagonals import Matrix
from planish.dialects import dims, names, nn
from planish.dialects.dims import Dim, Shape
from planish.dialects.inference import facts
from planish.dialects.interfaces import ONE, ZERO
from planish.dialects.model import Port
from planish.dialects.op import NnOp
from planish.execution.subgraph import reads
from planish.support.errors import Inapplicable, PlanishError
from planish.support.option_names import option
from planish.transforms.rules.fusion.attention.scores import read_weights
from planish.transforms.surgery.padding.flags import padding_flags
from planish.transforms.surgery.padding.flow import TokenAxes, TokenFlow, batch_axes, operand_tokens
from planish.transforms.surgery.padding.masking import PaddingVisibility, TextMatrix


def refusal(cause: str, op: Operation | None = None) -> PlanishError:
    place = names.place(op) if op else None
    return Inapplicable(f"{option('skip_padding')}: {cause}", place, keyword="skip_padding")


def shown_demand(
    inputs: Sequence[Port], outputs: Sequence[SSAValue], ops: list[Operation]
) -> "TokenDemand":
    """Returns the proof for the first flag that has one, or raises why the likeliest has none."""
    errors = []
    for flag in padding_flags(inputs, ops):
        try:
            return TokenDemand(TokenFlow(inputs, ops, flag), outputs)
        except PlanishError as error:
            errors.append(error)
    lacks = "the model takes no mask of [batch, length], and tests no id, so no token is padding"
    raise errors[0] if errors else refusal(lacks)


class TokenDemand:
    """Finds the axes along which each activation is needed only at the tokens that are kept.

    Those are the real ones, and those that an op picks out by their position. With `any_query`,
    the proof also covers a query that is padding. Raises if a layer is needed at padding.
    """

    def __init__(
        self, flow: TokenFlow, outputs: Sequence[SSAValue], *, any_query: bool = False
    ) -> None:
        self.flow, self.outputs, self._any_query = flow, outputs, any_query
        self.visibility = PaddingVisibility(flow)
        self.along: dict[SSAValue, list[TokenAxes]] = {}
        self.masked_scores = set[SSAValue]()
        """The values that must still hold a mask's number at padding."""
        self.picks: dict[NnOp, TokenAxes] = {}
        """The ops that take some tokens, real or not, with the axes of their first operand."""
        self._readers: dict[SSAValue, Operation] = {}
        """For a value that is needed at padding, the op that causes this."""
        self._uses_flag = False
        for value in outputs:
            self.along[value] = flow.axes[value]
        for op in reversed(flow.ops):
            for result in op.results:
                if result in self.along and result in flow.activations:
                    self._pass_on(op, result)
        for value in reversed(flow.layers):
            if value in self._readers:
                raise _reads_padding(self._readers[value])
        if not self._uses_flag:
            raise refusal(f"'{flow.flag.port.name}' is not shown to hide any token")

    def _pass_on(self, op: Operation, result: OpResult) -> None:
        flow = self.flow
        if not isinstance(op, NnOp) or op.regions or op.is_random or facts(result).shape is None:
            for read in reads(op):
                self._need(read, [], op)
            return
        followed = [operand_tokens(result, tokens) for tokens in self.along[result]]
        for place, value in enumerate(op.inputs):
            if value is None or value not in flow.activations:
                continue
            along = [tokens for each in followed if (tokens := each[place])]
            for tokens in flow.axes[value]:
                if tokens not in along and self._ignores(op, result, place, tokens):
                    along.append(tokens)
                    self._uses_flag |= op not in self.picks
            self._need(value, along, self._readers.get(result, op))

    def _need(self, value: SSAValue, along: list[TokenAxes], reader: Operation) -> None:
        self.along[value] = [tokens for tokens in self.along.get(value, along) if tokens in along]
        if any(tokens not in along for tokens in self.flow.axes[value]):
            self._readers[value] = reader

    def _ignores(self, op: NnOp, result: OpResult, place: int, keys: TokenAxes) -> bool:
        """Whether the op makes no use of the padding along `keys` of its input at `place`."""
        visibility, value = self.visibility, op.operands[0]
        match op:
            case nn.Attention():
                return place in (1, 2, 3) and self._attention_ignores(op, place, keys)
            case nn.Softmax() | nn.ReduceMax() if _runs_along(op, keys.position):
                if isinstance(op, nn.ReduceMax) and isinstance(value.owner, nn.Where):
                    return False  # that op shows it, also for a text with no real token
                return any(map(self._hides, self._matrices(result, 0, keys)))
            case nn.Multiply() | nn.BatchedProduct():
                weights = self._lined_up(op, result, place, 1 - place, keys)
                return any(visibility.at_padding(each) == ZERO for each in weights)
            case nn.Where() if place:
                conditions = self._lined_up(op, result, place, 0, keys)
                return (ZERO if place == 1 else ONE) in map(visibility.at_padding, conditions)
            case nn.Gathering() | nn.Slice() if place == 0 and self._picks_few(op, keys):
                self.picks[op] = keys
                return True
        return False

    def _attention_ignores(self, op: nn.Attention, place: int, keys: TokenAxes) -> bool:
        if op.mask is None or len(op.operands) > 4 or len(op.results) > 1:
            return False
        own = facts(op.operands[place]).rank - (1 if place == 3 else 2)
        shape = facts(op.mask).shape or ()
        batch = batch_axes(op.result, keys.batch)[3]
        if keys.position != Axis(own) or not shape or not spans(shape[-1], self.flow.length):
            return False
        if keys.batch and (keys.batch.index or not batch):
            return False
        in_mask = TokenAxes(batch, Axis(len(shape) - 1))
        return any(map(self._hides, self._matrices(op.result, 3, in_mask)))

    def _matrices(self, result: OpResult, place: int, keys: TokenAxes) -> Iterator[Matrix]:
        """Yields the input at `place` with each axis of real queries, or else with none."""
        op = result.op
        assert isinstance(op, NnOp)
        along = () if self._any_query else self.along[result]
        real = [each for each in along if batch_axes(result, each.batch)[place] == keys.batch]
        queries = (operand_tokens(result, each)[place] for each in real)
        rows: list[Axis | None] = [each.position for each in queries if each and each != keys]
        for each in rows or [None]:
            yield TextMatrix(
                op.operands[place], each, keys.position, batch=keys.batch, has_real_token=bool(real)
            )

    def _lined_up(
        self, op: NnOp, result: OpResult, place: int, other: int, keys: TokenAxes
    ) -> Iterator[Matrix]:
        """Yields the input at `other`, with the axes that meet `keys` of the one at `place`."""
        batch = keys.batch and result_axis(result, place, keys.batch)
        if keys.batch and not batch:
            return
        met = None
        if position := result_axis(result, place, keys.position):
            met = operand_tokens(result, TokenAxes(batch, position))[other]
        elif isinstance(op, nn.BatchedProduct):
            left, right = op.permutations(facts(op.lhs).rank, facts(op.rhs).rank)
            inner, own = (left[-1], right[-2:][0]), batch_axes(result, batch)[other]
            if keys.position.index == inner[place] and (own or not batch):
                met = TokenAxes(own, replace(keys.position, index=inner[other]))
        if met:
            yield from self._matrices(result, other, met)

    def _hides(self, scores: Matrix) -> bool:
        if not self.visibility.hides_padding(scores):
            return False
        pending = [scores]
        while pending:
            op = (matrix := pending.pop()).value.owner
            is_new = (
                matrix.value in self.flow.activations and matrix.value not in self.masked_scores
            )
            if is_new and self.visibility.at_padding(matrix, is_score=True) != ZERO:
                self.masked_scores.add(matrix.value)
                pending += (matrix.operands(op) if isinstance(op, NnOp) else None) or ()
        return True

    def _picks_few(self, op: NnOp, tokens: TokenAxes) -> bool:
        """Whether the op takes some tokens, at places that are known before any layer runs."""
        flow, (data, *places) = self.flow, op.operands
        if len(flow.axes[data]) > 1 or not flow.activations.isdisjoint(places):
            return False
        shape, axes = facts(data).dims, filter(None, (tokens.batch, tokens.position))
        on_tokens = cost.estimate(_size_of(shape, {axis.index for axis in axes}))
        is_unmixed = on_tokens == cost.estimate(flow.batch * flow.length)
        taken, all = (cost.estimate(facts(value).size) for value in (op.result, data))
        is_cut = result_axis(op.result, 0, tokens.position) is None
        return is_unmixed and is_cut and 2 * taken <= all and flow.is_known(shape)


def _size_of(shape: Shape, axes: set[int]) -> Dim:
    return dims.product(shape[axis] for axis in axes)


def _runs_along(op: nn.Softmax | nn.ReduceMax, axis: Axis) -> bool:
    if isinstance(op, nn.Softmax):
        return axis == Axis(facts(op.x).axis(op.axis))
    return not axis.is_merged and list(op.reduced_axes() or ()) == [axis.index]


def _reads_padding(op: Operation) -> PlanishError:
    weights = read_weights(op.lhs) if isinstance(op, nn.BatchedProduct) else None
    op = weights.softmax if weights else op
    if isinstance(op, nn.VendorOp | nn.Opaque | nn.ControlFlow):
        hint = f"; try {option('standard_ops', True)}" if isinstance(op, nn.VendorOp) else ""
        return refusal(f"the tokens cannot be followed through {names.describe(op)}{hint}", op)
    how = "mixes the tokens, padding among them"
    if isinstance(op, nn.Softmax | nn.Attention):
        how = "is not shown to hide the padding"
    elif isinstance(op, nn.DynamicQuantizeLinear):
        how += "; start from the float model, as `planish quantize --skip-padding` does"
    return refusal(f"padding may reach a real result: {names.describe(op)} {how}", op)
