"""The best subset of a graph's nodes, by a minimum cut."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from typing import TypeVar

Node = TypeVar("Node", bound=Hashable)


def best_subset(
    gains: Mapping[Node, float], edges: Iterable[tuple[Node, Node, float]]
) -> set[Node]:
    """The smallest set with the most gain, less the cost of each edge that leaves it."""
    excess = defaultdict(float, gains)
    room = defaultdict[Node, dict[Node, float]](lambda: defaultdict(float))
    for start, end, cost in edges:
        room[start][end] += cost
    chosen = set[Node]()
    for source in gains:
        while excess[source] > 0 and source not in chosen:
            # A gain flows to the nearest loss. One that reaches none has paid for all on its way.
            found, before = [source], {source: source}
            for node in found:
                if excess[node] < 0:
                    break
                for following, free in room[node].items():
                    if free > 0 and following not in before and following not in chosen:
                        before[following] = node
                        found.append(following)
            else:
                chosen.update(found)
                continue
            path, sink = [], node
            while node != source:
                path.append((before[node], node))
                node = before[node]
            flow = min(excess[source], -excess[sink], *(room[a][b] for a, b in path))
            excess[source], excess[sink] = excess[source] - flow, excess[sink] + flow
            for a, b in path:
                room[a][b], room[b][a] = room[a][b] - flow, room[b][a] + flow
    return chosen
