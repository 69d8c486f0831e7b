"""ONNX Runtime's own ops, as its CPU provider computes them."""

from planish.dialects.ops.microsoft.activation import *
from planish.dialects.ops.microsoft.attention import *
from planish.dialects.ops.microsoft.grouped_attention import *
from planish.dialects.ops.microsoft.normalization import *
from planish.dialects.ops.microsoft.products import *
from planish.dialects.ops.microsoft.quantization import *
from planish.dialects.ops.microsoft.rotary import *
