"""Whether messages use the IR's terms, or those of the ONNX model that the user gave.

`names.describe`, and the text of a `Tensor` or a `DType`, follow this. So a message needs no
spelling of its own for ONNX, as long as it does not print `op.name` or `value.type` itself.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from xdsl.ir import Operation

_onnx_op_type: ContextVar[Callable[[Operation], str] | None] = ContextVar("terms", default=None)


@contextmanager
def using(onnx_op_type: Callable[[Operation], str] | None) -> Iterator[None]:
    """ONNX's terms in the block, given its name for an op; or with None, the IR's."""
    token = _onnx_op_type.set(onnx_op_type)
    try:
        yield
    finally:
        _onnx_op_type.reset(token)


def are_onnx() -> bool:
    return _onnx_op_type.get() is not None


def op_type(op: Operation) -> str:
    """Returns the op's kind for a message, as in `Mul` or `nn.multiply`."""
    own = getattr(op, "op_type", None)  # of an op that is passed through
    return own or (spell(op) if (spell := _onnx_op_type.get()) else op.name)
