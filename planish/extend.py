"""For adding an op, a rule or a pass, and for running passes on an xDSL module.

docs/extending.md shows each of these in use.
"""

from planish.dialects import nn
from planish.dialects.errors import require
from planish.dialects.fields import Bool, Choice, Float, Int, Ints, ListOf, Operand, OptionalOperand
from planish.dialects.inference import facts
from planish.dialects.interfaces import Interval
from planish.dialects.op import NnOp
from planish.dialects.ops.elementwise import Binary, Unary
from planish.dialects.ops.plugin import PluginOp
from planish.dialects.patterns import Capture, constant, scalar
from planish.dialects.plugins import load_plugin
from planish.dialects.tensor import Tensor
from planish.formats.models import save_module
from planish.formats.text.reader import parse_module
from planish.transforms.rewrite.passes import BACK, FRONT, MIDDLE, Pass
from planish.transforms.rewrite.rule import (
    BEHAVIOUR,
    EXACT,
    ROUNDING,
    Declined,
    Outcome,
    Replace,
    Rule,
)
from planish.transforms.rewrite.scheduler import Pipeline

__all__ = [
    "BACK",
    "BEHAVIOUR",
    "EXACT",
    "FRONT",
    "MIDDLE",
    "ROUNDING",
    "Binary",
    "Bool",
    "Capture",
    "Choice",
    "Declined",
    "Float",
    "Int",
    "Interval",
    "Ints",
    "ListOf",
    "NnOp",
    "Operand",
    "OptionalOperand",
    "Outcome",
    "Pass",
    "Pipeline",
    "PluginOp",
    "Replace",
    "Rule",
    "Tensor",
    "Unary",
    "constant",
    "facts",
    "load_plugin",
    "nn",
    "parse_module",
    "require",
    "save_module",
    "scalar",
]
