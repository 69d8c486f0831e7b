"""Dead-code elimination."""

from xdsl.ir import Block

from planish.dialects import nn
from planish.dialects.dtypes import F32
from planish.dialects.tensor import Tensor, type_of
from planish.transforms.rewrite.dce import erase_dead


def test_a_dead_op_takes_along_only_the_pure_ops_that_it_alone_used():
    block = Block(arg_types=[type_of(Tensor(F32, (2,)))])
    impure, shared = nn.Exp(block.args[0]), nn.Abs(block.args[0])
    inner, other_user = nn.Add(impure.result, shared.result), nn.Negate(shared.result)
    last = nn.Negate(inner.result)
    block.add_ops([impure, shared, inner, other_user, last])
    erase_dead([last], lambda op: op is not impure)
    assert list(block.ops) == [impure, shared, other_user]
    erase_dead(block.ops)
    assert block.is_empty
