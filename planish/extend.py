"""For adding an op, a rule or a pass, and for running passes on an xDSL module.

docs/extending.md shows each of these in use.
"""

from planish.dialects import nn
from planish.dialects.errors import require
from planish.dialects.fields import Float, Int, Operand
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.ops.elementwise import Binary, Unary
from planish.dialects.patterns import Capture, constant, scalar
from planish.dialects.tensor import Tensor
from planish.formats.text.reader import parse_module
from planish.transforms.engine.passes import BACK, FRONT, MIDDLE, Pass
from planish.transforms.engine.rule import BEHAVIOUR, EXACT, ROUNDING, Declined, Outcome, Rule
from planish.transforms.engine.scheduler import Pipeline

__all__ = [
    "BACK",
    "BEHAVIOUR",
    "EXACT",
    "FRONT",
    "MIDDLE",
    "ROUNDING",
    "Binary",
    "Capture",
    "Declined",
    "Float",
    "Int",
    "NnOp",
    "Operand",
    "Outcome",
    "Pass",
    "Pipeline",
    "Rule",
    "Tensor",
    "Unary",
    "constant",
    "facts",
    "nn",
    "parse_module",
    "require",
    "scalar",
]
