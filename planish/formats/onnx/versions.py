"""The opset that a module is written at."""

from xdsl.dialects.builtin import DictionaryAttr, ModuleOp

from planish.dialects import model
from planish.dialects.fields import Int, int_attribute

DEFAULT_OPSET = 18
"""For text that names none: the first one tried."""

_IR_VERSIONS = {9: 4, 10: 5, 11: 6, 12: 7, 15: 8, 19: 9, 21: 10, 23: 11, 24: 12, 25: 13}
"""The IR version that came with an opset."""


def ir_version_for(opset: int) -> int:
    return max((ir for since, ir in _IR_VERSIONS.items() if since <= opset), default=4)


def standard_opset(module: ModuleOp) -> int | None:
    return model.opsets(module).get(model.STANDARD_DOMAIN)


def set_standard_opset(module: ModuleOp, opset: int) -> None:
    """Also raises the IR version as far as that opset needs."""
    model.set_opsets(module, model.opsets(module) | {model.STANDARD_DOMAIN: opset})
    extras = module.attributes.get(model.EXTRAS)
    if isinstance(extras, DictionaryAttr) and "ir_version" in extras.data:
        needed = max(Int().decode(extras.data["ir_version"]) or 0, ir_version_for(opset))
        module.attributes[model.EXTRAS] = DictionaryAttr(
            {**extras.data, "ir_version": int_attribute(needed)}
        )
