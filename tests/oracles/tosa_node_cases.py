"""ONNX's node cases, lowered to TOSA and run on Arm's reference model."""

import warnings

import planish
from planish.formats import lowered
from tests.oracles import arm
from tests.oracles.commands import Failed
from tests.oracles.node_cases import as_array, refusal, verdict, with_constants


def judged(case, folder, *, constants=("axes", "axis")):
    """Right, excused, wrong or refused, with the reason. `constants` names inputs."""
    model, arguments = with_constants(case, constants)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            lowered.save(planish.to_module(model, target="tosa"), text := folder / "case.mlir")
    except planish.PlanishError as error:
        return refusal(error)
    expected = [*map(as_array, case.data_sets[0][1])]
    try:
        arm.validate(text)
        results = arm.reference_run(
            arm.serialized(text), [*map(as_array, arguments)], len(expected)
        )
    except Failed as error:
        return f"wrong: {str(error)[:300]}"
    return verdict(case, [*map(arm.as_type_of, results, expected)])


def judged_either_way(case, folder):
    """TOSA takes shapes, pads and scales only as constants, as real models have them."""
    if not (said := judged(case, folder)).startswith("refused"):
        return said
    others = case.model.graph.input[1:]
    tensors = [port.name for port in others if port.type.HasField("tensor_type")]
    return judged(case, folder, constants=tensors) if tensors else said
