"""Gives the user's values the element types of a model's inputs, where that loses no meaning."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from xdsl.ir import SSAValue

from planish.analysis.constants import is_constant
from planish.checking.inputs.sizes import element_tensor
from planish.dialects import nn
from planish.dialects.attributes import MapType, OptionalType, SequenceType
from planish.dialects.dims import Shape
from planish.dialects.dtypes import BY_NAME, I64, STRING, UNKNOWN, Array, DType
from planish.dialects.model import Port
from planish.dialects.op import NnOp
from planish.execution.values import describe, with_text
from planish.support.errors import PlanishError
from planish.support.traversal import reachable


def fits(wanted: Shape | None, shape: tuple[int, ...]) -> bool:
    pairs = zip(wanted or (), shape, strict=False)
    return wanted is None or (
        len(wanted) == len(shape) and all(a == b for a, b in pairs if isinstance(a, int))
    )


def as_array(value: Any) -> Array:
    """Takes a tensor of PyTorch's too."""
    try:
        if hasattr(value, "detach"):
            value = value.detach().cpu()
            value = value.float() if "bfloat16" in str(value.dtype) else value
        return np.asarray(value)
    except (TypeError, ValueError, RuntimeError) as error:
        raise PlanishError(f"the inputs must be arrays: {error}") from None


def converted(port: Port, value: Any) -> Any:
    """Returns the value as the input takes it, or raises."""
    type = port.value.type
    if isinstance(type, OptionalType):
        if value is None:
            return None
        type = type.element
    if isinstance(type, SequenceType):
        if not np.iterable(value):
            raise PlanishError(f"the input '{port.name}' must be a sequence of arrays")
        return [_converted_array(port, as_array(item).copy()) for item in value]
    if isinstance(value, dict) and isinstance(type, MapType):
        return value
    return _converted_array(port, value if isinstance(value, np.ndarray) else as_array(value))


def _converted_array(port: Port, array: Array) -> Array:
    tensor = element_tensor(port)
    dtype = tensor.dtype
    if dtype is not UNKNOWN and array.dtype.name == f"void{8 * dtype.numpy.itemsize}":
        # NumPy saves bfloat16 and its like as raw bytes.
        array = array.view(dtype.numpy) if dtype.numpy.kind == "V" else array
    array = np.asarray(array, array.dtype.newbyteorder("="), order="C")
    own = STRING if array.dtype.kind in "OSU" else BY_NAME.get(array.dtype.name, UNKNOWN)
    shape = "" if tensor.shape is None else list(tensor.shape)
    refusal = f"the input '{port.name}' must be {dtype.plain_name}{shape}, not {describe(array)}"
    is_own = dtype is UNKNOWN or dtype is own
    if not fits(tensor.shape, array.shape) or not (is_own or {own.kind, dtype.kind} <= {*"biuf"}):
        raise PlanishError(refusal)
    if is_own:
        return np.asarray(with_text(array))
    with np.errstate(all="ignore"):
        new = array.astype(dtype.numpy)
        if cause := _loss(port, array, own, new):
            raise PlanishError(f"{refusal}: {cause}")
    return new


def _loss(port: Port, old: Array, own: DType, new: Array) -> str | None:
    """Says what the new element type would lose."""
    dtype = element_tensor(port).dtype
    if own.is_float and dtype.is_float:
        lost = np.isfinite(old) & ~np.isfinite(new)
    else:  # the second test finds a sign that wraps around and back
        lost = (new.astype(old.dtype) != old) | ((new < 0) != (old < 0))
    if lost.any():
        return f"it holds {old[lost].flat[0]}, which {dtype.name} cannot"
    if own.is_float or not dtype.is_float:
        return None
    if ((old == 0) | (old == 1)).all():
        is_added = "mask" in port.name.lower() and _is_added(port.value)
        return "the model adds it, so 0 and 1 would hide nothing" if is_added else None
    if own is I64 and old.ndim < 3:  # whole numbers as Python gives them, in a table or a setting
        return None
    return "raw pixels or sound must first be scaled as the model expects, and saved as floats"


def _is_added(mask: SSAValue) -> bool:
    """Whether the mask goes to the scores as it is, where 0 shows a key."""

    def moved(value: SSAValue) -> Iterator[SSAValue]:
        for op in (use.operation for use in value.uses):
            if isinstance(op, nn.Cast | nn.Identity) or (isinstance(op, NnOp) and op.moves_data):
                yield from op.results

    users = (use.operation for value in reachable([mask], moved) for use in value.uses)
    return any(
        isinstance(op, nn.Attention)
        or (isinstance(op, nn.Add) and not any(map(is_constant, op.operands)))
        for op in users
    )
