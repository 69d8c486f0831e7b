"""A module of nn ops as an ONNX model."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import Rewriter

from planish.dialects import model, names, nn
from planish.dialects.inference import walk
from planish.dialects.literals import arith_weights
from planish.dialects.op import building_detached
from planish.dialects.weights import Weights
from planish.formats.onnx import messages
from planish.formats.onnx.descriptions import Descriptions
from planish.formats.onnx.emission import emit_node, emit_unchecked, why_unwritable
from planish.formats.onnx.functions import follow_opset, module_imports
from planish.formats.onnx.graph_writer import GraphWriter
from planish.formats.onnx.mappings.base import READERS
from planish.formats.onnx.proto.bindings import newest_opset, pb
from planish.formats.onnx.proto.node import Node, NoMapping
from planish.formats.onnx.proto.schemas import default_attributes
from planish.formats.onnx.proto.source import Source, source_of
from planish.formats.onnx.proto.tensors import write_tensor
from planish.formats.onnx.versions import DEFAULT_OPSET, ir_version_for, standard_opset
from planish.support.errors import PlanishError

REJECTED = {
    ("CausalConvWithState", "activation"): "OpenCV 5.1 does not load it",
    ("HardSigmoid", "beta"): "OpenCV 5.1 then takes any product with the result for a HardSwish",
    ("ScatterND", "reduction"): "TensorRT 10.3 does not load it",
}
"""The defaults that stay unwritten, by op type and attribute, and who rejects each."""


@dataclass
class Written:
    """A model whose large initializers are still to be added, so that they can be streamed."""

    proto: pb.ModelProto
    large: dict[str, Weights]
    descriptions: Descriptions = field(default_factory=Descriptions)
    source: Source | None = None

    def without_data(self, name: str) -> pb.TensorProto:
        """A large initializer's message, without its data."""
        write_tensor(tensor := pb.TensorProto(name=name), self.large[name], with_data=False)
        self.descriptions.add_to(tensor)
        return tensor

    def whole(self) -> pb.ModelProto:
        """The model with all its initializers in memory."""
        initializers = self.proto.graph.initializer
        for name, weights in self.large.items():
            initializers.append(self.without_data(name))
            initializers[-1].raw_data = b"".join(weights.chunks())
        self.large = {}
        return self.proto


def write_model(module: ModuleOp, *, value_info: bool = False) -> Written:
    """With `value_info`, inner values also carry the names and formulas of their sizes."""
    function = model.main_function(module)
    _adopt_constants(function)
    opset = standard_opset(module) or _first_opset_for(function)
    proto = pb.ModelProto()
    messages.restore(proto, module.attributes.get(model.EXTRAS))
    for definition in proto.functions:
        follow_opset(definition, opset)
    nodes = emit_nodes(function, opset)
    _add_defaults((node for op, node in nodes.items() if _is_of_known_type(op)), opset)
    writer = GraphWriter(proto.graph, nodes, opset, Descriptions.of(function), value_info)
    writer.write_main(function)
    versions = module_imports(module)
    for domain in writer.used_domains if versions else ("", *writer.used_domains):
        versions.setdefault(domain, 1 if domain else opset)
    for domain, version in versions.items():
        proto.opset_import.add(domain=domain, version=version)
    # Before IR version 4, an initializer would have to be listed as an input.
    has_initializers = writer.large or proto.graph.initializer
    proto.ir_version = max(proto.ir_version or ir_version_for(opset), 4 if has_initializers else 0)
    return Written(proto, writer.large, writer.descriptions, source_of(module))


def _add_defaults(roots: Iterable[Node], opset: int) -> None:
    """Gives each standard node the attributes that it leaves to their defaults.

    A typed op stores no default, but runtimes do not all apply the standard's: OpenCV misreads a
    Split without `axis`, and does not load a Resize without `mode`.
    """
    for node in (node for root in roots for node in root.tree() if not node.domain):
        for name, default in default_attributes(node.op_type, opset).items():
            if (node.op_type, name) not in REJECTED:
                node.attributes.setdefault(name, default)


def _is_of_known_type(op: Operation) -> bool:
    """Other ops pass through with just the attributes that they came with."""
    if not isinstance(op, nn.Opaque):
        return True
    return op.version is not None and (op.domain, op.op_type) in READERS


def _adopt_constants(function: FuncOp) -> None:
    for op in list(walk(function)):
        if (weights := arith_weights(op)) is not None:
            with building_detached():
                constant = nn.Constant(value=weights)
            constant.location = op.location
            Rewriter.replace_op(op, constant)


def _first_opset_for(function: FuncOp) -> int:
    ops = [op for op in walk(function) if not isinstance(op, ReturnOp | nn.Yield)]
    candidates = [*range(DEFAULT_OPSET, newest_opset() + 1), *range(DEFAULT_OPSET - 1, 6, -1)]
    return next(
        (v for v in candidates if not any(why_unwritable(op, v) for op in ops)), DEFAULT_OPSET
    )


def emit_nodes(function: FuncOp, opset: int, *, checked: bool = True) -> dict[Operation, Node]:
    """The ONNX nodes for each op, except constants and ops that are merged into a user's node."""
    nodes: dict[Operation, Node] = {}
    needed: set[SSAValue] = set()
    unsupported: list[tuple[Operation, str]] = []
    for op in reversed(list(walk(function))):
        if isinstance(op, ReturnOp | nn.Yield):
            needed.update(op.operands)
        elif not isinstance(op, nn.Constant) and (
            not needed.isdisjoint(op.results) or not any(r.first_use for r in op.results)
        ):
            try:
                nodes[op] = root = emit_node(op, opset) if checked else emit_unchecked(op, opset)
                needed.update(a for n in root.tree() for a in n.inputs if isinstance(a, SSAValue))
            except NoMapping as reason:
                unsupported.append((op, str(reason)))
                needed.update(op.operands)
    if unsupported:
        lines = [f"{names.describe(op)}: {why}" for op, why in reversed(unsupported)]
        cause = lines[0] if len(lines) == 1 else "\n  ".join([f"{len(lines)} ops:", *lines])
        raise PlanishError(f"cannot write as ONNX: {cause}", names.place(unsupported[-1][0]))
    return nodes
