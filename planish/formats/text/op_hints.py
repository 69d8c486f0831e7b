"""The nn op that a user may mean by a name from ONNX, PyTorch or another dialect."""

from collections.abc import Iterable

from planish.dialects import nn
from planish.dialects.op import NnOp
from planish.support.errors import nearest

_OTHER_NAMES: dict[type[NnOp], str] = {
    nn.Add: "addf addi",
    nn.Subtract: "subf subi",
    nn.Multiply: "mulf muli",
    nn.Divide: "divf divsi truediv",
    nn.Negate: "negf",
    nn.Maximum: "max maximumf",
    nn.Minimum: "min minimumf",
    nn.Power: "powf",
    nn.Exp: "exponential",
    nn.Sigmoid: "logistic",
    nn.Swish: "silu",
    nn.Clip: "clamp",
    nn.Where: "select",
    nn.Cast: "convert to",
    nn.Constant: "const",
    nn.MatMul: "dot dotgeneral bmm mm batchmatmul",
    nn.Gemm: "linear addmm fullyconnected",
    nn.Conv: "conv1d conv2d conv3d convolution",
    nn.MaxPool: "maxpool2d",
    nn.AveragePool: "avgpool avgpool2d",
    nn.LayerNormalization: "layernorm",
    nn.BatchNormalization: "batchnorm",
    nn.GroupNormalization: "groupnorm",
    nn.RMSNormalization: "rmsnorm",
    nn.Concat: "cat concatenate",
    nn.Broadcast: "expand broadcastto broadcastindim",
    nn.Transpose: "permute",
    nn.Reshape: "view",
    nn.Unsqueeze: "expanddims",
    nn.Range: "arange iota",
    nn.ReduceSum: "sum",
    nn.ReduceMean: "mean",
    nn.Attention: "sdpa scaleddotproductattention",
}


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
