"""What inference shows of loops, and their NumPy semantics against ONNX Runtime."""

import numpy as np
import pytest

from planish import PlanishError
from planish.dialects import nn
from planish.dialects.inference import facts, walk
from planish.dialects.model import main_function, outputs
from planish.execution.interpreter import Interpreter
from planish.formats import models
from planish.formats.text.reader import parse_module
from tests.formats.onnx.models import parse, rewritten, run


def loop(body, trips="three"):
    return parse(f"""g (float[N,4] x, int64 n) => (y, z, stack)
      <int64 three = {{3}}, int64[1] axes = {{0}}, float limit = {{20}}> {{
      y, z, stack = Loop({trips}, "", x, x) <body = b (int64 i, bool c, float[] v, float[] w)
          => (bool on, float[] v2, float[] w2, float[] item) {{
        on = Identity(c)  w2 = Neg(v)  item = Abs(x)  {body} }}> }}""")


N4 = 'tensor<?x4xf32, ["N"]>'


@pytest.mark.parametrize(
    ("body", "trips", "expected"),
    [
        ("v2 = Add(v, x)", "three", [N4, N4, 'tensor<3x?x4xf32, ["N"]>']),
        ("v2 = Add(v, w)", "n", [N4, N4, "tensor<?x?x4xf32>"]),
        ("v2 = Concat<axis = 0>(v, x)", "three", ["tensor<?x4xf32>"] * 2),
        ("v2 = Transpose(v)", "three", ["tensor<?x?xf32>"] * 2),
        ("v2 = Unsqueeze(v, axes)", "three", ["tensor<*xf32>"] * 2),
    ],
)
def test_a_carried_size_is_kept_only_where_no_trip_changes_it(body, trips, expected):
    model = loop(body, trips)
    module = models.load(model)
    (op,) = (op for op in walk(module) if isinstance(op, nn.Loop))
    assert [str(facts(result)) for result in op.results][: len(expected)] == expected
    for n in (0, 2):
        feeds = {"x": np.arange(8, dtype=np.float32).reshape(2, 4), "n": np.array(n)}
        written = run(rewritten(model), **feeds)
        interpreted = Interpreter().run(main_function(module), list(feeds.values()))
        for own, real in zip(interpreted, written, strict=True):
            np.testing.assert_array_equal(own, real, strict=True)
        for own, real in zip(interpreted[:2], run(model, **feeds), strict=False):
            np.testing.assert_array_equal(own, real, strict=True)


def test_scan_follows_its_axes_and_directions():
    model = parse("""g (float[3] s, float[3,T] x) => (float[3] total, float[3,T] sums) {
      total, sums = Scan(s, x) <num_scan_inputs = 1, scan_input_axes = [-1], scan_output_axes = [1],
        scan_input_directions = [1], scan_output_directions = [1],
        body = b (float[3] v, float[3] item) => (float[3] v2, float[3] out) {
          v2 = Sub(item, v)  out = Abs(v2) }> }""")
    function = main_function(models.load(model))
    assert str(facts(outputs(function)[1].value)) == 'tensor<3x?xf32, ["T"]>'
    feeds = {"s": np.ones(3, np.float32), "x": np.arange(12, dtype=np.float32).reshape(3, 4) ** 2}
    interpreted = Interpreter().run(function, list(feeds.values()))
    for own, real in zip(interpreted, run(model, **feeds), strict=True):
        np.testing.assert_array_equal(own, real)


@pytest.mark.parametrize(
    ("arguments", "yielded", "cause"),
    [
        ("%v: tensor<4xf32>, %extra: tensor<f32>", "%c, %v", "must take 3 arguments"),
        ("%v: tensor<4xf32>", "%v", "must yield the condition and one value for each result"),
        ("%v: tensor<4xf32>", "%i, %v", "different element types"),
        ("%v: tensor<5xf32>", "%c, %v", "takes tensor<5xf32>, but is given tensor<4xf32>"),
        ("%v: tensor<4xf32>", "%c, %long", "takes tensor<4xf32>, but is given tensor<8xf32>"),
    ],
)
def test_the_verifier_checks_the_region(arguments, yielded, cause):
    text = f"""func.func @main(%n: tensor<i64>, %x: tensor<4xf32>, %long: tensor<8xf32>) {{
      %y = nn.loop %n, none, %x ({{
      ^bb0(%i: tensor<i64>, %c: tensor<i1>, {arguments}):
        nn.yield {yielded}
      }}) : tensor<?xf32>
      func.return
    }}"""
    with pytest.raises(PlanishError, match=cause):
        parse_module(text, "loop.mlir")
