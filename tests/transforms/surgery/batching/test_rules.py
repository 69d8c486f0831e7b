"""Each way to take a batch gives what the interpreter gives sample by sample.

For a long run: python -m tests.transforms.surgery.batching.test_rules FIRST_SEED COUNT
"""

import copy
import sys

import numpy as np
import onnx
import pytest
from onnx.backend.test.loader import load_model_tests

from planish.dialects import dims, model, nn
from planish.dialects.inference import facts, walk
from planish.dialects.tensor import type_of
from planish.execution.errors import Failed, Unsupported
from planish.execution.interpreter import Interpreter
from planish.execution.subgraph import duplicate
from planish.formats import models
from planish.support.errors import PlanishError
from planish.transforms.rewrite.options import Options
from planish.transforms.rewrite.run import Run
from planish.transforms.surgery import Surgery
from planish.transforms.surgery.editing.interface import Interface
from tests.fuzz.compare import random_module
from tests.helpers.conformance import assert_close, plain
from tests.transforms.targets.onnxruntime import cases

pytestmark = pytest.mark.slow

COUNT = 3


def interpret(module, arguments):
    return Interpreter().run(model.main_function(module), arguments)


def with_unit_axes(module, axes):
    """Gives each listed input an axis of size 1 for the batch, unless it has one there."""
    interface = Interface(module, Run())
    for index, axis in axes.items():
        port = interface.inputs[index]
        tensor = facts(port.value)
        if tensor.dims[axis : axis + 1] != (1,):
            wider = tensor.with_shape((*tensor.dims[:axis], 1, *tensor.dims[axis:]))
            argument = interface.new_argument(port.name, type_of(wider))
            with interface.building():
                interface.replace(port.value, nn.Squeeze(argument, [axis]).result)
            port.value = argument
            port.attributes.pop(model.DIMS, None)
    interface.commit()
    return interface.inputs


def another(array, random):
    """Floats differ in each sample. Integers may be indices, so they only change places."""
    if array.dtype in (np.float32, np.float64):
        return np.asarray(array * random.choice([0.5, 1, 2], array.shape), array.dtype)
    return np.flip(array, 0) if array.ndim > 1 and random.random() < 0.5 else array


def looped_ops(module, arguments, chosen, random):
    """Compares, with a batch on the chosen inputs. Gives the kinds of op that needed a Loop."""
    model.fix_interface(module)
    axes = {i: int(random.integers(arguments[i].ndim + 1) * random.integers(2)) for i in chosen}
    ports, arguments, shapes = with_unit_axes(module, axes), list(arguments), {}
    for index, axis in axes.items():
        shape = [n if isinstance(n, int) else -1 for n in facts(ports[index].value).dims]
        if len(shape) > arguments[index].ndim:
            arguments[index] = np.expand_dims(arguments[index], axis)
        shapes[ports[index].name] = [*shape[:axis], "batch", *shape[axis + 1 :]]
    samples = [
        [another(x, random) if i in axes else x for i, x in enumerate(arguments)]
        for _ in range(COUNT)
    ]
    try:
        alone = [interpret(module, sample) for sample in samples]
    except (Failed, Unsupported):
        return None
    batched = duplicate(module)
    try:
        Surgery(input_shapes=shapes).apply(batched, Run(), Options())
    except PlanishError as error:
        assert "differ from sample to sample" in str(error)
        return None
    batched.verify()
    joined = [
        np.concatenate([sample[i] for sample in samples], axes[i]) if i in axes else x
        for i, x in enumerate(arguments)
    ]
    outputs = model.outputs(model.main_function(batched))
    for index, (port, got) in enumerate(zip(outputs, interpret(batched, joined), strict=True)):
        assert_joins(got, [each[index] for each in alone], facts(port.value))
    own = sum(isinstance(op, nn.Loop) for op in walk(module))
    loops = [op for op in walk(batched) if isinstance(op, nn.Loop)]
    inner = {type(op) for loop in loops for op in walk(loop)} if len(loops) > own else set()
    return inner & {type(op) for op in walk(module)} - {nn.Constant, nn.Yield}


def assert_joins(got, alone, tensor):
    if not isinstance(got, np.ndarray):
        assert_close(got, alone[0], 0, 0)
        return
    claimed = zip(tensor.shape or (), got.shape, strict=False)
    assert all(size == real for size, real in claimed if isinstance(size, int))
    if got.shape == alone[0].shape:
        for each in alone:
            assert_close(got, each, 1e-3, 1e-4)
    elif got.ndim > alone[0].ndim:
        assert_close(got, np.stack(alone), 1e-3, 1e-4)
    else:
        (axis,) = np.flatnonzero(np.not_equal(got.shape, alone[0].shape))
        assert_close(got, np.concatenate(alone, axis), 1e-3, 1e-4)


def some_of(indices, random):
    return [i for i in indices if random.random() < 0.7] or list(indices)[:1]


def on_random_graph(seed):
    module, random = random_module(seed), np.random.default_rng(seed)
    sizes = {dims.named("n"): 2, dims.named("m"): 4}
    arguments = [
        np.asarray(
            random.integers(-12, 13, [dims.substitute(n, sizes) for n in t.dims]) / 4
        ).astype(t.dtype.numpy)
        for t in map(facts, model.main_function(module).args)
    ]
    return looped_ops(module, arguments, some_of(range(len(arguments)), random), random)


def test_on_random_graphs():
    outcomes = [on_random_graph(seed) for seed in range(120)]
    assert outcomes.count(set()) > 100


# Give a new op a `sample_map` or a rule in lifting.py, or list it here.
LOOPED = "EyeLike RoiAlign Resize"  # the last only where its scales are an input


@pytest.mark.filterwarnings("ignore")
def test_on_a_node_case_of_each_op():
    """A batch on the first operand seldom needs a Loop. One on the weights may."""
    looped, random = set(), np.random.default_rng(0)
    by_op = {case.model.graph.node[0].op_type: case for case in node_cases()}
    for case in by_op.values():
        arguments = list(map(plain, case.data_sets[0][0]))
        for chosen in ([0], some_of(range(len(arguments)), random)):
            module = models.load(with_constant_integers(case.model, arguments, chosen))
            function = model.main_function(module)
            if any(isinstance(op, nn.Random | nn.Opaque) for op in walk(function)):
                break
            own = [x for i, x in enumerate(arguments) if i in chosen or not is_setting(x)]
            places = [i for i, x in enumerate(own) if any(x is arguments[j] for j in chosen)]
            found = looped_ops(module, own, places, random)
            looped |= found if found and chosen == [0] else set()
    assert {op.__name__ for op in looped} == set(LOOPED.split())


def node_cases():
    for case in load_model_tests(kind="node"):
        graph = case.model.graph
        is_plain = all(value.type.HasField("tensor_type") for value in graph.input)
        if len(graph.node) == 1 and graph.input and is_plain:
            yield case


def is_setting(array):
    return array.dtype in (np.int64, np.int32) and array.ndim < 2


def with_constant_integers(proto, arguments, chosen):
    """Axes and sizes are constants in real models."""
    proto = copy.deepcopy(proto)
    for index, array in reversed(list(enumerate(arguments))):
        if index not in chosen and is_setting(array):
            name = proto.graph.input.pop(index).name
            proto.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    return proto


@pytest.mark.parametrize("op_type", cases.MAKERS)
def test_on_the_vendor_ops(op_type):
    outcomes = []
    for seed in range(5):
        proto, feeds, _ = cases.build(op_type, seed)
        for value, array in zip(proto.graph.input, feeds, strict=True):
            for dim, size in zip(value.type.tensor_type.shape.dim, array.shape, strict=True):
                dim.dim_value = size
        chosen = [i for i, x in enumerate(feeds) if x.ndim > 1 and len(x) == len(feeds[0])]
        outcomes.append(looped_ops(models.load(proto), feeds, chosen, np.random.default_rng(seed)))
    assert None not in outcomes
    assert set() in outcomes or op_type == "DynamicQuantizeMatMul"  # whose range is a sample's own


if __name__ == "__main__":
    for seed in range(int(sys.argv[1]), int(sys.argv[1]) + int(sys.argv[2])):
        try:
            print(seed, on_random_graph(seed) or "", end="\r")
        except Exception as error:
            print(seed, type(error).__name__, " ".join(str(error).split())[:200])
