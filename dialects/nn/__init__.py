"""The nn dialect: every op under one name, as in `nn.Add`."""

from xdsl.ir import Dialect

from planish.dialects.attributes import TYPES
from planish.dialects.constant import Constant as Constant
from planish.dialects.constant import MaterializeConstant
from planish.dialects.constant import constant as constant
from planish.dialects.literals import WeightsAttr
from planish.dialects.op import NnOp
from planish.dialects.ops.activation import *
from planish.dialects.ops.arithmetic import *
from planish.dialects.ops.attention import *
from planish.dialects.ops.blocks import *
from planish.dialects.ops.control import *
from planish.dialects.ops.conversion import *
from planish.dialects.ops.convolution import *
from planish.dialects.ops.einsum import *
from planish.dialects.ops.gathering import *
from planish.dialects.ops.layout import *
from planish.dialects.ops.legacy import *
from planish.dialects.ops.logic import *
from planish.dialects.ops.loops import *
from planish.dialects.ops.microsoft import *
from planish.dialects.ops.normalization import *
from planish.dialects.ops.opaque import *
from planish.dialects.ops.padding import *
from planish.dialects.ops.pooling import *
from planish.dialects.ops.products import *
from planish.dialects.ops.quantization import *
from planish.dialects.ops.random import *
from planish.dialects.ops.recurrent import *
from planish.dialects.ops.reduction import *
from planish.dialects.ops.reshaping import *
from planish.dialects.ops.resize import *
from planish.dialects.ops.sampling import *
from planish.dialects.ops.scatter import *
from planish.dialects.ops.selection import *
from planish.dialects.ops.shape import *
from planish.dialects.ops.signal import *
from planish.dialects.ops.unary import *
from planish.dialects.ops.vendor import *
from planish.dialects.ops.window import *

OPS = tuple(NnOp.by_name.values())

NN = Dialect("nn", list(OPS), [*TYPES, WeightsAttr], [MaterializeConstant()])
