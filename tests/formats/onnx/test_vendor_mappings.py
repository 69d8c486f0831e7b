"""A mapping is keyed by domain and name, so a vendor's op can be typed."""

import numpy as np
import pytest

import planish
from planish.dialects import nn
from planish.dialects.inference import walk
from planish.extend import Float, Unary
from planish.formats import models
from planish.formats.onnx.mappings import base
from tests.helpers.onnx_text import parsed


class Lift(Unary):
    name = "vendor.lift"
    exactly_rounded = True
    by = Float(1.0)

    def compute(self, x):
        return x + np.float32(self.by)


@pytest.fixture(autouse=True)
def mapped():
    """Under the name of a standard op, which must not be confused with it."""
    base.Row("Relu", Lift, domain="vendor").register()
    yield
    del base.READERS["vendor", "Relu"], base.WRITERS[Lift]


def kinds(proto):
    return [type(op) for op in walk(models.load(proto)) if op.results]


def test_it_is_typed_folded_merged_and_written_in_its_domain():
    body = """a = vendor.Relu<by = 2.0>(x) b = vendor.Relu<by = 2.0>(x) c = vendor.Relu(k)
        r = Relu(a) s = Add(r, b) y = Mul(s, c)"""
    result = planish.optimize(parsed("(float[N] x) => (float[N] y)", body, "float k = {3}"))
    nodes = [(node.domain, node.op_type) for node in result.graph.node]
    assert nodes == [("vendor", "Relu"), ("", "Relu"), ("", "Add"), ("", "Mul")]
    assert result.graph.node[0].attribute[0].f == 2
    assert [tensor.raw_data for tensor in result.graph.initializer] == [np.float32(4).tobytes()]
    assert {entry.domain: entry.version for entry in result.opset_import} == {"": 18, "vendor": 1}


@pytest.mark.parametrize(
    "call", ["vendor.Relu<other = 1>(x)", "vendor.Relu<by = [1, 2]>(x)", "vendor.Relu(x, x)"]
)
def test_a_form_that_the_typed_op_lacks_stays_opaque(call):
    assert kinds(parsed("(float[N] x) => (float[N] y)", f"y = {call}")) == [nn.Opaque]


def test_a_local_function_of_that_name_wins():
    function = '<domain: "vendor", opset_import: ["" : 18]> Relu (i) => (o) { o = Neg(i) }'
    proto = parsed("(float[N] x) => (float[N] y)", "y = vendor.Relu(x)", more=function)
    assert [node.op_type for node in planish.optimize(proto).graph.node] == ["Neg"]
