"""What a need is, and the table that holds them all."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from planish.dialects.op import NnOp
from planish.transforms.rewrite.legality import UNSUPPORTED, Violation


@dataclass(frozen=True)
class Condition:
    ops: tuple[type[NnOp], ...]
    demand: str
    """The words that follow the op's name in a message."""
    holds: Callable[[Any], bool]
    limit: str
    """The limit that a workaround `lifts`. Most conditions have one of their own name."""
    kind: Violation
    is_cautious: bool = False
    """Whether most ops that break it work all the same. The default target then ignores it."""


CONDITIONS: dict[str, Condition] = {}
"""The conditions by the names that profiles give them."""


def needs(
    name: str,
    demand: str,
    *ops: type[NnOp],
    limit: str | None = None,
    kind: Violation = UNSUPPORTED,
    is_cautious: bool = False,
) -> Callable[[Callable[[Any], bool]], None]:
    def register(holds: Callable[[Any], bool]) -> None:
        CONDITIONS[name] = Condition(ops, demand, holds, limit or name, kind, is_cautious)

    return register
