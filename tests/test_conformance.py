"""ONNX's own node cases, run through the optimizer, the NumPy semantics and the inference."""

import copy
import re
import warnings
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnx.backend.test.loader import load_model_tests
from onnxruntime.capi import onnxruntime_pybind11_state as runtime

import planish
from planish.dialects import model, nn
from planish.dialects.inference import facts, walk
from planish.execution.interpreter import Interpreter
from planish.formats.onnx.mappings import READERS
from planish.formats.onnx.reader import read_model
from planish.formats.onnx.versions import set_standard_opset
from planish.formats.onnx.writer import write_model
from tests.dialects import test_ops as dialect_ops
from tests.helpers.conformance import assert_close, assert_holds, name_sizes, plain, run_in_runtime

pytestmark = pytest.mark.slow

OTHER_NUMBERS = {
    "averagepool_3d.*pad_is_1_ceil_mode_is_True": "unlike runtimes, it counts past the padding",
    "attention_4d_causal_fp16_expanded": "it needs more precision between ops than they declare",
    "logsoftmax_small_log_probability_.*_expanded.*": "likewise",
    "dft_inverse.*": "it expects the rounding of a transform in 32 bits, where the result is 0",
}
"""The cases whose expected outputs the NumPy semantics do not give, and why."""

STAY_OPAQUE = {
    "affine_grid_3d.*_expanded": "a Split in a branch that never runs cannot cut its operand",
    "batchnorm_.*_training_mode": "only the form for inference is typed",
    "gemm_(linear|high_rank)_.*": "only the product of two matrices is typed",
    "identity_(sequence|opt)": "typed ops work on tensors",
    "not_.d": "the opset is older than 7",
    "scan_sum": "the Scan of opset 8 has a batch axis",
}
"""The cases in which a node stays opaque although its op type has a typed op, and why."""

OLDER_OPSETS = (7, 9, 10, 11, 13, 17, 19)


@dataclass
class Case:
    name: str
    proto: onnx.ModelProto
    inputs: list
    outputs: list
    rtol: float
    atol: float

    @cached_property
    def function(self):
        return model.main_function(read_model(self.proto))

    @cached_property
    def opaque(self):
        return {op.op_type for op in walk(self.function) if isinstance(op, nn.Opaque)}

    @property
    def is_random(self):
        return any(getattr(op, "is_random", False) for op in walk(self.function))

    @property
    def has_tensors_only(self):
        return all(isinstance(value, np.ndarray) for value in (*self.inputs, *self.outputs))

    @cached_property
    def passes_in_runtime(self):
        try:
            self.check(run_in_runtime(self.proto, self.inputs))
        except Exception:
            return False
        return True

    def is_among(self, patterns):
        return any(re.fullmatch(f"test_{pattern}", self.name) for pattern in patterns)

    def check(self, outputs):
        for actual, expected in zip(outputs, self.outputs, strict=True):
            assert_close(actual, expected, self.rtol, self.atol)


@pytest.fixture(scope="module")
def cases():
    with warnings.catch_warnings(action="ignore"):
        loaded = load_model_tests(kind="node")
    return [
        Case(c.name, c.model, *(list(map(plain, part)) for part in c.data_sets[0]), c.rtol, c.atol)
        for c in loaded
    ]


def assert_all_pass(check, cases):
    failures = []
    for case in cases:
        try:
            check(case)
        except Exception as error:
            failures.append(f"{case.name}: {' '.join(repr(error).split())[:300]}")
    assert not failures, "\n".join(failures)


def test_what_the_runtime_passes_still_passes_after_optimizing(cases):
    def check(case):
        case.check(run_in_runtime(planish.optimize(case.proto), case.inputs))

    passing = [case for case in cases if case.passes_in_runtime]
    assert len(passing) > 1500
    assert_all_pass(check, passing)


def test_numpy_semantics_give_the_expected_outputs(cases):
    def check(case):
        case.check(Interpreter().run(case.function, case.inputs))

    runnable = [case for case in cases if not case.opaque and not case.is_random]
    assert_all_pass(check, [case for case in runnable if not case.is_among(OTHER_NUMBERS)])


def test_random_ops_give_the_expected_types_and_shapes(cases):
    def check(case):
        outputs = Interpreter().run(case.function, case.inputs)
        assert [(a.dtype, a.shape) for a in outputs] == [(a.dtype, a.shape) for a in case.outputs]

    assert_all_pass(check, [case for case in cases if case.is_random and not case.opaque])


def with_constants(case):
    """The model with its integer and its short inputs as constants, and the other inputs."""
    proto, inputs = copy.deepcopy(case.proto), []
    proto.ir_version = max(proto.ir_version, 4)
    for info, value in zip(list(proto.graph.input), case.inputs, strict=True):
        if value.dtype.kind in "iub" or value.size <= 8:
            proto.graph.initializer.append(numpy_helper.from_array(value, info.name))
            proto.graph.input.remove(info)
        else:
            inputs.append(value)
    return proto, inputs


@pytest.mark.parametrize("symbolic", [False, True], ids=["fixed", "symbolic"])
@pytest.mark.parametrize("constants", [False, True], ids=["inputs", "constants"])
def test_inference_agrees_with_the_expected_outputs(cases, constants, symbolic):
    def check(case):
        proto = with_constants(case)[0] if constants else copy.deepcopy(case.proto)
        sizes = name_sizes(proto) if symbolic else {}
        for info in proto.graph.output:
            info.ClearField("type")
        function = model.main_function(read_model(proto))
        opaque = {op.op_type for op in walk(function) if isinstance(op, nn.Opaque)}
        assert opaque <= case.opaque or case.is_among(STAY_OPAQUE)
        for port, expected in zip(model.outputs(function), case.outputs, strict=True):
            assert_holds(facts(port.value), expected, sizes)

    assert_all_pass(check, [case for case in cases if case.has_tensors_only])


def test_typed_ops_do_not_fall_back(cases):
    def check(case):
        assert not case.opaque.intersection(name for domain, name in READERS if not domain)

    assert_all_pass(check, [case for case in cases if not case.is_among(STAY_OPAQUE)])


@pytest.mark.parametrize("opset", OLDER_OPSETS)
def test_what_is_written_at_an_older_opset_means_the_same(cases, opset):
    written = []

    def check(case):
        proto, inputs = with_constants(case)
        module = read_model(proto)
        set_standard_opset(module, opset)
        try:
            older = write_model(module).whole()
        except planish.PlanishError as refusal:
            assert "cannot write as ONNX" in str(refusal)
            return
        onnx.checker.check_model(older, full_check=True)
        with suppress(runtime.NotImplemented):
            case.check(run_in_runtime(older, inputs))
            written.append(case)

    single = [case for case in cases if len(case.proto.graph.node) == 1 and case.has_tensors_only]
    assert_all_pass(
        check,
        [
            case
            for case in single
            if case.passes_in_runtime and not case.opaque and not case.is_random
        ],
    )
    assert len(written) > 300


def test_each_typed_op_is_run_by_some_test(cases):
    met = {op.name for case in cases if not case.opaque for op in walk(case.function)}
    met.update(re.findall(r"nn\.\w+", " ".join((*dialect_ops.PLAIN, *dialect_ops.RANDOM))))
    # The tests of ONNX Runtime's own ops run these.
    met.update(op.name for op in nn.OPS if issubclass(op, nn.VendorOp))
    assert {op.name for op in nn.OPS} - met == {nn.Opaque.name}
