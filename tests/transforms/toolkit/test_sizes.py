"""A size is computed from whatever value in scope has it."""

import numpy as np
import pytest

from planish.dialects import dims, model
from planish.dialects.errors import InvalidOp
from planish.dialects.op import building_detached
from planish.execution.interpreter import Interpreter
from planish.extend import parse_module
from planish.transforms.toolkit.sizes import shape_value

TEXT = """func.func @main(
    %x: tensor<?xf32, ["n"]>, %other: tensor<?x?xf32, ["m", "4*k"]>
) -> tensor<1xi64> {
  %y = nn.negate %x : tensor<?xf32, ["n"]>
  %s = nn.shape_of %y : tensor<1xi64>
  func.return %s : tensor<1xi64>
}"""


def computed(*sizes):
    function = model.main_function(parse_module(TEXT, "sizes.mlir"))
    end = model.returned(function)
    with building_detached() as made:
        value = shape_value(list(map(dims.parse, sizes)), end.prev_op.x)
    function.body.block.insert_ops_before(made, end)
    end.operands = [value]
    inputs = [np.zeros(7, np.float32), np.zeros((5, 12), np.float32)]
    return Interpreter().run(function, inputs)[0].tolist()


def test_sizes_and_formulas_of_them():
    formulas = ("n", "m", "k", "3", "2*n*m - 1", "n//2", "min(n, m) + max(n, 9)")
    assert computed(*formulas) == [7, 5, 3, 3, 69, 3, 14]


@pytest.mark.parametrize("size", ["elsewhere", "broadcast(n, m)", "(m - n)//m"])
def test_a_size_that_cannot_be_computed_is_named(size):
    with pytest.raises(InvalidOp, match="no value has the size"):
        computed(size)
