"""What ONNX's schemas allow at an opset, and where an op's meaning changes between two."""

from collections.abc import Iterable
from functools import cache
from typing import Any

from xdsl.ir import Attribute, SSAValue

from planish.dialects.attributes import OptionalType, SequenceType
from planish.dialects.dtypes import BY_ONNX, UNKNOWN, DType
from planish.dialects.inference import facts
from planish.dialects.tensor import is_tensor_type, tensor_from_type
from planish.formats.onnx.proto.bindings import pb, schema


def _versions(listed: str) -> set[tuple[str, int]]:
    return {(op, int(since)) for op, since in (entry.split("-") for entry in listed.split())}


# A version whose definition reads the same as the one before only adds types. These read
# differently, and were compared one by one. Any other counts as a change of meaning.
_SAME_MEANING = _versions("""
    Abs-13 Add-14 Ceil-13 Constant-11 Constant-12 DepthToSpace-11 DepthToSpace-13 Div-14 EyeLike-22
    Floor-13 GRU-14 LRN-13 LSTM-14 LSTM-22 Loop-11 Loop-13 Loop-16 MaxUnpool-11 Mul-14
    NegativeLogLikelihoodLoss-13 NonMaxSuppression-11 RNN-14 Reshape-14 Resize-18
    ScatterElements-16 ScatterND-16 Shape-15 SoftmaxCrossEntropyLoss-13 SpaceToDepth-28 Sub-14
    Transpose-21 Transpose-25
""")
"""The versions that are only reworded, or add an attribute whose default is the old behaviour."""
_WIDER_MEANING = _versions("""
    Cast-9 Cast-13 Cast-19 CastLike-19 Compress-11 Concat-11 Flatten-11 Gather-11 Gather-13
    Gemm-11 Gemm-13 If-11 OptionalGetElement-18 OptionalHasElement-18 Pow-13 Resize-19 Scan-11
    ScatterElements-18 ScatterElements-29 ScatterND-18 ScatterND-29 Slice-11 Slice-13 Split-11
    Squeeze-11 Squeeze-23 TopK-11 Unsqueeze-11 Unsqueeze-23
""")
"""The versions that accept more values, such as negative axes, so a node can only move up."""


def _reading(definition: Any) -> tuple[Any, ...]:
    formals = (*definition.inputs, *definition.outputs)
    return (
        definition.doc.split() if definition.doc else object(),
        [(formal.option, formal.description) for formal in formals],
        {
            name: (a.type, a.required, a.description, a.default_value)
            for name, a in definition.attributes.items()
        },
    )


@cache
def change_between(
    op_type: str, old: int, new: int, attributes: tuple[str, ...], types: tuple[str, ...] | None
) -> str | None:
    """Why a node of opset `old` would not mean the same at `new`, if it would not.

    `types` spells the types of its inputs and outputs; None where they are not known.
    """
    before, after = schema(op_type, old), schema(op_type, new)
    if before is None and after is None:
        return None
    change = f"{op_type} is different at opset {new}"
    if before is None or after is None or after.deprecated > before.deprecated:
        return change
    if before.since_version == after.since_version:
        return None
    for version in range(min(old, new) + 1, max(old, new) + 1):
        step = op_type, version
        is_listed = step in _SAME_MEANING or (new > old and step in _WIDER_MEANING)
        earlier, later = schema(op_type, version - 1), schema(op_type, version)
        if (
            later.since_version == version
            and not is_listed
            and _reading(earlier) != _reading(later)
        ):
            return change
    dropped = _allowed_types(before) - _allowed_types(after)
    uses_dropped = dropped if types is None else dropped.intersection(types)
    return change if uses_dropped or set(attributes) - after.attributes.keys() else None


def _allowed_types(definition: Any) -> set[str]:
    return {type for formal in (*definition.inputs, *definition.outputs) for type in formal.types}


def type_strings(types: Iterable[Attribute]) -> tuple[str, ...] | None:
    """Returns the types as schemas write them, or None if any is not known."""
    strings = list(map(_type_string, types))
    return None if None in strings else tuple(map(str, strings))


def type_string(value: SSAValue) -> str | None:
    """Returns a string such as `seq(tensor(float))`, or None if the type is not known."""
    is_tensor = is_tensor_type(value.type)
    return _TENSORS.get(facts(value).dtype) if is_tensor else _type_string(value.type)


def _type_string(type: Attribute) -> str | None:
    if not isinstance(type, SequenceType | OptionalType):
        return _TENSORS.get(tensor_from_type(type).dtype)
    element = _type_string(type.element)
    return element and f"{'seq' if isinstance(type, SequenceType) else 'optional'}({element})"


def element_name(data_type: int) -> str:
    return pb.TensorProto.DataType.Name(data_type if data_type in BY_ONNX else 0).lower()


_TENSORS = {dtype: f"tensor({element_name(dtype.onnx)})" for dtype in BY_ONNX.values()}
_TENSORS.pop(UNKNOWN, None)


@cache
def why_not_typed(op_type: str, opset: int, is_result: bool, place: int, type: str) -> str | None:
    """Why an input or an output of the op may not have `type`, as schemas spell it."""
    definition = schema(op_type, opset)
    formals = definition.outputs if is_result else definition.inputs
    if type in formals[min(place, len(formals) - 1)].types:
        return None
    return f"{op_type} at opset {opset} does not {'give' if is_result else 'take'} a {type}"


@cache
def attribute_kinds(op_type: str, opset: int) -> dict[str, int] | None:
    """The type of each attribute that the op has, or None where the opset lacks the op."""
    definition = schema(op_type, opset)
    if definition is None:
        return None
    return {name: attribute.type.value for name, attribute in definition.attributes.items()}


@cache
def default_attributes(op_type: str, opset: int) -> dict[str, pb.AttributeProto]:
    definition = schema(op_type, opset)
    attributes = definition.attributes if definition else {}
    return {name: a.default_value for name, a in attributes.items() if a.default_value.type}


@cache
def why_invalid(
    op_type: str,
    opset: int,
    dtypes: tuple[DType | None, ...],
    attributes: tuple[str, ...],
    results: int,
) -> str | None:
    """Why the opset has no such node, if it has none."""
    definition = schema(op_type, opset)
    if definition is None or definition.deprecated:
        return f"opset {opset} has no {op_type}"
    where = f"{op_type} at opset {opset}"
    if not definition.min_input <= len(dtypes) <= definition.max_input:
        return f"{where} does not take {len(dtypes)} inputs"
    if results > definition.max_output:
        return f"{where} does not give {results} outputs"
    for name in attributes:
        if name not in definition.attributes:
            return f"{where} has no attribute '{name}'"
    bound: dict[str, DType] = {}
    for index, dtype in enumerate(dtypes):
        formal: Any = definition.inputs[min(index, len(definition.inputs) - 1)]
        if dtype is None and formal.option.name == "Single":
            return f"{where} needs its input '{formal.name}'"
        if dtype is not None and dtype is not UNKNOWN:
            if f"tensor({element_name(dtype.onnx)})" not in formal.types:
                return f"{where} does not take {dtype} for '{formal.name}'"
            if formal.is_homogeneous and bound.setdefault(formal.type_str, dtype) is not dtype:
                return f"{where} does not mix {bound[formal.type_str]} and {dtype}"
    return None
