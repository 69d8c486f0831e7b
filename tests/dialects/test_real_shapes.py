"""Every inferred shape of a real model, against the one that ONNX Runtime gives."""

import numpy as np
import onnx
import pytest

from planish.dialects import dims, model, nn
from planish.dialects.inference import facts
from planish.dialects.names import value_name
from planish.formats import models
from tests.helpers import published
from tests.oracles import judge


@pytest.fixture(scope="module", params=published.PUBLISHED)
def path(request):
    return published.download(request.param)


def activations(function):
    ops = (op for op in function.body.block.ops if not isinstance(op, nn.Constant))
    return [result for op in ops for result in op.results if value_name(result)]


def assert_claims(claimed, real, sizes, name):
    """A symbol takes its size where it first stands alone, and must keep it everywhere."""
    assert len(claimed) == len(real), name
    for dim, number in zip(claimed, real, strict=True):
        if dims.symbols(dim) == {dim}:
            sizes.setdefault(dim, number)
        value = dims.substitute(dim, sizes)
        assert value == number or dims.is_anonymous(value), f"{name}: {dim} is {number}"


def test_inferred_shapes_and_contents_are_the_real_ones(path):
    function = model.main_function(models.load(path))
    values = activations(function)
    proto = onnx.load(path)
    proto.graph.ClearField("output")
    proto.graph.output.extend(onnx.ValueInfoProto(name=value_name(value)) for value in values)
    runtime = judge.session(proto)
    for seed in range(len(judge.LENGTHS)):
        feeds, sizes = judge.real_feeds(proto, seed), {}
        arrays = [feeds[value_name(argument)] for argument in function.args]
        arrays += runtime.run(None, feeds)
        for value, array in zip([*function.args, *values], arrays, strict=True):
            tensor = facts(value)
            assert tensor.dtype.numpy == array.dtype, value_name(value)
            assert_claims(tensor.dims, array.shape, sizes, value_name(value))
            if tensor.contents is not None:
                real = array.astype(np.int64).ravel().tolist()
                assert_claims(tensor.contents, real, sizes, value_name(value))


def test_a_text_model_has_only_named_and_fixed_sizes(minilm):
    values = activations(model.main_function(models.load(minilm)))
    assert len(values) > 400
    assert not any(dims.is_anonymous(size) for value in values for size in facts(value).dims)
