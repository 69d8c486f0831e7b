"""The axis analysis reads what each op declares. test_axis_flow.py tries the claims."""

import pytest
from xdsl.dialects.builtin import TensorType, f32
from xdsl.ir import Block

from planish.analysis.axes import Axis, operand_axes, reshape_groups, sample_axes
from planish.analysis.origins import source_of
from planish.dialects import dims, nn
from planish.dialects.fields import Operand
from planish.dialects.op import NnOp

# Give a new op an `axis_map` or a `sample_map`, or list it here.
CLAIM_NOTHING = """
Compress Constant DynamicQuantizeLinear DynamicQuantizeMatMul EyeLike If LogCumSumExp Loop
NonMaxSuppression NonZero RandomNormal RandomUniform Range RoiAlign Scan ScatterND ShapeOf Size
Yield
"""


def claims(op):
    declares = (op.axis_map, op.sample_map) != (NnOp.axis_map, NnOp.sample_map)
    return declares or op.elementwise or issubclass(op, nn.Reshaping)


def argument(*shape):
    return Block(arg_types=[TensorType(f32, shape)]).args[0]


def test_the_ops_that_claim_nothing_are_listed():
    assert {op.__name__ for op in nn.OPS if not claims(op)} == set(CLAIM_NOTHING.split())


def test_an_op_from_elsewhere_is_followed_where_it_says_so():
    class Silent(NnOp):
        name = "example.silent"
        x = Operand()

        def infer(self, x):
            return x

    class OnRows(Silent):
        name = "example.on_rows"

        def axis_map(self, axis, rank):
            return [axis] if axis < rank - 1 else None

    silent, on_rows = (op(argument(2, 3)).result for op in (Silent, OnRows))
    assert operand_axes(silent, Axis(0)) is None and sample_axes(silent, 0) is None
    assert operand_axes(on_rows, Axis(0)) == [Axis(0)] and sample_axes(on_rows, 0) == [0]
    assert operand_axes(on_rows, Axis(1)) is None


def test_a_normalization_over_all_axes_mixes_the_samples():
    x = argument(2, 3)
    assert sample_axes(nn.MeanVarianceNormalization(x, axes=(1,)).result, 0) == [0]
    assert sample_axes(nn.MeanVarianceNormalization(x, axes=()).result, 0) is None


@pytest.mark.parametrize(
    ("old", "new", "groups"),
    [
        (("n", 6, 4), ("n", 2, 3, 4), [([0], [0]), ([1], [1, 2]), ([2], [3])]),
        ((2, 3, 5), (3, 2, 5), [([0, 1], [0, 1]), ([2], [2])]),
        ((2, 1, 3), (2, 3), [([0], [0]), ([1, 2], [1])]),
        (("n", 4), ("m", 2, 2), [([0, 1], [0, 1, 2])]),
    ],
)
def test_the_groups_of_a_reshape(old, new, groups):
    shapes = (tuple(dims.named(n) if isinstance(n, str) else n for n in s) for s in (old, new))
    assert [(list(a), list(b)) for a, b in reshape_groups(*shapes)] == groups


def test_the_source_of_a_value():
    x = argument(2, 3)
    joined = nn.Concat(x, x, axis=0).result
    turned = nn.Transpose(joined).result
    flat = nn.Reshape(turned, [12]).result
    assert source_of(flat) is joined
    assert source_of(flat, through=nn.Reshaping) is turned
    assert source_of(flat, through=lambda op: op.moves_data) is x
