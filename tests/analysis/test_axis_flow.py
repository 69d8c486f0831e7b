"""Wherever an op is said to work on each position alone, it does."""

import numpy as np
import pytest
from onnx.backend.test.loader import load_model_tests

from planish.analysis.axes import Axis, operand_axes
from planish.dialects import dims, model, nn
from planish.dialects.inference import facts
from planish.dialects.op import NnOp, building_detached
from planish.execution.errors import Failed
from planish.execution.interpreter import Interpreter
from planish.formats import models
from planish.transforms.toolkit.subsets import has_window, rebuilt
from tests.fuzz.compare import SIZES, random_module
from tests.helpers.conformance import assert_close, plain

pytestmark = pytest.mark.slow


def two_positions(array, axis, sizes):
    outer, inner = (sizes(n) for n in (axis.outer, axis.inner))
    before, after = array.shape[: axis.index], array.shape[axis.index + 1 :]
    apart = array.reshape(*before, outer, -1, inner, *after).take([-1, 0], axis.index + 1)
    return apart.reshape(*before, -1, *after)


def keeps_samples_apart(op, values):
    """Whether it has a `sample_map`. Reversing the samples of the operands must reverse its own."""
    is_checked = False
    for result in op.results if not op.is_random else ():
        for axis in range(len(facts(result).shape or ())):
            if (axes := op.sample_map(result, axis)) is not None:
                arrays = [value and values[value] for value in op.inputs]
                for place, own in enumerate(axes):
                    arrays[place] = arrays[place] if own is None else np.flip(arrays[place], own)
                got = op.evaluate(*arrays)[result.index]
                assert_close(got, np.flip(values[result], axis), 2e-3, 1e-5)
                is_checked = True
    return is_checked


def check_ops(function, arguments, sizes):
    """Gives the kinds of op that were checked."""
    values, checked = {}, set()
    try:
        Interpreter(values.__setitem__).run(function, arguments)
    except Failed:  # a random graph may index an empty axis
        return checked
    for op in function.body.block.ops:
        if isinstance(op, NnOp) and keeps_samples_apart(op, values):
            checked.add((type(op), "samples"))
        if not isinstance(op, NnOp) or has_window(op) or not op.results:
            continue
        whole = values[op.result]
        is_empty = not all(np.size(values[v]) for v in (op.result, *op.operands))
        for axis in map(Axis, range(len(facts(op.result).shape or ()))):
            if is_empty or (axes := operand_axes(op.result, axis)) is None:
                continue
            if not all(isinstance(sizes(a.outer * a.inner), int) for a in filter(None, axes)):
                continue
            want, parts = two_positions(whole, axis, sizes), dict(values)
            with building_detached() as made:
                inputs = [
                    v and nn.constant(two_positions(values[v], a, sizes) if a else values[v])
                    for v, a in zip(op.inputs, axes, strict=True)
                ]
                if whole.shape[axis.index] > 1:
                    got = rebuilt(op, inputs, want.shape)[0]
                    for new in made:
                        parts.update(
                            zip(new.results, Interpreter().evaluate(new, parts), strict=True)
                        )
                    assert_close(parts[got], want, 2e-3, 1e-5)
                    checked.add(type(op))
    return checked


def test_on_random_graphs():

    checked, given = set(), {dims.named(name): size for name, size in SIZES[0].items()}
    for seed in range(250):
        function, random = model.main_function(random_module(seed)), np.random.default_rng(seed)
        tensors = list(map(facts, function.args))
        arguments = [
            random.integers(-12, 13, [dims.substitute(n, given) for n in t.dims]).astype(
                t.dtype.numpy
            )
            for t in tensors
        ]
        checked |= check_ops(function, arguments, lambda size: dims.substitute(size, given))
    assert {nn.Reshape, nn.Gemm, nn.Conv, nn.Broadcast, nn.Pad, nn.ReduceSum} <= checked


@pytest.mark.filterwarnings("ignore")
def test_on_the_node_cases():
    checked = set()
    for case in load_model_tests(kind="node"):
        if len(case.model.graph.node) == 1 and not case.model.graph.node[0].op_type.startswith(
            "Seq"
        ):
            function = model.main_function(models.load(case.model))
            if not any(
                isinstance(op, nn.Opaque | nn.ControlFlow | nn.Random) for op in function.body.ops
            ):
                checked |= check_ops(function, list(map(plain, case.data_sets[0][0])), int)
    assert {nn.Attention, nn.RotaryEmbedding, nn.OneHot, nn.GatherND, nn.Einsum} <= checked
    layers = (nn.Attention, nn.MaxPool, nn.LSTM, nn.GridSample, nn.Resize, nn.ReverseSequence)
    assert {(layer, "samples") for layer in layers} <= checked
