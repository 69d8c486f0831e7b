"""The nn op that a user may mean by a name from ONNX, PyTorch or another dialect."""

from collections.abc import Iterable

from planish.dialects import nn
from planish.dialects.op import NnOp
from planish.support.errors import nearest

_OTHER_NAMES: dict[type[NnOp], str] = {
    nn.Attention: "sdpa scaleddotproductattention",
    nn.Broadcast: "expand",
    nn.Cast: "convert to",
    nn.Concat: "cat",
    nn.Gemm: "linear addmm fullyconnected",
    nn.MatMul: "dot dotgeneral bmm mm",
    nn.Range: "iota",
    nn.ReduceSum: "sum",
    nn.Reshape: "view",
    nn.Sigmoid: "logistic",
    nn.Swish: "silu",
    nn.Transpose: "permute",
    nn.Unsqueeze: "expanddims",
    nn.Where: "select",
}
"""The names that are neither in ONNX's table of regular ops nor near the op's own."""


def hint_for(name: str, loaded: Iterable[str]) -> str:
    """A "did you mean" for an op that is not registered, or nothing."""
    from planish.formats.onnx.mappings.regular import ROWS

    known = {word: op for op, words in _OTHER_NAMES.items() for word in words.split()}
    known |= {_plain(row.op_type): row.op for row in ROWS}
    known |= {_plain(op.name): op for op in nn.OPS}
    if (op := known.get(_plain(name))) is not None:
        return f"; did you mean '{op.name}'?"
    return nearest(name, loaded)


def _plain(name: str) -> str:
    return name.rpartition(".")[2].lower().replace("_", "")
