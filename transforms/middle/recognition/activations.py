"""The pass that recognises activations."""

from planish.transforms.middle.recognition import gates, rectifiers, softmax
from planish.transforms.passes import MIDDLE, Pass


class FuseActivations(Pass):
    """Recognises Gelu, PRelu, HardSigmoid, HardSwish, Swish, Mish and Softmax."""

    name = "nn-fuse-activations"
    phase = MIDDLE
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
