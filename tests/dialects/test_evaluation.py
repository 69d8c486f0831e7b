"""The evaluator of small formulas."""

import numpy as np
import pytest
from xdsl.ir import Block

from planish.dialects import nn
from planish.dialects.dtypes import F32
from planish.dialects.evaluation import evaluate
from planish.dialects.tensor import Tensor, type_of

DATA = np.float32([1, 2])


@pytest.fixture
def x():
    return Block(arg_types=[type_of(Tensor(F32, (2,)))]).args[0]


def test_a_long_chain_with_shared_values_computes_each_op_once(x):
    y = x
    for _ in range(2000):
        y = nn.Maximum(y, y).result
    y = nn.Add(y, nn.constant(np.array(3, np.float32))).result
    assert evaluate(y, {x: DATA}).tolist() == [4, 5]


@pytest.mark.parametrize("limit", [{"depth": 1}, {"through": lambda op: isinstance(op, nn.Add)}])
def test_a_value_past_a_limit_is_unknown(x, limit):
    negated = nn.Negate(x).result
    y = nn.Add(negated, negated).result
    assert evaluate(y, {x: DATA}).tolist() == [-2, -4]
    assert evaluate(y, {x: DATA}, unknown={negated: DATA}.get, **limit).tolist() == [2, 4]
    with pytest.raises(ValueError, match="not known"):
        evaluate(y, {x: DATA}, **limit)
