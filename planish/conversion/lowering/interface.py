"""Takes what only the nn dialect understands out of a module's types and attributes."""

from collections.abc import Iterator, Sequence

from xdsl.dialects import func, tensor
from xdsl.dialects.builtin import (
    ArrayAttr,
    DictionaryAttr,
    FunctionType,
    ModuleOp,
    StringAttr,
    TensorType,
    UnrankedTensorType,
)
from xdsl.ir import Attribute, Operation, SSAValue

from planish.conversion.lowering.tensors import (
    element_type,
    elements_attribute,
    plain_type,
    static,
)
from planish.dialects import dims, model, names
from planish.dialects.dtypes import UNKNOWN
from planish.dialects.inference import facts, set_facts, walk
from planish.dialects.op import NnOp
from planish.dialects.tensor import Tensor, is_tensor_type, tensor_from_type
from planish.dialects.xdsl_internals import set_type

NAME = "planish.name"
DIMS = "planish.dims"
"""One string for each axis: its size, its name or expression, or `?`."""
DEFAULT = "planish.default"
UNSIGNED = "iree.abi.encoding"
"""The type with its sign, where the element type is unsigned. IREE's runtime goes by it."""


def functions(module: ModuleOp) -> Iterator[func.FuncOp]:
    """Yields the functions whose body is one block, which are those that have ports."""
    return (op for op in walk(module) if isinstance(op, func.FuncOp) and len(op.body.blocks) == 1)


def make_plain(module: ModuleOp, *, is_static: bool = False) -> None:
    """Gives each tensor its upstream type. Signs and dimension names live on in the facts.

    With `is_static`, ports take their types from the facts, as those of a model from ONNX do.
    """
    ops = list(walk(module))
    # A model from ONNX promises its outputs no type, so they keep the sharpest.
    is_model = is_static or (
        model.OPSETS in module.attributes
        and module.body.block.first_op is module.body.block.last_op
    )
    declared = {value: value.type for op in ops for value in _defined_by(op)}
    known = {value: facts(value) for value in declared}
    for function in functions(module):
        _describe_ports(function, is_model)
    for value, type in declared.items():
        if isinstance(value.owner, NnOp) or (is_static and is_tensor_type(type)):
            set_type(value, plain_type(known[value].dtype, known[value].dims))
        else:
            set_type(value, _plain(type))
    for op in ops:
        if isinstance(op, func.ReturnOp):
            _cast_operands(op, declared, keep_sharper=is_model)
        elif not isinstance(op, NnOp):
            _cast_operands(op, declared, keep_sharper=False)
    for function in (op for op in ops if isinstance(op, func.FuncOp)):
        _retype(function)
    for op in (module, *ops):
        # The marks of an nn op would pass to the upstream op that replaces it.
        dropped = op.marks if isinstance(op, NnOp) else ()
        op.attributes = {k: v for k, v in _foreign(op.attributes).items() if k not in dropped}


def _defined_by(op: Operation) -> Iterator[SSAValue]:
    yield from op.results
    yield from (arg for region in op.regions for block in region.blocks for arg in block.args)


def _plain(type: Attribute) -> Attribute:
    known = tensor_from_type(type)
    if not is_tensor_type(type) or known.dtype is UNKNOWN:
        return type
    if isinstance(type, UnrankedTensorType):
        return UnrankedTensorType(element_type(known.dtype))
    return plain_type(known.dtype, known.dims)


def _cast_operands(
    user: Operation, declared: dict[SSAValue, Attribute], keep_sharper: bool
) -> None:
    """An op of another dialect keeps the types that it was written with."""
    for position, value in enumerate(user.operands):
        wanted = _plain(declared[value])
        if wanted != value.type and not keep_sharper and user.parent is not None:
            cast = tensor.CastOp.create(operands=[value], result_types=[wanted])
            set_facts(cast.dest, tensor_from_type(declared[value]))
            names.set_source(cast, names.source(user))
            user.parent.insert_op_before(cast, user)
            user.operands[position] = cast.dest


def _retype(function: func.FuncOp) -> None:
    own = function.function_type
    inputs, outputs = list(map(_plain, own.inputs)), list(map(_plain, own.outputs))
    function.function_type = FunctionType.from_lists(inputs, outputs)
    if not function.is_declaration and function.get_return_op() is not None:
        function.update_function_type()


def _foreign(attributes: dict[str, Attribute]) -> dict[str, Attribute]:
    return {name: value for name, value in attributes.items() if not name.startswith("nn.")}


def _describe_ports(function: func.FuncOp, is_model: bool) -> None:
    sides = {"arg_attrs": model.inputs(function), "res_attrs": model.outputs(function)}
    for key, ports in sides.items():
        if ports:
            described = (DictionaryAttr(_description(port, is_model)) for port in ports)
            function.properties[key] = ArrayAttr(described)


def _description(port: model.Port, is_model: bool) -> dict[str, Attribute]:
    known = facts(port.value) if is_model else tensor_from_type(port.value.type)
    described = {NAME: StringAttr(port.name), **_foreign(port.attributes)}
    if known.shape is not None and known.static_shape is None and DIMS not in described:
        described[DIMS] = ArrayAttr(map(StringAttr, _labels(port, known)))
    if known.dtype.kind == "u" and known.shape is not None:
        described[UNSIGNED] = TensorType(known.dtype.mlir, static(known.dims))
    if port.default is not None:
        described[DEFAULT] = elements_attribute(port.default, port.name)
    return described


def _labels(port: model.Port, known: Tensor) -> list[str]:
    """Returns the model's own name for a dynamic size, where it has one."""
    stored = port.attributes.get(model.DIMS)
    given: Sequence[Attribute] = stored.data if isinstance(stored, ArrayAttr) else ()
    own = {axis: n.data for axis, n in enumerate(given) if isinstance(n, StringAttr) and n.data}
    return [
        str(size) if isinstance(size, int) else own.get(axis) or _label(size)
        for axis, size in enumerate(known.dims)
    ]


def _label(size: dims.Expr) -> str:
    return "?" if size.serial else dims.label(size)
