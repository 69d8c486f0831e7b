"""The schemes that a layer can take, and the ops that a target needs for each."""

from enum import Enum

import numpy as np

from planish.dialects import nn
from planish.dialects.dtypes import BY_NAME, F32, I8, U8, DType
from planish.dialects.op import NnOp, building_detached
from planish.quantization.kernels import activation_type
from planish.transforms.rewrite.target import Target

BLOCK = 32
_INT4, _INT16 = BY_NAME["int4"], BY_NAME["int16"]


class Scheme(Enum):
    PER_TOKEN = "8 bits, a scale for each token"
    STATIC = "8 bits, static"
    STATIC_4 = "4 bits, static"
    BLOCKS = "8 bits in blocks"
    BLOCKS_4 = "4 bits in blocks"
    WEIGHTS_ONLY = "8 bits, weights only"
    TABLE_4 = "4 bits, weights only"
    WIDE = "16 bits, weights only"
    FLOAT = "float"

    @property
    def bits(self) -> int:
        narrow = (Scheme.STATIC_4, Scheme.BLOCKS_4, Scheme.TABLE_4)
        return 4 if self in narrow else {Scheme.WIDE: 16, Scheme.FLOAT: 32}.get(self, 8)

    @property
    def dtype(self) -> DType:
        return {4: _INT4, 16: _INT16}.get(self.bits, I8)

    @property
    def is_static(self) -> bool:
        return self in (Scheme.STATIC, Scheme.STATIC_4)

    @property
    def rounds_activations(self) -> bool:
        return self.is_static or self is Scheme.PER_TOKEN

    @property
    def is_restored(self) -> bool:
        """Whether a runtime turns the weights back into floats as it loads."""
        return self in (Scheme.WEIGHTS_ONLY, Scheme.WIDE)

    @property
    def is_in_blocks(self) -> bool:
        return self in (Scheme.BLOCKS, Scheme.BLOCKS_4, Scheme.TABLE_4)

    @property
    def opset(self) -> int:
        """The first opset that has the scheme's ops."""
        if self in (Scheme.BLOCKS, Scheme.BLOCKS_4, Scheme.STATIC_4):
            return 21
        return {Scheme.PER_TOKEN: 11, Scheme.STATIC: 13}.get(self, 7)

    def why_lacking(self, target: Target) -> str | None:
        with building_detached():
            ops = self._typical_ops(activation_type(target))
        return next((illegal.message for op in ops if (illegal := target.check(op))), None)

    def _typical_ops(self, activations: DType) -> list[NnOp]:
        """The ops that the scheme cannot do without. A target may lack its others."""
        floats, scales = (nn.constant(np.ones(shape), F32) for shape in ((BLOCK, 2), 2))
        levels = nn.constant(np.ones((BLOCK, 2)), self.dtype)
        if self is Scheme.PER_TOKEN:
            zero_point = nn.constant(128, U8)
            quantize = nn.QuantizeLinear(nn.Transpose(floats), 1.0, zero_point)
            return [quantize, nn.MatMulInteger(quantize, levels, zero_point)]
        if self.is_static:
            weights = nn.DequantizeLinear(levels, scales)
            return [weights, nn.QuantizeLinear(floats, 1.0, nn.constant(0, activations))]
        if self in (Scheme.BLOCKS, Scheme.BLOCKS_4):
            scales = nn.constant(np.ones((1, 2)), F32)
            return [nn.DequantizeLinear(levels, scales, axis=0, block_size=BLOCK)]
        if self is Scheme.TABLE_4:
            return [nn.Cast(nn.constant([0], U8), to=F32), nn.Floor(floats)]
        return [nn.Cast(levels, to=F32)]
