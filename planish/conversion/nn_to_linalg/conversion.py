"""`convert-nn-to-linalg`."""

from planish.conversion.lowering.conversion import Conversion
from planish.transforms import pipelines


class ConvertNnToLinalg(Conversion):
    """Lowers every nn op to func, arith, math, tensor, linalg and scf ops on tensors."""

    name = "convert-nn-to-linalg"
    lowers_to = "linalg"
    steps = pipelines.NN_TO_LINALG
