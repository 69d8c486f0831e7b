"""The base of the rules that spell an op with other ops."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from xdsl.ir import Operation, SSAValue

from planish.dialects import inference, names, nn
from planish.dialects.dtypes import Array
from planish.dialects.errors import InvalidOp
from planish.dialects.inference import facts
from planish.dialects.op import NnOp, draft, drafting
from planish.dialects.ops.elementwise import Elementwise
from planish.dialects.tensor import UnknownRank
from planish.transforms.engine.rule import Declined, Outcome, Replace, Rule, replacing_results
from planish.transforms.toolkit.constants import array, derived, is_constant

if TYPE_CHECKING:
    from planish.transforms.decompositions.search import Route, Routes

_ALWAYS_FOLDED_BYTES = 1 << 16
_LARGEST_GROWTH_BYTES = 1 << 26


class Decomposition(Rule):
    """Give `roots` and `decompose`. The package finds each subclass in its modules.

    The new ops need not suit the target: the search follows them further. Those on constants are
    folded at once, so they cost nothing and the target need not have them.
    """

    respects_target = False
    penalty: ClassVar[float] = 0
    """Counted as so many more ops, for a way that is slower or less accurate than it looks."""
    routes: Routes | None = None
    """With these, the rule fires only where it starts the best route."""

    def decompose(self, op: Any) -> Outcome:
        raise NotImplementedError

    def match(self, op: NnOp) -> Outcome:
        if self.routes is not None:
            if isinstance(op, nn.Constant) or (route := self.routes.of(op)).best is not self:
                return None
            if objection := self.objection_to(op, route):
                return Declined(objection)
        return self._folded(op)

    def objection_to(self, op: NnOp, route: Route) -> str | None:
        """Judges the whole route, so that no op is left half decomposed."""
        if not route.cost or not route.cost[0] or self.run.target.computes_ops:
            return None
        if self.options.exact:
            return "every way through other ops may round differently, which --exact forbids"
        if step := next(filter(None, map(self._steps.reached_from, op.results)), None):
            return f"other ops may round differently, and the result reaches {names.describe(step)}"
        return None

    @contextmanager
    def trial(self, op: NnOp) -> Iterator[Sequence[NnOp] | Declined | None]:
        """The ops that the rule would make, which last as long as the block."""
        if self._is_held_back:
            yield Declined(f"it only approximates; allow that with --enable {self.name}")
            return
        with drafting() as made:
            try:
                outcome = self._folded(op)
            except UnknownRank:
                outcome = Declined("a rank is not known")
            except InvalidOp as error:
                outcome = Declined(f"the new ops would not be valid: {error}")
        try:
            if isinstance(outcome, Replace):
                yield _needed(made, outcome)
            else:
                yield outcome
        finally:
            for new in made:
                new.drop_all_references()

    def _folded(self, op: NnOp) -> Replace | Declined | None:
        made: list[Operation] = []
        try:
            with drafting() as made:
                outcome = self.decompose(op)
            if outcome is None or isinstance(outcome, Declined):
                return outcome
            replace = outcome if isinstance(outcome, Replace) else _replacing(op, outcome)
            values = {old: SSAValue.get(new) for old, new in replace.values.items()}
            while made:
                constants = self._fold(made[0])
                for result, constant in zip(made[0].results, constants, strict=False):
                    result.replace_all_uses_with(constant)
                    values = {old: constant if v is result else v for old, v in values.items()}
                draft(made.pop(0))
            return Replace(values, warning=replace.warning)
        finally:
            for rest in made:  # the caller drops them
                draft(rest)

    def _fold(self, op: Operation) -> list[SSAValue]:
        if not isinstance(op, NnOp) or not op.operands or isinstance(op, nn.Opaque):
            return []
        inference.infer(op)  # an operand may have become a constant
        return folded(op, is_needed=self.run.target.misfit(op) is not None)


def folded(op: NnOp, *, is_needed: bool) -> list[SSAValue]:
    """The results as constants, if they are. Large ones only where the op cannot stay."""
    tensors = [facts(result) for result in op.results]
    shapes = [t.static_shape for t in tensors if t.static_shape is not None]
    if len(shapes) < len(tensors) or op.is_random or op.is_pinned or op.regions:
        return []
    if all(t.ints is not None for t in tensors):
        pairs = zip(tensors, shapes, strict=True)
        return [nn.constant(np.array(t.ints, t.dtype.numpy).reshape(s)) for t, s in pairs]
    if not all(map(is_constant, op.operands)):
        return []
    size = sum(int(np.prod(s)) * t.dtype.bits // 8 for t, s in zip(tensors, shapes, strict=True))
    held = sum(w.nbytes for value in op.operands if (w := facts(value).weights))
    if size > (8 * held + _LARGEST_GROWTH_BYTES if is_needed else _ALWAYS_FOLDED_BYTES):
        return []
    present = [value is not None for value in op.inputs]

    def results(*data: Array) -> list[Array]:
        given = iter(data)
        return op.evaluate(*(next(given) if is_there else None for is_there in present))

    try:
        if size <= _ALWAYS_FOLDED_BYTES or not isinstance(op, Elementwise | nn.Transpose):
            return [nn.constant(np.array(data)) for data in results(*map(array, op.operands))]
    except (ValueError, IndexError):
        return []
    dtype = tensors[0].dtype
    return [derived(lambda *data: results(*data)[0], *op.operands, shape=shapes[0], dtype=dtype)]


def _replacing(op: NnOp, outcome: SSAValue | Operation | Sequence[SSAValue | Operation]) -> Replace:
    pairs = replacing_results(op, outcome).values.items()
    return Replace({old: value for old, value in pairs if old.first_use or old is op.result})


def _needed(made: list[Operation], replace: Replace) -> list[NnOp]:
    wanted: set[SSAValue] = {SSAValue.get(new) for new in replace.values.values()}
    needed = []
    for op in reversed(made):
        if isinstance(op, NnOp) and not wanted.isdisjoint(op.results):
            wanted.update(op.operands)
            needed.append(op)
    return needed[::-1]
