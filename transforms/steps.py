"""Finds the steps at which a last-bit change would grow into a whole unit."""

from collections.abc import Iterable

from xdsl.ir import SSAValue

from planish.dialects.op import NnOp


class Steps:
    """Remembers what it has searched, so that a long elementwise chain is searched once."""

    def __init__(self, tolerated: tuple[type[NnOp], ...] = ()) -> None:
        self._tolerated = tolerated
        self._reached: dict[SSAValue, NnOp | None] = {}

    def reached_from(self, start: SSAValue) -> NnOp | None:
        """A step, such as `floor`, that `start` reaches through elementwise ops alone."""
        reached, pending = self._reached, [start]
        while pending:
            if (value := pending[-1]) in reached:
                pending.pop()
                continue
            users = [use.operation for use in value.uses if isinstance(use.operation, NnOp)]
            onward = [user.result for user in users if user.elementwise]
            step = next(
                (u for u in users if u.is_step and not isinstance(u, self._tolerated)), None
            )
            if step is None and (unsearched := [v for v in onward if v not in reached]):
                pending += unsearched
            else:
                reached[value] = step or next(filter(None, map(reached.get, onward)), None)
        return reached[start]

    def rewired(self, old: Iterable[SSAValue], feeding: Iterable[SSAValue]) -> None:
        """The users of `old` now depend on `feeding`, which may open a new way to a step."""
        if any(value in self._reached for value in feeding) and any(map(self.reached_from, old)):
            self._reached.clear()
