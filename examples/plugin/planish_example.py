"""Fuses a convolution and its Relu into one op of an imaginary accelerator.

planish optimize resnet50.onnx fused.onnx --load-plugin planish_example.py --check
"""

from xdsl.ir import Dialect
from xdsl.universe import Universe

from planish.extend import (
    BACK,
    EXACT,
    Declined,
    Int,
    Ints,
    Operand,
    OptionalOperand,
    Pass,
    PluginOp,
    Rule,
    facts,
    nn,
)


class ConvRelu(PluginOp):
    """`relu(conv(x, weight) + bias)`."""

    name = "example.conv_relu"
    onnx_name = "com.example.ConvRelu"
    x = Operand()
    weight = Operand()
    bias = OptionalOperand()
    strides = Ints((1, 1))
    dilations = Ints((1, 1))
    pads = Ints((0, 0, 0, 0))
    group = Int(1)

    def decompose(self):
        window = {"strides": self.strides, "dilations": self.dilations, "pads": self.pads}
        return nn.Relu(nn.Conv(self.x, self.weight, self.bias, group=self.group, **window))


class FuseConvRelu(Rule):
    """relu(conv(x, weight, bias)) -> conv_relu(x, weight, bias)"""

    numerics = EXACT
    pattern = nn.Relu.of(nn.Conv.of(...).as_op("conv").alone())

    def rewrite(self, conv):
        if facts(conv.x).rank != 4 or conv.auto_pad != "NOTSET":
            return Declined("the accelerator takes images, with explicit padding")
        window = {"strides": conv.strides, "dilations": conv.dilations, "pads": conv.pads}
        return ConvRelu(conv.x, conv.weight, conv.bias, group=conv.group, **window)


class Fuse(Pass):
    """Fuses each convolution with its Relu."""

    name = "example-fuse"
    phase = BACK  # once the normalisations are folded into the convolutions
    before = ("nn-fit-target",)
    rules = (FuseConvRelu,)


# Only an installed package needs this, for its entry point.
UNIVERSE = Universe(
    all_dialects={"example": lambda: Dialect("example", [ConvRelu])},
    all_passes={Fuse.name: lambda: Fuse},
)
