"""Each op says how it fares in 16-bit floats."""

from planish.dialects import nn
from planish.dialects.op import NnOp
from planish.dialects.ops.elementwise import Binary, Elementwise, Unary


def test_every_op_answers():
    silent = [op.name for op in nn.OPS if op.half_precision is NnOp.half_precision]
    assert silent == [], "declare `half_precision` on these"


def test_no_broad_base_answers_for_its_ops():
    for base in (Elementwise, Unary, Binary, nn.Activation, nn.Reduction, nn.Pool):
        assert base.half_precision is NnOp.half_precision
