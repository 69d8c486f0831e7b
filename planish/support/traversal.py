"""Breadth-first search of any graph."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import TypeVar

Node = TypeVar("Node", bound=Hashable)


def reachable(starts: Iterable[Node], onward: Callable[[Node], Iterable[Node]]) -> Iterator[Node]:
    """Yields `starts` and all that they lead to, once each and nearest first."""
    found = list(dict.fromkeys(starts))
    seen = set(found)
    for node in found:
        yield node
        for following in onward(node):
            if following not in seen:
                seen.add(following)
                found.append(following)
