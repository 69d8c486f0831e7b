"""The passes that recognise activations."""

from planish.transforms.rewrite.passes import Pass
from planish.transforms.rules.fusion.activations import gates, rectifiers, softmax


class FuseActivations(Pass):
    """Recognises Gelu, PRelu, HardSigmoid, HardSwish, Swish, Mish and Softmax."""

    name = "nn-fuse-activations"
    rules = (
        rectifiers.FuseSelectedSlope,
        rectifiers.FuseSelectedZero,
        rectifiers.FuseSelectedPositive,
        rectifiers.FuseLargerSlope,
        rectifiers.FuseSummedSlope,
        gates.FuseGelu,
        gates.FuseHardSigmoid,
        gates.FuseHardSwish,
        gates.FuseSwish,
        gates.FuseSoftplus,
        gates.DropSoftplusThreshold,
        gates.FuseMish,
        softmax.FuseSoftmax,
        softmax.FuseLogSumExp,
        softmax.FuseLogSoftmax,
        softmax.DropSoftmaxShift,
    )


class FuseLeakyRelu(Pass):
    """Turns `maximum(x, a * x)` into `leaky_relu`."""

    name = "nn-fuse-leaky-relu"
    rules = (rectifiers.FuseLeakyReluExactly, rectifiers.FuseLeakyReluUpToZero)
