"""The ops that compute a value for one slice alone, and the work that they spend on it."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue, Use
from xdsl.traits import IsTerminator

from planish.analysis import cost
from planish.analysis.axes import Axis, operand_axes
from planish.dialects import dims, nn
from planish.dialects.inference import facts
from planish.dialects.op import NnOp

ELEMENT_COST = 8
"""The cost of computing or copying one element, in multiply-adds."""


@dataclass(frozen=True)
class Member:
    axis: Axis
    """The sliced axis of the op's results."""
    operand_axes: list[Axis | None]


@dataclass
class Upstream:
    """Every user of a member's results reads them only at the positions that the slice keeps."""

    root: NnOp
    axis: Axis
    members: dict[NnOp, Member] = field(default_factory=dict)
    """The ops that serve only the slice, users first."""

    def grow(self, admits: Callable[[NnOp], bool]) -> None:
        read: defaultdict[SSAValue, dict[tuple[Operation, int], Axis]] = defaultdict(dict)
        read[self.root.operands[0]][self.root, 0] = self.axis
        pending = [self.root.operands[0]]
        while pending:
            op = (value := pending.pop()).owner
            if not isinstance(op, NnOp) or op in self.members or op.parent is not self.root.parent:
                continue
            axis = next(iter(read[value].values()))
            uses = ((r, use) for r in op.results for use in r.uses)
            if not all(
                read[r].get((use.operation, use.index)) == axis or self._needs_no_values(r, use)
                for r, use in uses
            ):
                continue
            if isinstance(op, nn.Attention) and any(read[r] for r in op.results[1:]):
                continue
            if admits(op) and (axes := operand_axes(value, axis)) is not None:
                self.members[op] = Member(axis, axes)
                given = (pair for pair in zip(op.inputs, axes, strict=True) if pair[0] is not None)
                for index, (operand, own) in enumerate(given):
                    if operand is not None and own is not None:
                        read[operand][op, index] = own
                        pending.append(operand)
        self._trim()

    def _needs_no_values(self, value: SSAValue, use: Use) -> bool:
        """A shape can be read elsewhere, and an attention's cache comes out whole in any case."""
        user, op = use.operation, value.owner
        if isinstance(op, nn.Attention) and value is not op.result:
            return user.has_trait(IsTerminator) and user.parent is op.parent
        if not isinstance(user, nn.ShapeOf) or user.is_pinned or user.parent is not op.parent:
            return False
        function, sizes = user.parent_op(), facts(user.result).contents
        if not isinstance(function, FuncOp) or not sizes:
            return False
        given = {size for x in function.args for size in facts(x).shape or ()}
        return all(
            isinstance(size, int) or size in given or _is_made_of(size, given) for size in sizes
        )

    def _trim(self) -> None:
        """Ops at the top that do no work would only multiply the slices."""
        kept: set[object] = set()
        for op, member in reversed(self.members.items()):
            if member.axis.is_merged or self.work(op) or any(v.owner in kept for v in op.operands):
                kept.add(op)
        self.members = {op: member for op, member in self.members.items() if op in kept}

    def sliced_operands(self, op: NnOp) -> list[tuple[SSAValue, Axis]]:
        pairs = zip(op.inputs, self.members[op].operand_axes, strict=True)
        return [(value, axis) for value, axis in pairs if value and axis]

    @property
    def leaves(self) -> list[tuple[SSAValue, Axis]]:
        """The values from outside that would each need a slice."""
        operands = (pair for op in self.members for pair in self.sliced_operands(op))
        return list(dict.fromkeys(p for p in operands if p[0].owner not in self.members))

    def work(self, op: NnOp) -> int:
        """Returns the op's cost in multiply-adds. Rearranging elements counts for nothing."""
        written = elements(op.result)
        taken = sum(elements(value) for value, _ in self.sliced_operands(op))
        if op.moves_data:
            return ELEMENT_COST * written if written > taken else 0
        return cost.estimate(op.multiply_adds() or 0) + ELEMENT_COST * max(written, taken)


def _is_made_of(size: dims.Expr, given: set[dims.Dim]) -> bool:
    return all(not atom.function for atom in size.atoms()) and dims.symbols(size) <= given


def elements(value: SSAValue) -> int:
    return cost.estimate(facts(value).size)
