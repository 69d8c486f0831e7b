"""The opset that a module is written at."""

from collections.abc import Mapping

from xdsl.dialects.builtin import DictionaryAttr, ModuleOp
from xdsl.ir import Attribute

from planish.dialects import model, nn
from planish.dialects.attributes import MapType, OptionalType, SequenceType, SparseType
from planish.dialects.fields import Int, int_attribute
from planish.dialects.inference import walk
from planish.dialects.tensor import tensor_from_type
from planish.formats.onnx.proto.bindings import newest_opset
from planish.support.errors import PlanishError

OLDEST_OPSET = 7
DEFAULT_OPSET = 18
"""The first opset that is tried for text that names none."""

_IR_VERSIONS = {9: 4, 10: 5, 11: 6, 12: 7, 15: 8, 19: 9, 21: 10, 23: 11, 24: 12, 25: 13, 28: 14}
"""The IR version that came with an opset."""
_IR_ELEMENTS = {17: 9, 21: 10, 23: 11, 24: 12, 25: 13, 27: 14}
"""The IR version that came with an element type, and those numbered after it."""
_IR_FIELDS = {"functions": 8, "configuration": 11}


def ir_version_for(opset: int) -> int:
    return max((ir for since, ir in _IR_VERSIONS.items() if since <= opset), default=4)


def standard_opset(module: ModuleOp) -> int | None:
    return model.opsets(module).get(model.STANDARD_DOMAIN)


def check_opset(opset: int) -> None:
    if not OLDEST_OPSET <= opset <= newest_opset():
        raise PlanishError(f"Planish writes opsets {OLDEST_OPSET} to {newest_opset()}, not {opset}")


def _needed_ir_version(module: ModuleOp) -> int:
    """Returns the oldest IR version that has the model's types and its other features."""
    function = model.main_function(module)
    ops = list(walk(function))
    arguments = (a for op in (function, *ops) for r in op.regions for a in r.block.args)
    types = {value.type for value in (*arguments, *(r for op in ops for r in op.results))}
    needs = [*map(_ir_version_of, types)]
    needs += (version for field, version in _IR_FIELDS.items() if field in _extras(module))
    needs += (10 for op in ops if isinstance(op, nn.Opaque) and op.overload)
    return max(needs, default=0)


def _ir_version_of(type: Attribute) -> int:
    if isinstance(type, SequenceType | OptionalType | MapType | SparseType):
        return max(
            8 if isinstance(type, OptionalType | SparseType) else 6, _ir_version_of(type.element)
        )
    element = tensor_from_type(type).dtype.onnx
    return max((ir for first, ir in _IR_ELEMENTS.items() if first <= element), default=0)


def set_standard_opset(module: ModuleOp, opset: int) -> None:
    """Sets the opset and the IR version: a runtime that needs an old opset refuses a new IR."""
    is_lowered = opset < (standard_opset(module) or 0)
    model.set_opsets(module, model.opsets(module) | {model.STANDARD_DOMAIN: opset})
    if (kept := declared_ir_version(module)) is not None:
        kept = min(kept, _needed_ir_version(module)) if is_lowered else kept
        set_ir_version(module, max(kept, ir_version_for(opset)))


def declared_ir_version(module: ModuleOp) -> int | None:
    stored = _extras(module).get("ir_version")
    return None if stored is None else Int().decode(stored) or 0


def set_ir_version(module: ModuleOp, version: int) -> None:
    extras = {**_extras(module), "ir_version": int_attribute(version)}
    module.attributes[model.EXTRAS] = DictionaryAttr(extras)


def _extras(module: ModuleOp) -> Mapping[str, Attribute]:
    extras = module.attributes.get(model.EXTRAS)
    return extras.data if isinstance(extras, DictionaryAttr) else {}
