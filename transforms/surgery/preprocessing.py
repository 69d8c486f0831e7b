"""`--mean`, `--scale`, `--reverse-channels` and `--layout`, as ordinary ops on an input."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from xdsl.ir import SSAValue

from planish.dialects import dims, model, nn
from planish.dialects.dtypes import Array
from planish.dialects.inference import facts
from planish.dialects.model import Port
from planish.dialects.tensor import type_of
from planish.support.errors import PlanishError
from planish.transforms.surgery import arguments
from planish.transforms.surgery.for_target import implied_sizes
from planish.transforms.surgery.interface import Interface

PerChannel: TypeAlias = float | str | Iterable[float | str] | Mapping[str, Any]
"""One number, or one for each channel; by the input's name where several could be meant."""


def add(
    interface: Interface,
    mean: PerChannel | None,
    scale: PerChannel | None,
    reverse_channels: bool,
    layout: str | None,
) -> None:
    """The model then computes `(reversed(transposed(x)) - mean) / scale` first."""
    means, scales = _numbers(interface, mean, "--mean"), _numbers(interface, scale, "--scale")
    if not all(factors.all() for factors in scales.values()):
        raise PlanishError("--scale divides the input, so it cannot be 0")
    turned = _channels_last(interface, layout)
    colour = _colour_inputs(interface) if reverse_channels else []
    for port in interface.inputs:
        is_reversed = port.name in colour
        if is_reversed or port.name in (*means, *scales, turned):
            if port.default is not None or port.name in (out.name for out in interface.outputs):
                raise PlanishError(f"'{port.name}' has a default value or is an output too")
            old, steps = port.value, (means.get(port.name), scales.get(port.name), is_reversed)
            with interface.building():
                new = _normalized(
                    _new_input(interface, port, is_turned=port.name == turned), *steps
                )
            interface.replace(old, new)
            interface.record.raw[port.name] = partial(_raw, *steps, port.name == turned)


def _raw(mean: Array | None, scale: Array | None, reverse: bool, turn: bool, x: Array) -> Array:
    """Undoes the preprocessing."""
    x = x if scale is None else x * _by_channel(scale, x.ndim)
    x = x if mean is None else x + _by_channel(mean, x.ndim)
    x = x[:, ::-1] if reverse else x
    return x.transpose(0, 2, 3, 1) if turn else x


def _by_channel(numbers: Array, rank: int) -> Array:
    return numbers.reshape(() if numbers.size == 1 else (-1, *[1] * (rank - 2)))


def _new_input(interface: Interface, port: Port, *, is_turned: bool) -> SSAValue:
    tensor = facts(port.value)
    if not is_turned:
        port.value = interface.new_argument(port.name, port.value.type)
        return port.value
    turned = tensor.with_shape(tensor.dims[axis] for axis in (0, 2, 3, 1))
    port.value = interface.new_argument(port.name, type_of(turned))
    for stale in (model.DIMS, model.EXTRAS):
        port.attributes.pop(stale, None)
    return nn.Transpose(port.value, perm=(0, 3, 1, 2)).result


def _normalized(x: SSAValue, mean: Array | None, scale: Array | None, reverse: bool) -> SSAValue:
    """The mean comes first, since padding keeps only it from folding into a convolution."""
    rank = len(facts(x).shape or ())
    if mean is not None and mean.any():
        x = nn.Subtract(x, _by_channel(mean[::-1] if reverse else mean, rank)).result
    if reverse:
        x = nn.Gather(x, [2, 1, 0], axis=1).result
    if scale is not None and (scale != 1).any():
        x = nn.Divide(x, _by_channel(scale, rank)).result
    return x


def _float_inputs(interface: Interface) -> list[Port]:
    return [p for p in interface.inputs if facts(p.value).dtype.is_float and p.default is None]


def _channels(port: Port) -> dims.Dim:
    return facts(port.value).dims[1] if port.rank >= 2 else 1


def _colour_inputs(interface: Interface) -> list[str]:
    """Exporters often name the channel count, which the first convolution then fixes."""
    images = [port for port in _float_inputs(interface) if port.rank >= 3]
    if found := [port.name for port in images if _channels(port) == 3]:
        return found
    implied = implied_sizes(interface)
    if found := [p.name for p in images if dims.substitute(_channels(p), implied) == 3]:
        return found
    is_open = any(not isinstance(_channels(port), int) for port in images)
    hint = "; fix their count with --dim or --input-shapes" if is_open else ""
    raise PlanishError(f"--reverse-channels needs a float input with 3 channels on axis 1{hint}")


def _image(interface: Interface, name: str | None, flag: str) -> Port:
    """The named input, or the only one that could be meant."""
    if name is not None:
        if name not in (ports := interface.input_named):
            raise arguments.unknown(flag, "input", name, ports)
        if not facts(ports[name].value).dtype.is_float:
            raise PlanishError(f"{flag}: the input '{name}' does not hold floats")
        return ports[name]
    floats = _float_inputs(interface)
    batched = [port for port in floats if port.rank >= 2]
    candidates = [port for port in floats if port.rank == 4] or batched or floats
    if len(candidates) == 1:
        return candidates[0]
    if not candidates:
        raise PlanishError(f"{flag}: the model has no float input")
    listed = ", ".join(f"'{port.name}'" for port in candidates)
    raise PlanishError(f"{flag}: say which of {listed} is meant, as in {candidates[0].name}:...")


def _channels_last(interface: Interface, layout: str | None) -> str | None:
    name, _, order = (layout or "nchw").rpartition(":")
    if order.lower() not in ("nhwc", "nchw"):
        raise PlanishError(f"--layout is nhwc or nchw, not '{order}'")
    if order.lower() == "nchw":
        return None
    if (port := _image(interface, name or None, "--layout")).rank != 4:
        raise PlanishError(f"--layout: '{port.name}' is {facts(port.value)}, not of rank 4")
    return port.name


def _numbers(interface: Interface, given: PerChannel | None, flag: str) -> dict[str, Array]:
    found = {}
    for name, listed in _grouped(given).items():
        port = _image(interface, name, flag)
        try:
            numbers = np.array([float(number) for number in listed])
        except (ValueError, TypeError):
            numbers = np.array([np.nan])
        if not np.isfinite(numbers).all():
            raise PlanishError(f"{flag} takes numbers, as in 0.485,0.456,0.406")
        if numbers.size != 1 and (not numbers.size or dims.differ(numbers.size, _channels(port))):
            cause = f"'{port.name}' is {facts(port.value)}, with its channels on axis 1"
            raise PlanishError(f"{flag} has {numbers.size} numbers, but {cause}")
        found[port.name] = numbers
    return found


def _grouped(given: PerChannel | None) -> dict[str | None, list[Any]]:
    """The numbers after each `NAME:`, and under None those before any."""
    if given is None:
        return {}
    if isinstance(given, Mapping):
        return {name: _grouped(numbers).get(None, []) for name, numbers in given.items()}
    groups: dict[str | None, list[Any]] = {}
    name = None
    for word in np.ravel(np.array(given, object)).tolist():
        if isinstance(word, str):
            prefix, _, text = word.rpartition(":")
            name = prefix or name
            groups.setdefault(name, []).extend(filter(None, arguments.items(text)))
        else:
            groups.setdefault(name, []).append(word)
    return groups
