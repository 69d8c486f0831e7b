"""Copies of a model: the whole, or some of its ops as a model of their own."""

from collections.abc import Sequence

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.rewriter import Rewriter

from planish.dialects import inference, model, names, nn
from planish.dialects.inference import facts, walk
from planish.dialects.op import NnOp, building_detached
from planish.dialects.ops.plugin import PluginOp
from planish.dialects.tensor import is_tensor_type, type_of
from planish.formats.onnx.proto.source import set_source, source_of
from planish.support.traversal import reachable


def duplicate(module: ModuleOp) -> ModuleOp:
    """A copy that shares the weights, and keeps what is known of each op and value."""
    copies: dict[SSAValue, SSAValue] = {}
    copy = module.clone(copies)
    for old, new in zip(walk(module), walk(copy), strict=True):
        names.set_origin(new, names.origin(old))
    for value, twin in copies.items():
        inference.set_facts(twin, facts(value))
    set_source(copy, source_of(module))
    return copy


def without_plugin_ops(module: ModuleOp) -> ModuleOp | None:
    """Returns a copy with plugin ops decomposed, for any runtime, or None if there are none."""
    if not any(isinstance(op, PluginOp) for op in walk(module)):
        return None
    pending = list(walk(copy := duplicate(module)))
    for op in pending:
        with building_detached() as made:
            results = op.decomposed() if isinstance(op, PluginOp) else None
        if results is not None:
            pairs = zip(results, op.results, strict=False)
            names.set_value_names(
                {new: names.value_name(old) for new, old in pairs if new.owner in made}
            )
            Rewriter.replace_op(op, made, results[: len(op.results)])
            pending += made
    return copy


def reads(op: Operation) -> list[SSAValue]:
    """The op's operands, and the outer values that its regions use."""
    if not op.regions:
        return list(op.operands)
    used = (value for user in (op, *walk(op)) for value in user.operands)
    return [value for value in used if not op.is_ancestor(value.owner)]


def outside_values(ops: Sequence[Operation]) -> list[SSAValue]:
    """What `ops` read but do not compute."""
    own = {result for op in ops for result in op.results}
    return list(dict.fromkeys(value for op in ops for value in reads(op) if value not in own))


def cone_of(ops: set[Operation], depth: int, keeps_weights: bool) -> set[Operation]:
    """Returns `ops`, the ops up to `depth - 1` steps before them, and the constants of all."""
    cone, edge = set(ops), ops
    for step in range(1, depth + 1):
        sources = {v.owner for op in edge for v in reads(op) if isinstance(v.owner, NnOp)}
        constants = {op for op in sources if isinstance(op, nn.Constant)}
        cone.update(op for op in constants if keeps_weights or op.value.is_small)
        edge = {op for op in sources - cone if op not in constants} if step < depth else set()
        cone |= edge
    return cone


def with_shape_ops(cone: set[Operation]) -> set[Operation]:
    """Adds the ops that compute the shapes that `cone` reads. As inputs, those would be random."""

    def shape_ops(op: Operation) -> list[Operation]:
        shapes = (value for value in reads(op) if facts(value).contents is not None)
        return [value.owner for value in shapes if isinstance(value.owner, NnOp)]

    return set(reachable(cone, shape_ops))


def extract_subgraph(ops: Sequence[Operation], results: Sequence[SSAValue]) -> ModuleOp:
    """A model that takes the `outside_values` of `ops`, runs them in order and gives `results`."""
    outside = outside_values(ops)
    types = (type_of(facts(v)) if is_tensor_type(v.type) else v.type for v in outside)
    block = Block(arg_types=types)
    copies: dict[SSAValue, SSAValue] = dict(zip(outside, block.args, strict=True))
    block.add_ops(op.clone(copies) for op in ops)
    block.add_op(ReturnOp(*(copies[value] for value in results)))
    function = FuncOp("main", (block.arg_types, ()), Region(block))
    model.set_interface(
        function,
        [model.Port(f"input_{index}", value) for index, value in enumerate(block.args)],
        [model.Port(f"output_{index}", copies[value]) for index, value in enumerate(results)],
    )
    module = ModuleOp([function])
    # The extras hold the functions that an opaque op may call.
    calls = any(isinstance(op, nn.Opaque) for op in walk(module))
    source = ops[0].get_toplevel_object()
    for key in (model.OPSETS, model.EXTRAS) if calls else (model.OPSETS,):
        if isinstance(source, ModuleOp) and key in source.attributes:
            module.attributes[key] = source.attributes[key]
    if isinstance(source, ModuleOp):
        set_source(module, source_of(source))
    return module
