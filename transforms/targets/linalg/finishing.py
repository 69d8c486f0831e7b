"""What is left to do once every op is lowered."""

from collections import Counter
from collections.abc import Iterator

from xdsl.context import Context
from xdsl.dialect_interfaces.op_asm import OpAsmDialectInterface
from xdsl.dialects import arith, func
from xdsl.dialects.builtin import Builtin, DenseResourceAttr, ModuleOp
from xdsl.ir import Attribute

from planish.dialects import blobs, inference
from planish.transforms.targets.linalg import sizes

_PURE_ON_TENSORS = ("arith", "linalg", "math", "tensor")


def drop_unused(module: ModuleOp) -> None:
    """Such as shape tensors, and constants that moved into the body of a generic."""
    for op in reversed(list(inference.walk(module))):
        for region in op.regions:
            for block in region.blocks:
                sizes.forget(block)
        is_unused = op.results and not any(result.first_use for result in op.results)
        if is_unused and op.dialect_name() in _PURE_ON_TENSORS and op.parent is not None:
            op.parent.erase_op(op)


def give_blobs_unique_keys(module: ModuleOp) -> None:
    attributes = list(_resources(module))
    taken = {a.resource_handle.data for a in attributes if blobs.weights_of(a) is None}
    tries = Counter[str]()
    for attribute in (a for a in attributes if blobs.weights_of(a) is not None):
        key = stem = attribute.resource_handle.data
        while key in taken:
            tries[stem] += 1
            key = f"{stem}_{tries[stem]}"
        taken.add(key)
        blobs.rename(attribute, key)


def hand_blobs_to_xdsl(context: Context, module: ModuleOp) -> None:
    """xDSL's own tools print a blob from its text, in their table."""
    context.get_optional_dialect("builtin")  # they look for the table among the loaded ones
    table = Builtin.get_interface(OpAsmDialectInterface)
    assert table is not None
    for attribute in _resources(module):
        if (weights := blobs.weights_of(attribute)) is not None:
            key = table.declare_resource(attribute.resource_handle.data)
            blobs.rename(attribute, key)
            table.parse_resource(key, "".join(blobs.hexadecimal(weights)))


def _resources(module: ModuleOp) -> Iterator[DenseResourceAttr]:
    """Those of the constants, and of the defaults of inputs."""
    for op in inference.walk(module):
        held: list[Attribute] = [op.value] if isinstance(op, arith.ConstantOp) else []
        if isinstance(op, func.FuncOp):
            held = [attribute for port in op.arg_attrs or () for attribute in port.data.values()]
        yield from (attribute for attribute in held if isinstance(attribute, DenseResourceAttr))
