"""Quantization annotations and sharding specs, which name values that a rewrite may remove.

The reader keeps, beside each message, what it takes to find those values again. The writer then
gives each name its value's final name, and drops an entry whose value is gone.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, IntegerAttr, StringAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Block, Operation, SSAValue

from planish.dialects import dims, names, nn
from planish.dialects.inference import facts, walk
from planish.dialects.literals import WeightsAttr, weights_of
from planish.dialects.model import EXTRAS
from planish.dialects.weights import Weights
from planish.formats.onnx import messages
from planish.formats.onnx.proto.bindings import pb

if TYPE_CHECKING:
    from planish.formats.onnx.scope import GraphScope

_PARAMETERS = "nn.parameters"
"""In a graph's extras: the scales and zero points by name, since often no node uses them."""
_SHARDED = "nn.sharded"
"""In a node's extras, for each spec: the op type, and the position and the shape of the value."""


def keep_parameters(holder: Operation, graph: pb.GraphProto, scope: GraphScope) -> None:
    """Stores the scales and zero points of `graph` on `holder`, the op that has its extras."""
    entries = (e for a in graph.quantization_annotation for e in a.quant_parameter_tensor_names)
    found = {entry.value: _constant(entry.value, scope) for entry in entries}
    if kept := {name: WeightsAttr.of(data) for name, data in found.items() if data is not None}:
        _update_extras(holder, {_PARAMETERS: DictionaryAttr(kept)})


def _constant(name: str, scope: GraphScope | None) -> Weights | None:
    while scope is not None:
        if name in scope.initializers:
            return scope.initializers[name]
        if (value := scope.values.get(name)) is not None:
            return value.owner.value if isinstance(value.owner, nn.Constant) else None
        scope = scope.outer
    return None


def keep_sharded_positions(
    op: Operation, node: pb.NodeProto, inputs: Sequence[SSAValue | None]
) -> None:
    if not node.device_configurations:
        return
    listed = [*node.input, *node.output]
    values = dict(zip(listed, (*inputs, *op.results), strict=False))
    entries = []
    for spec in _specs(node):
        value = values.get(spec.tensor_name)
        known = [node.op_type, listed.index(spec.tensor_name), *_shape(value)] if value else []
        entries.append(ArrayAttr(messages.scalar_attribute(item, None) for item in known))
    if entries:
        _update_extras(op, {_SHARDED: ArrayAttr(entries)})


def resolve_sharding(node: pb.NodeProto, op: Operation, inputs: Sequence[object]) -> None:
    """A spec follows its value by name or, in a node of the same type, by position.

    It counts axes, so it goes if the shape has changed.
    """
    if not node.device_configurations:
        return
    listed, values = [*node.input, *node.output], [*inputs, *op.results]
    stored = _extras(op).get(_SHARDED)
    entries = iter(stored.data if isinstance(stored, ArrayAttr) else ())
    for configuration in node.device_configurations:
        kept: dict[str, pb.ShardingSpecProto] = {}
        for spec in configuration.sharding_spec:
            op_type, position, *shape = _plain_list(next(entries, None)) or ("", -1)
            if spec.tensor_name and spec.tensor_name in listed:
                position = listed.index(spec.tensor_name)
            elif op_type != node.op_type or position not in range(len(listed)):
                continue
            value = values[position]
            if isinstance(value, SSAValue) and (not shape or _is_same_layout(shape, _shape(value))):
                spec.tensor_name = listed[position]
                _update_sizes(spec, _shape(value))
                kept.setdefault(spec.tensor_name, spec)
        _assign(configuration.sharding_spec, [spec for name, spec in kept.items() if name])


def _is_same_layout(old: Sequence[int | str], new: Sequence[int | str]) -> bool:
    """Whether no axis has moved, though a dynamic size may have been fixed or renamed."""
    pairs = zip(old, new, strict=False)
    return len(old) == len(new) and all(
        a == b or (isinstance(a, str) and (isinstance(b, int) or b not in old)) for a, b in pairs
    )


def _update_sizes(spec: pb.ShardingSpecProto, shape: Sequence[int | str]) -> None:
    for dim in spec.sharded_dim:
        if len(dim.simple_sharding) == 1 and -len(shape) <= dim.axis < len(shape):
            sharding, size = dim.simple_sharding[0], shape[dim.axis]
            if sharding.dim_param and size != "":
                setattr(sharding, "dim_value" if isinstance(size, int) else "dim_param", size)


def resolve_quantization(
    graph: pb.GraphProto,
    holder: Operation,
    written_name: Callable[[str], str | None],
    parameter_name: Callable[[str, Weights], str],
) -> None:
    """Gives the graph's quantization annotations the names under which their values are written.

    `written_name` is None for a value that is gone. `parameter_name` may add an initializer.
    """
    parameters = _parameters(holder)
    kept: dict[str, pb.TensorAnnotation] = {}
    # Two values may have become one, and then the one whose name stayed counts.
    ordered = sorted(
        graph.quantization_annotation, key=lambda a: written_name(a.tensor_name) != a.tensor_name
    )
    for annotation in ordered:
        name, entries = (
            written_name(annotation.tensor_name),
            annotation.quant_parameter_tensor_names,
        )
        is_whole = all(entry.value in parameters or written_name(entry.value) for entry in entries)
        if name and name not in kept and is_whole:
            for entry in entries:
                old = entry.value
                is_stored = old in parameters
                new = parameter_name(old, weights_of(parameters[old])) if is_stored else None
                entry.value = new or written_name(old) or old
            annotation.tensor_name, kept[name] = name, annotation
    _assign(graph.quantization_annotation, list(kept.values()))


def rename_values(function: FuncOp, renamed: Mapping[str, str], dropped: Collection[str]) -> None:
    """Follows new names in the main graph, and forgets the values called `dropped`."""
    # What was said of a removed value must not pass to the one that takes its name.
    renamed = dict.fromkeys(renamed.values(), "") | dict(renamed) | dict.fromkeys(dropped, "")
    for op in (function, *walk(function)):
        if _extras(op).keys() & {"quantization_annotation", "device_configurations"}:
            inner = _subgraph_names(op.parent, function)
            _rename_in(op, {old: new for old, new in renamed.items() if old not in inner})


def _subgraph_names(block: Block | None, function: FuncOp) -> set[str]:
    found: set[str] = set()
    while block is not None and block is not function.body.block and function.is_ancestor(block):
        found.update(named_values(block))
        block = block.parent_block()
    return found


def _rename_in(op: Operation, renamed: Mapping[str, str]) -> None:
    message = pb.GraphProto() if isinstance(op, FuncOp | nn.Yield) else pb.NodeProto()
    messages.restore(message, op.attributes[EXTRAS])
    users: Sequence[pb.TensorAnnotation | pb.ShardingSpecProto]
    if isinstance(message, pb.GraphProto):
        users = annotations = message.quantization_annotation
        constants = _parameters(op)
        for entry in (e for a in annotations for e in a.quant_parameter_tensor_names):
            if entry.value not in constants:  # those are found by their data
                entry.value = renamed.get(entry.value, entry.value)
    else:
        users = _specs(message)
    for user in users:
        user.tensor_name = renamed.get(user.tensor_name, user.tensor_name)
    _update_extras(op, messages.to_attribute(message, None).data)


def named_values(block: Block) -> dict[str, SSAValue]:
    values = (*block.args, *(result for op in block.ops for result in op.results))
    return {name: value for value in values if (name := names.value_name(value))}


def _specs(node: pb.NodeProto) -> list[pb.ShardingSpecProto]:
    return [spec for each in node.device_configurations for spec in each.sharding_spec]


def _shape(value: SSAValue) -> list[int | str]:
    return [
        size if isinstance(size, int) else "" if dims.is_anonymous(size) else dims.label(size)
        for size in facts(value).shape or ()
    ]


def _plain_list(stored: Attribute | None) -> list[Any]:
    items = stored.data if isinstance(stored, ArrayAttr) and len(stored) >= 2 else ()
    return [
        item.value.data if isinstance(item, IntegerAttr) else item.data
        for item in items
        if isinstance(item, IntegerAttr | StringAttr)
    ]


def _parameters(holder: Operation) -> Mapping[str, Attribute]:
    stored = _extras(holder).get(_PARAMETERS)
    return stored.data if isinstance(stored, DictionaryAttr) else {}


def _extras(op: Operation) -> Mapping[str, Attribute]:
    stored = op.attributes.get(EXTRAS)
    return stored.data if isinstance(stored, DictionaryAttr) else {}


def _update_extras(op: Operation, entries: Mapping[str, Attribute]) -> None:
    op.attributes[EXTRAS] = DictionaryAttr({**_extras(op), **entries})


def _assign(field: Any, kept: Sequence[Any]) -> None:
    """Makes a repeated field hold just `kept`, which are among its own messages."""
    copies = [type(message).FromString(message.SerializeToString()) for message in kept]
    del field[:]
    field.extend(copies)
