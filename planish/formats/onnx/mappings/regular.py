"""The ops that map one to one."""

from planish.dialects import nn
from planish.formats.onnx.mappings.base import Row

_SAME_NAME = """
    Abs Acos Acosh Add AffineGrid ArgMax ArgMin Asin Asinh Atan Atanh Attention AveragePool
    BatchNormalization Bernoulli BitShift BitwiseAnd BitwiseNot BitwiseOr BitwiseXor Cast Ceil
    Celu Compress Concat Conv ConvInteger ConvTranspose Cos Cosh CumProd CumSum DepthToSpace
    DequantizeLinear DynamicQuantizeLinear Einsum Elu Equal Erf Exp Expm1 EyeLike Flatten Floor
    Gather GatherElements GatherND GeGLU Gelu GlobalAveragePool GlobalLpPool GlobalMaxPool Greater
    GroupNormalization GRU HardSigmoid HardSwish Identity InstanceNormalization IsInf IsNaN
    LayerNormalization Less Log Log1p LogCumSumExp LpNormalization LpPool LRN LSTM MatMul
    MatMulInteger MaxPool Mean MeanVarianceNormalization Mish Multinomial NonZero OneHot PRelu
    QLinearConv QLinearMatMul QuantizeLinear Range Reciprocal Relu Reshape ReverseSequence
    RMSNormalization RNN RotaryEmbedding Round ScatterElements ScatterND Selu Shrink Sigmoid Sign
    Sin Sinh Size Softplus Softsign SpaceToDepth Sqrt STFT SwiGLU Swish Tan Tanh TensorScatter
    ThresholdedRelu Tile TopK Transpose Trilu Where DFT GridSample NonMaxSuppression RoiAlign
"""

_REDUCTIONS = "L1 L2 LogSum LogSumExp Max Mean Min Prod SumSquare"

ROWS = (
    *(Row(name, getattr(nn, name)) for name in _SAME_NAME.split()),
    *(
        Row(f"Reduce{kind}", getattr(nn, f"Reduce{kind}"), became_inputs={"axes": 18})
        for kind in _REDUCTIONS.split()
    ),
    Row("And", nn.LogicalAnd),
    Row("Clip", nn.Clip, {"min": "low", "max": "high"}, {"min": 11, "max": 11}),
    Row("Div", nn.Divide),
    Row("Dropout", nn.Dropout, became_inputs={"ratio": 12}),
    Row("Gemm", nn.Gemm, {"transA": "trans_a", "transB": "trans_b"}),
    Row("GreaterOrEqual", nn.GreaterEqual),
    Row("LeakyRelu", nn.LeakyRelu, {"alpha": "negative_slope"}, defaults={"alpha": 0.01}),
    Row("LessOrEqual", nn.LessEqual),
    Row("Max", nn.Maximum),
    Row("Min", nn.Minimum),
    Row("Mul", nn.Multiply),
    Row("Neg", nn.Negate),
    Row("Not", nn.LogicalNot),
    Row("Or", nn.LogicalOr),
    Row("Pad", nn.Pad, {"value": "fill"}, {"pads": 11, "value": 11}),
    Row("Pow", nn.Power),
    Row("ReduceSum", nn.ReduceSum, became_inputs={"axes": 13}),
    Row("Shape", nn.ShapeOf),
    Row("Slice", nn.Slice, became_inputs={"starts": 10, "ends": 10, "axes": 10}),
    Row("Squeeze", nn.Squeeze, became_inputs={"axes": 13}),
    Row("Sub", nn.Subtract),
    Row("Unsqueeze", nn.Unsqueeze, became_inputs={"axes": 13}),
    Row("Xor", nn.LogicalXor),
)

ROW_OF = {row.op: row for row in ROWS}

for row in ROWS:
    row.register()
