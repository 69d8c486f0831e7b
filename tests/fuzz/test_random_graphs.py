import pytest

from planish.dialects import nn
from planish.dialects.dtypes import BOOL, F32, I64
from planish.formats.onnx.proto.bindings import newest_opset
from tests.fuzz.compare import compare
from tests.fuzz.graph import SYMBOLS, Graph
from tests.fuzz.recipes import RECIPES

pytestmark = pytest.mark.slow

BATCH = 50


@pytest.mark.parametrize("first", range(0, 300, BATCH))
def test_results_agree_before_and_after(first):
    compared = sum(compare(seed) > 0 for seed in range(first, first + BATCH))
    assert compared > BATCH / 2


def test_the_recipes_make_every_typed_op():
    made = {
        op for op in nn.OPS if issubclass(op, nn.VendorOp)
    }  # which have seeded cases of their own
    for seed in range(300):
        graph = Graph(seed)
        graph.opset = newest_opset()
        for dtype in (I64, BOOL, F32):
            for rank in graph.random.permutation([2, 3, 4]):
                graph.argument((SYMBOLS[0], 2, 4, 1)[:rank], dtype)
        arguments = list(graph.values)
        for recipe in dict.fromkeys(RECIPES):
            graph.grow(recipe)
            graph.values = list(arguments)
        made.update(type(op) for op in graph.block.walk())
        if len(made) == len(nn.OPS) - 1:
            break
    assert set(nn.OPS) - made == {nn.Opaque}


@pytest.mark.parametrize("seed", [207238, 210040, 213230, 219060, 226658])
def test_a_respelling_for_other_runtimes_leaves_nothing_for_a_second_run(seed):
    assert compare(seed)
