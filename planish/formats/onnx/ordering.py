"""Walks a graph's nodes, in an order in which each value is defined before it is used."""

from collections.abc import Iterable, Iterator, Sequence

from planish.formats.onnx.proto.bindings import pb
from planish.support.errors import PlanishError

DEEPEST_SUBGRAPH = 30
"""Protobuf reads little more: each level takes three of its 100 levels of messages."""


def describe(node: pb.NodeProto) -> str:
    name = node.name or next(iter(node.output), "")
    return f"{node.op_type} '{name}'"


def subgraphs(attribute: pb.AttributeProto) -> Sequence[pb.GraphProto]:
    return (attribute.g,) if attribute.HasField("g") else attribute.graphs


def all_nodes(nodes: Iterable[pb.NodeProto]) -> Iterator[pb.NodeProto]:
    """Yields the nodes, and those of their subgraphs."""
    for node in nodes:
        yield node
        for attribute in node.attribute:
            for graph in subgraphs(attribute):
                yield from all_nodes(graph.node)


def _names_read(node: pb.NodeProto) -> Iterator[str]:
    yield from node.input
    for attribute in node.attribute:
        for graph in subgraphs(attribute):
            local = {v.name for v in graph.input} | {t.name for t in graph.initializer}
            local.update(tensor.values.name for tensor in graph.sparse_initializer)
            local.update(name for inner in graph.node for name in inner.output)
            read = [name for inner in graph.node for name in _names_read(inner)]
            yield from (n for n in (*read, *(v.name for v in graph.output)) if n not in local)


def is_read(name: str, graph: pb.GraphProto) -> bool:
    is_output = any(info.name == name for info in graph.output)
    return is_output or any(name in _names_read(node) for node in graph.node)


def in_order(nodes: Sequence[pb.NodeProto]) -> Iterator[pb.NodeProto]:
    """Yields the nodes in topological order, keeping the given order wherever that works."""
    producers = {name: index for index, node in enumerate(nodes) for name in node.output if name}
    entered: set[int] = set()
    done: set[int] = set()
    pending = list(reversed(range(len(nodes))))
    while pending:
        index = pending[-1]
        if index in done:
            pending.pop()
            continue
        needed = (producers.get(name) for name in _names_read(nodes[index]))
        if not (missing := [i for i in needed if i is not None and i not in done]):
            done.add(index)
            yield nodes[index]
        elif index in entered:
            raise PlanishError(f"the graph has a cycle through {describe(nodes[index])}")
        else:
            entered.add(index)
            pending += reversed(missing)
