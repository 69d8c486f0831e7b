"""`arith.constant`, which front ends and upstream passes write where we would `nn.constant`."""

from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, TensorType
from xdsl.ir import Block, Operation

from planish.dialects.dtypes import BY_MLIR
from planish.dialects.literals import weights_of
from planish.dialects.weights import Weights


def arith_weights(op: Operation | Block) -> Weights | None:
    """The data, if it is one that nn ops can take. It goes by name: `arith` is slow to import."""
    if isinstance(op, Operation) and op.name == "arith.constant":
        value = op.properties.get("value")
        if isinstance(value, DenseIntOrFPElementsAttr) and isinstance(value.type, TensorType):
            return weights_of(value) if value.get_element_type() in BY_MLIR else None
    return None
