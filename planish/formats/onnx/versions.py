"""The opset that a module is written at."""

from xdsl.dialects.builtin import DictionaryAttr, ModuleOp

from planish.dialects import model
from planish.dialects.dtypes import BF16
from planish.dialects.fields import Int, int_attribute
from planish.dialects.inference import facts, walk
from planish.dialects.tensor import is_tensor_type
from planish.formats.onnx.bindings import newest_opset
from planish.support.errors import PlanishError

OLDEST_OPSET = 7
DEFAULT_OPSET = 18
"""For text that names none: the first one tried."""

_IR_VERSIONS = {9: 4, 10: 5, 11: 6, 12: 7, 15: 8, 19: 9, 21: 10, 23: 11, 24: 12, 25: 13, 28: 14}
"""The IR version that came with an opset."""


def ir_version_for(opset: int) -> int:
    return max((ir for since, ir in _IR_VERSIONS.items() if since <= opset), default=4)


def standard_opset(module: ModuleOp) -> int | None:
    return model.opsets(module).get(model.STANDARD_DOMAIN)


def check_opset(opset: int) -> None:
    if not OLDEST_OPSET <= opset <= newest_opset():
        raise PlanishError(f"Planish writes opsets {OLDEST_OPSET} to {newest_opset()}, not {opset}")


def _has_only_old_types(module: ModuleOp) -> bool:
    """Optionals, and the element types after bfloat16, each came with an IR version."""
    function = model.main_function(module)
    values = (*function.args, *(result for op in walk(function) for result in op.results))
    return all(is_tensor_type(v.type) and facts(v).dtype.onnx <= BF16.onnx for v in values)


def set_standard_opset(module: ModuleOp, opset: int) -> None:
    """The IR version follows, since a runtime that needs an old opset refuses a new IR version."""
    is_lowered = opset < (standard_opset(module) or 0)
    model.set_opsets(module, model.opsets(module) | {model.STANDARD_DOMAIN: opset})
    extras = module.attributes.get(model.EXTRAS)
    if isinstance(extras, DictionaryAttr) and "ir_version" in extras.data:
        may_fall = is_lowered and "functions" not in extras.data and _has_only_old_types(module)
        kept = 0 if may_fall else Int().decode(extras.data["ir_version"]) or 0
        module.attributes[model.EXTRAS] = DictionaryAttr(
            {**extras.data, "ir_version": int_attribute(max(kept, ir_version_for(opset)))}
        )
