"""An index on which ONNX fails gives no plausible number in lowered code."""

import numpy as np
import pytest

from planish.conversion.nn_to_linalg.conversion import ConvertNnToLinalg
from planish.dialects import model
from planish.formats import models
from planish.formats.text.printer import print_module
from planish.transforms.rewrite.run import Run
from tests.helpers.fitting import parse
from tests.helpers.programs import need
from tests.oracles import mlir_runner

NAN = np.nan


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("y = Gather(x, i)", [NAN, 2, 3, NAN]),
        ("y = GatherElements(x, i)", [NAN, 2, 3, NAN]),
        ("j = Unsqueeze(i, last) y = GatherND(x, j)", [NAN, 2, 3, NAN]),
        ("u = Neg(x) y = ScatterElements(x, i, u)", [NAN, -2, -3, NAN]),
        ("u = Neg(x) j = Unsqueeze(i, last) y = ScatterND(x, j, u)", [NAN, -2, -3, NAN]),
    ],
)
def test_an_index_out_of_range_gives_nan(body, expected):
    need("mlir-runner-22", "mlir-runner")
    graph = f"(float[n] x, int64[n] i) => (float[n] y) {{ {body} }}"
    module = models.load(parse(graph, last=np.int64([-1])))
    ConvertNnToLinalg().run_alone(module, Run())
    call = model.main_function(module), [np.float32([1, 2, 3, 4]), np.int64([-5, 1, -2, 4])]
    [[bits]] = mlir_runner.run(print_module(module), [call])
    np.testing.assert_array_equal(bits.view(np.float32), expected)
