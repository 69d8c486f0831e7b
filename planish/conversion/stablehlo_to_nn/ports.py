"""The names of a model's inputs, outputs and symbolic sizes, from what JAX notes of them."""

import re
from collections.abc import Iterator

from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.dialects.func import CallOp, FuncOp
from xdsl.ir import Operation, SSAValue
from xdsl.traits import SymbolTable

from planish.conversion.stablehlo_to_nn.attributes import attribute
from planish.dialects import dims, model, names, nn
from planish.dialects.dims import Dim
from planish.dialects.errors import InvalidOp
from planish.dialects.inference import facts, set_facts, walk
from planish.dialects.tensor import type_of
from planish.dialects.xdsl_internals import set_type

_SPECIFICATIONS = re.compile(r"shapes specifications: (.*?)\. Obtained dimension")
_SHAPE = re.compile(r"\.shape = \((.*?)\)(?=,\s*(?:kw)?args|$)")


def is_from_jax(op: Operation) -> bool:
    """Whether JAX wrote it. Then no symbolic size is 0 or is broadcast, and no loop changes one."""
    top = op.get_toplevel_object()
    return isinstance(top, Operation) and "jax.uses_shape_polymorphism" in top.attributes


def describe(function: FuncOp) -> None:
    """Names the ports. It runs before inlining, as JAX leaves names in the function it wraps."""
    if function.is_declaration or len(function.body.blocks) != 1 or not function.get_return_op():
        return
    _fix_platform(function)
    inputs, outputs = model.inputs(function), model.outputs(function)
    shapes, taken = _symbolic_shapes(function), set[str]()
    for index, port in enumerate(inputs):
        own = facts(port.value)
        found = (shape for shape in shapes if _fits(shape, own.shape))
        if own.static_shape is None and (shape := next(found, None)):
            set_facts(port.value, own.with_shape(shape))
            set_type(port.value, type_of(facts(port.value)))
        port.name = _argument_name(port, index)
    for port in outputs:
        if isinstance(path := port.attributes.get("jax.result_info"), StringAttr):
            words = re.findall(r"\w+", path.data.removeprefix("result"))
            is_named = words and not words[0].isdigit()
            port.name = "_".join(words if is_named else ["output", *words])
    for index, port in enumerate((*inputs, *outputs)):
        while port.name in taken:
            port.name += f"_{index}"
        taken.add(port.name)
        port.attributes = {k: v for k, v in port.attributes.items() if not _is_for_xla(k)}
    model.set_interface(function, inputs, outputs)


def _is_for_xla(key: str) -> bool:
    return key.startswith(("jax.", "mhlo.", "sdy.", "tf."))


def drop_module_notes(module: ModuleOp) -> None:
    module.attributes = {k: v for k, v in module.attributes.items() if not _is_for_xla(k)}
    module.properties.pop("sym_name", None)


def _fix_platform(function: FuncOp) -> None:
    """An export for several platforms first takes the number of one. Any gives the same answer."""
    ports, block = model.inputs(function), function.body.block
    if ports and ports[0].attributes.get("jax.global_constant") == StringAttr("_platform_index"):
        first = nn.constant(0, facts(block.args[0]).dtype)
        block.insert_op_before(first.owner, block.first_op)  # type: ignore[arg-type]
        block.args[0].replace_all_uses_with(first)
        block.erase_arg(block.args[0])
        model.set_interface(function, ports[1:], model.outputs(function))


def _argument_name(port: model.Port, index: int) -> str:
    if not re.fullmatch(r"arg\d*", port.name):
        return port.name
    return next(filter(None, map(names.value_name, _passed_on(port.value))), f"input_{index}")


def _passed_on(value: SSAValue) -> Iterator[SSAValue]:
    for use in value.uses:
        if isinstance(call := use.operation, CallOp) and "wrapped_jax" in str(call.callee):
            callee = SymbolTable.lookup_symbol(call, call.callee)
            if isinstance(callee, FuncOp) and not callee.is_declaration:
                yield callee.args[use.index]


def _symbolic_shapes(function: FuncOp) -> Iterator[tuple[Dim, ...]]:
    """Yields the arguments' shapes in order. JAX lists them in the message of each assertion."""
    messages = (attribute(op, "error_message") for op in walk(function))
    found = (_SPECIFICATIONS.search(m.data) for m in messages if isinstance(m, StringAttr))
    listing = next(filter(None, found), None)
    for sizes in _SHAPE.findall(listing[1]) if listing else ():
        yield tuple(map(_size, re.findall(r"(?:[^,()]|\([^()]*\))+", sizes)))


def _size(text: str) -> Dim:
    try:
        is_polynomial = re.fullmatch(r"[\w\s*+-]+", text)
        return dims.as_size(dims.parse(text.strip())) if is_polynomial else dims.named(text.strip())
    except InvalidOp:
        return dims.unknown()


def _fits(shape: tuple[Dim, ...], own: tuple[Dim, ...] | None) -> bool:
    numbers = ([n if isinstance(n, int) else None for n in each] for each in (shape, own or ()))
    return next(numbers) == next(numbers)
