"""Holds a lowered module, on Arm's reference model, to the interpreter on the nn one."""

import numpy as np

from planish.conversion.nn_to_tosa.conversion import ConvertNnToTosa
from planish.dialects import model
from planish.execution.interpreter import Interpreter
from planish.formats import lowered
from planish.transforms.rewrite.run import Run
from tests.helpers.programs import need
from tests.oracles import arm, tosa_models
from tests.oracles.commands import script


def need_tools():
    need("mlir-opt-22", "mlir-opt")
    for name in arm.PROGRAMS:
        need(str(script(name)))


def both_results(module, arguments, folder):
    """The interpreter's, the reference model's, and the lowered text. It is valid TOSA."""
    expected = Interpreter().run(model.main_function(module), arguments)
    ConvertNnToTosa().run_alone(module, Run())
    lowered.save(module, text := folder / "lowered.mlir")
    arm.validate(text)
    results = arm.reference_run(arm.serialized(text), arguments, len(expected))
    return expected, [*map(arm.as_type_of, results, expected)], text


def assert_agree(expected, results, *, levels=0):
    """Bytes may differ by so many `levels`."""
    for index, (wanted, got) in enumerate(zip(expected, results, strict=True)):
        assert got.shape == wanted.shape, f"result {index}"
        if wanted.dtype.kind == "f":
            tolerance, defined = {2: 4e-3, 4: 1e-4}[wanted.itemsize], np.isfinite(wanted)
            np.testing.assert_allclose(got[defined], wanted[defined], tolerance, tolerance)
        else:
            most = levels if wanted.itemsize == 1 else 0
            np.testing.assert_allclose(got.astype(float), wanted.astype(float), 0, most)


def count(text, op):
    return tosa_models.ops(text).count(op)
