"""Runs every lit case of the lowering, with its own and with static shapes, against NumPy.

`// INPUT: %name = ...` fixes an argument, as in `test_rule_semantics`.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.dialects.func import FuncOp

from planish.conversion.nn_to_linalg.conversion import ConvertNnToLinalg
from planish.conversion.nn_to_linalg.target import LOWERINGS
from planish.dialects import inference, nn
from planish.dialects.dtypes import dtype_of
from planish.dialects.tensor import Tensor, type_of
from planish.dialects.xdsl_internals import set_type
from planish.execution.interpreter import Interpreter
from planish.formats.text.printer import print_module
from planish.formats.text.reader import parse_module
from planish.support.errors import PlanishError
from planish.transforms.rewrite.run import Run
from planish.transforms.rules.cleanup.shapes import InferShapes
from tests.helpers.lit_cases import FOLDER, chunks, given_in
from tests.helpers.programs import need
from tests.helpers.samples import samples
from tests.oracles import mlir_runner

NOT_RUN = ("interface", "unsupported")
FILES = [
    path
    for path in sorted((FOLDER / "conversion" / "nn_to_linalg").glob("*.mlir"))
    if path.stem not in NOT_RUN
]
SUMS = nn.Convolution | nn.MatMul | nn.Gemm | nn.Einsum | nn.Resize
"""Whether they overflow depends on the order of the terms."""
TOLERANCES = {2: 4e-3, 4: 2e-5, 8: 1e-12}
"""By the bytes of a float."""


@dataclass
class Call:
    function: FuncOp
    arguments: list
    expected: list

    def check(self, results):
        for index, (got, wanted) in enumerate(zip(results, self.expected, strict=True)):
            where = f"result {index} of @{self.function.sym_name.data} on {self.arguments}"
            assert got.shape == wanted.shape, where
            got = got.view(wanted.dtype)
            if dtype_of(wanted).is_float:
                tolerance = TOLERANCES[wanted.itemsize]
                np.testing.assert_allclose(got, wanted, tolerance, tolerance, err_msg=where)
            else:
                np.testing.assert_array_equal(got, wanted, err_msg=where)


def defined_calls(function, given, special):
    for arguments in samples(function, given, special=special):
        try:
            yield Call(function, arguments, Interpreter().run(function, arguments))
        except PlanishError:  # such as an index out of range
            continue


def with_static_shapes(module, call):
    function = module.body.block.first_op
    function.sym_name = StringAttr(f"{function.sym_name.data}_static")
    for argument, array in zip(function.args, call.arguments, strict=True):
        set_type(argument, type_of(Tensor(dtype_of(array), array.shape)))
    for value in (*function.args, *(v for op in inference.walk(function) for v in op.results)):
        inference.forget(value)
    InferShapes().run_alone(module, Run())
    return Call(function, call.arguments, call.expected)


def lowered_calls(path: Path):
    """One lowered module with all the cases of a file, and the calls to try on it."""
    calls = []
    for chunk in chunks(path.read_text()):
        function = parse_module(chunk, str(path)).body.block.first_op
        special = "// ORDINARY-INPUTS: " not in chunk and not any(
            isinstance(op, SUMS) for op in function.walk()
        )
        own = list(defined_calls(function, given_in(chunk), special))
        assert own, f"no input runs @{function.sym_name.data}; give one with INPUT:"
        largest = max(own, key=lambda call: sum(array.size for array in call.expected))
        calls += [*own, with_static_shapes(parse_module(chunk, str(path)), largest)]
    functions = dict.fromkeys(call.function for call in calls)
    for function in functions:
        function.detach()
    module = ModuleOp(list(functions))
    ConvertNnToLinalg().run_alone(module, Run())
    return module, calls


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_lowered_cases_compute_what_numpy_does(path):
    need("mlir-runner-22", "mlir-runner")
    module, calls = lowered_calls(path)
    text = print_module(module)
    assert "nn." not in text
    results = mlir_runner.run(text, [(call.function, call.arguments) for call in calls])
    for call, got in zip(calls, results, strict=True):
        call.check(got)
    assert print_module(parse_module(text, "lowered.mlir")) == text


def test_every_op_with_a_lowering_is_in_a_case():
    cases = (parse_module(chunk, str(path)) for path in FILES for chunk in chunks(path.read_text()))
    met = {type(op) for module in cases for op in inference.walk(module)}
    lowered = (op for op in nn.OPS if any(issubclass(op, rule.roots) for rule in LOWERINGS))
    assert [op.name for op in lowered if op not in met] == []
