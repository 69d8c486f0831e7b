"""Turns the ops of upstream MLIR that compute a module's sizes into ops that have converters.

torch-mlir writes them beside StableHLO, on scalars and on the type `index`. Here each of those
values becomes a tensor, with `i64` for `index`.
"""

import numpy as np
from xdsl.dialects.builtin import (
    DenseIntOrFPElementsAttr,
    FloatAttr,
    IndexType,
    IntegerAttr,
    ModuleOp,
    StringAttr,
    TensorType,
    i1,
    i64,
)
from xdsl.ir import Attribute, Operation
from xdsl.rewriter import InsertPoint, Rewriter

from planish.conversion.stablehlo_to_nn.base import CONVERTERS
from planish.dialects import names
from planish.dialects.dtypes import BY_MLIR
from planish.dialects.inference import walk
from planish.dialects.literals import WeightsAttr
from planish.dialects.stablehlo import StableHloOp, op_class
from planish.dialects.weights import InMemory
from planish.dialects.xdsl_internals import set_type

_ARITH = {
    **{"addi": "add", "addf": "add", "subi": "subtract", "subf": "subtract"},
    **{"muli": "multiply", "mulf": "multiply"},
    **{"divsi": "divide", "divf": "divide", "remsi": "remainder", "negf": "negate"},
    **{"maxsi": "maximum", "minsi": "minimum", "andi": "and", "ori": "or", "xori": "xor"},
    **{"select": "select", "cmpi": "compare", "constant": "constant"},
    **dict.fromkeys(("index_cast", "extsi", "trunci", "sitofp", "fptosi"), "convert"),
    **dict.fromkeys(("extf", "truncf"), "convert"),
}
_NAMES = {
    **{f"arith.{own}": f"stablehlo.{name}" for own, name in _ARITH.items()},
    **{"shape.const_shape": "stablehlo.constant", "tensor.cast": "stablehlo.convert"},
}
"""The ops that StableHLO has too. The others keep their names."""

_DIALECTS = "arith.", "math.", "shape.", "tensor."
_SIGNED_PREDICATES = "EQ", "NE", "LT", "LE", "GT", "GE"
_LOGIC = "andi", "ori", "xori", "select", "cmpi", "constant", "extui", "uitofp"
_PROMISES = "overflowFlags", "fastmath"


def adopt(module: ModuleOp) -> None:
    """Goes from the last op to the first, since an op's type may change only if its users' have."""
    for op in reversed(list(walk(module))):
        if op.name == "shape.assuming":
            _inline(op)
    for op in reversed(list(walk(module))):
        if _is_assertion(op):
            Rewriter.erase_op(op)
        elif op.name.startswith(_DIALECTS) and len(op.results) == 1 and not op.regions:
            _adopt(op)


def _inline(assuming: Operation) -> None:
    blocks = [block for region in assuming.regions for block in region.blocks]
    end = blocks[0].last_op if len(blocks) == 1 and not blocks[0].args else None
    if end and end.name == "shape.assuming_yield" and end.operand_types == assuming.result_types:
        results = list(end.operands)
        Rewriter.erase_op(end)
        Rewriter.inline_block(blocks[0], InsertPoint.before(assuming))
        Rewriter.replace_op(assuming, [], results)


def _is_assertion(op: Operation) -> bool:
    """A runtime checks the sizes of each op itself, so these are dropped, as JAX's are."""
    is_check = op.name.startswith("shape.cstr_") or op.name in ("shape.assuming_all", "cf.assert")
    return is_check and not any(result.first_use for result in op.results)


def _adopt(op: Operation) -> None:
    (result,) = op.results
    type = _as_tensor(result.type)
    serves_others = not all(isinstance(use.operation, StableHloOp) for use in result.uses)
    suits_them = type == result.type and (op.name in _NAMES or op.name in CONVERTERS)
    if (serves_others and not suits_them) or type.element_type not in BY_MLIR:
        return
    # An op that has no converter is adopted too, so that the error lists it and not its users.
    attributes = _attributes(op, type)
    name = op.name if attributes is None else _NAMES.get(op.name, op.name)
    new = op_class(name).create(
        operands=op.operands, result_types=[result.type], attributes=attributes or {}
    )
    new.location = op.location
    names.set_origin(new, names.origin(op))
    Rewriter.replace_op(op, new)
    set_type(new.results[0], type)


def _as_tensor(type: Attribute) -> TensorType[Attribute]:
    whole = type if isinstance(type, TensorType) else TensorType(type, [])
    is_index = isinstance(whole.element_type, IndexType)
    return TensorType(i64, whole.get_shape()) if is_index else whole


def _attributes(op: Operation, type: TensorType[Attribute]) -> dict[str, Attribute] | None:
    """Returns them as the converter reads them, or None for a meaning that it lacks."""
    own = {k: v for k, v in (op.attributes | op.properties).items() if k not in _PROMISES}
    has_bits = any(_as_tensor(v.type).element_type == i1 for v in (*op.operands, *op.results))
    if has_bits and op.name.startswith("arith.") and op.name.removeprefix("arith.") not in _LOGIC:
        return None  # as a number, arith's true is -1
    if op.name == "arith.cmpi" and _as_tensor(op.operands[0].type).element_type == i1:
        return None
    if isinstance(predicate := own.pop("predicate", None), IntegerAttr):
        if predicate.value.data not in range(len(_SIGNED_PREDICATES)):
            return None
        own["comparison_direction"] = StringAttr(_SIGNED_PREDICATES[predicate.value.data])
    if op.name == "shape.const_shape" and "shape" in own:
        own["value"] = own.pop("shape")
    value, dtype = own.get("value"), BY_MLIR[type.element_type]
    if isinstance(value, IntegerAttr | FloatAttr):
        own["value"] = WeightsAttr.of(InMemory(np.array(value.value.data).astype(dtype.numpy)))
    elif isinstance(value, DenseIntOrFPElementsAttr) and value.type != type:
        data = np.array(value.get_values(), dtype.numpy).reshape(type.get_shape())
        own["value"] = WeightsAttr.of(InMemory(data))
    return own
