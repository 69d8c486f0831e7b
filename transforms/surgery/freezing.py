"""`--freeze`: an input becomes a constant."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from xdsl.ir import SSAValue

from planish.analysis.size_demands import size_demands
from planish.dialects import dims, nn
from planish.dialects.dims import Dim, Expr, Shape
from planish.dialects.dtypes import I64, STRING, Array, DType, widened
from planish.dialects.errors import InvalidOp
from planish.dialects.inference import facts
from planish.dialects.model import Port
from planish.dialects.tensor import is_tensor_type
from planish.support.errors import PlanishError
from planish.support.files import reporting
from planish.support.option_names import option
from planish.transforms.surgery import arguments, shapes
from planish.transforms.surgery.arguments import Named, invalid
from planish.transforms.surgery.editing.interface import Interface
from planish.transforms.surgery.editing.reinference import infer_again
from planish.transforms.toolkit.sizes import shape_value


def freeze(interface: Interface, given: Named) -> None:
    ports = interface.input_named
    values = arguments.by_name(given, "=", ports, "freeze", "input")
    if not values:
        return
    arrays = {name: _fitted(ports[name], value) for name, value in values.items()}
    if whole := {name: data.shape for name, data in arrays.items() if data.ndim}:
        shapes.resize(interface, whole, {})
    interface.inputs = [port for port in interface.inputs if port.name not in arrays]
    for name, data in arrays.items():
        shape = facts(ports[name].value).static_shape
        interface.record.is_complete &= shape is not None and name in interface.own_inputs
        interface.record.frozen[name] = np.broadcast_to(data, shape or data.shape)
        with interface.building():
            interface.replace(ports[name].value, _filled(interface, ports[name], data))
    infer_again(interface)


def _fitted(port: Port, value: Any) -> Array:
    """Returns the value in the input's type, and in its shape unless it is one number."""
    tensor = facts(port.value)
    if value is None and port.default is None:
        usage = f"{option('freeze')} takes NAME=VALUE"
        raise PlanishError(f"{usage}, and '{port.name}' has no default value")
    if not is_tensor_type(port.value.type):
        raise invalid("freeze", f"the input '{port.name}' is no tensor")
    try:
        source = port.default.array() if value is None and port.default else value
        data = _converted(source, tensor.dtype)
    except OverflowError as error:
        raise invalid("freeze", f"the value of '{port.name}' {error}") from None
    except (ValueError, TypeError, EOFError, RecursionError):
        kinds = "a number, true, false, a list of those, or a .npy file"
        raise invalid("freeze", f"the value of '{port.name}' must be {kinds}") from None
    if tensor.shape is None or not data.ndim:
        return data
    open_axes = [size for size in tensor.shape if not isinstance(size, int)]
    fixed = dims.product(size for size in tensor.shape if isinstance(size, int))
    if data.ndim == 1 and (data.size == fixed or (len(open_axes) == 1 and fixed)):
        rest = -1 if len(open_axes) == 1 else 1
        if not data.size % (fixed or 1):
            data = data.reshape([size if isinstance(size, int) else rest for size in tensor.shape])
    if data.ndim != tensor.rank or any(map(dims.differ, data.shape, tensor.shape)):
        raise invalid("freeze", f"'{port.name}' is {tensor}, not of shape {list(data.shape)}")
    return data


def _converted(value: Any, dtype: DType) -> Array:
    if isinstance(value, Path) or (isinstance(value, str) and value.lower().endswith(".npy")):
        with reporting(Path(value), "read"):
            value = np.load(value, allow_pickle=False)
    if dtype is STRING:
        encoded = np.frompyfunc(lambda text: text.encode() if isinstance(text, str) else text, 1, 1)
        return np.asarray(encoded(np.asarray(value, object)), object)
    if isinstance(value, str):
        value = _parsed(value)
    data = np.asarray(value)
    if data.dtype.kind in "OSU":
        raise ValueError
    with np.errstate(all="ignore"):
        result = data.astype(dtype.numpy)
    is_kept = (
        np.isfinite(widened(result)) == np.isfinite(data) if dtype.is_float else result == data
    )
    if not is_kept.all():
        raise OverflowError(f"does not fit {dtype.name}")
    return result


def _parsed(text: str) -> Any:
    text = text.strip().lower()
    if text.startswith("["):
        return json.loads(text)
    numbers = list(map(_number, arguments.items(text)))
    return numbers[0] if len(numbers) == 1 else numbers


def _number(word: str) -> float:
    if word in ("true", "false"):
        return word == "true"
    return int(word) if word.lstrip("+-").isdigit() else float(word)


def _as_others_give(interface: Interface, shape: Shape) -> Shape:
    """Spells each size with those of the other inputs, as its name or the model's ops tie it."""
    shapes = interface.input_shapes().values()
    given = {symbol for each in shapes for size in each for symbol in dims.symbols(size)}
    if not (own := {symbol for size in shape for symbol in dims.symbols(size)} - given):
        return shape
    found: dict[Expr, Dim] = {}
    for tie in size_demands(interface.block.ops, sorted(own | given, key=dims.label)):
        for size, other in (tie.a, tie.b), (tie.b, tie.a):
            if isinstance(size, Expr) and size in own and dims.symbols(other) <= given:
                found.setdefault(size, other)
    return tuple(dims.substitute(size, found) for size in shape)


def _filled(interface: Interface, port: Port, data: Array) -> SSAValue:
    """One number fills the input's shape, whose open sizes other inputs must give."""
    shape = facts(port.value).shape
    if data.ndim or not shape:
        return nn.constant(data)
    if (static := facts(port.value).static_shape) is not None:
        return nn.Broadcast(nn.constant(data), nn.constant(static, I64)).result
    others = [other.value for other in interface.inputs]
    try:
        sizes = shape_value(
            _as_others_give(interface, shape), *others, is_readable=lambda value: value in others
        )
    except InvalidOp:
        cause = f"'{port.name}' is {facts(port.value)}, and no other input gives its sizes"
        raise invalid("freeze", f"{cause}; fix them with {option('input_shapes')}") from None
    return nn.Broadcast(nn.constant(data), sizes).result
