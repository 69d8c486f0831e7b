"""`--mean`, `--scale`, `--reverse-channels` and `--layout`, as ordinary ops on an input."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from xdsl.ir import SSAValue

from planish.dialects import dims, model, nn
from planish.dialects.dtypes import Array
from planish.dialects.inference import facts
from planish.dialects.model import Port
from planish.dialects.tensor import type_of
from planish.support.errors import PlanishError
from planish.support.option_names import option
from planish.transforms.surgery import arguments
from planish.transforms.surgery.arguments import Named, PerChannel, invalid
from planish.transforms.surgery.channels import FIRST, TO_OWN_LAYOUT, ChannelAxes, parse_layouts
from planish.transforms.surgery.editing.interface import Interface
from planish.transforms.surgery.for_target import implied_sizes


@dataclass
class _Steps:
    """The model computes `(reversed(transposed(x)) - mean) / scale` first."""

    axis: int | None = None
    """The axis of the channels in the original input, once an option has needed it."""
    order: tuple[int, ...] | None = None
    """The permutation from the new input to the original one."""
    reverses: bool = False
    mean: Array | None = None
    scale: Array | None = None

    def build(self, x: SSAValue) -> SSAValue:
        """The mean comes first, since padding keeps only it from folding into a convolution."""
        rank = len(facts(x).shape or ())
        if self.order:
            x = nn.Transpose(x, perm=self.order).result
        if self.mean is not None and self.mean.any():
            mean = self.mean[::-1] if self.reverses else self.mean
            x = nn.Subtract(x, self._by_channel(mean, rank)).result
        if self.reverses:
            x = nn.Gather(x, [2, 1, 0], axis=self.axis).result
        if self.scale is not None and (self.scale != 1).any():
            x = nn.Divide(x, self._by_channel(self.scale, rank)).result
        return x

    def undo(self, x: Array) -> Array:
        """Returns the new input that the steps turn into `x`."""
        x = x if self.scale is None else x * self._by_channel(self.scale, x.ndim)
        x = x if self.mean is None else x + self._by_channel(self.mean, x.ndim)
        x = np.flip(x, self.axis) if self.reverses else x
        return x.transpose(np.argsort(self.order)) if self.order else x

    def _by_channel(self, numbers: Array, rank: int) -> Array:
        if numbers.size == 1:
            return numbers.reshape(())
        assert self.axis is not None
        return numbers.reshape(-1, *[1] * (rank - 1 - self.axis))


def add(
    interface: Interface,
    mean: PerChannel | None,
    scale: PerChannel | None,
    reverse_channels: bool | Named,
    layout: Named | None,
) -> None:
    if mean is None and scale is None and not reverse_channels and not layout:
        return
    plan = _Preprocessing(interface)
    for name, axis in parse_layouts(layout).items():
        plan.lay_out(name, axis)
    for name, listed in _grouped(mean).items():
        numbers = _numbers(listed, "mean")
        plan.steps_for(name, numbers, "mean").mean = numbers
    for name, listed in _grouped(scale).items():
        if not (numbers := _numbers(listed, "scale")).all():
            raise PlanishError(f"{option('scale')} divides the input, so it cannot be 0")
        plan.steps_for(name, numbers, "scale").scale = numbers
    if reverse_channels is True:
        plan.reverse(None)
    elif reverse_channels:
        for name in arguments.words_of(reverse_channels):
            plan.reverse(name)
    for port in interface.inputs:
        if steps := plan.steps.get(port.name):
            _insert(interface, port, steps)


class _Preprocessing:
    """Settles the input and the axis that each option means. None stands for no name."""

    def __init__(self, interface: Interface) -> None:
        self._interface, self._axes = interface, ChannelAxes(interface)
        self.steps: dict[str, _Steps] = {}

    def lay_out(self, name: str | None, wanted: int) -> None:
        if name is None and wanted == FIRST and not self._axes.may_have_channels_last():
            self._axes.stated.update(dict.fromkeys(self._interface.input_named, FIRST))
            return
        port = self._axes.input(name, None, "layout")
        if port.rank != 4 and wanted != FIRST:
            raise invalid("layout", f"'{port.name}' is {facts(port.value)}, not of rank 4")
        self._axes.stated[port.name] = own = self._axes.for_layout(port)
        if own != wanted:
            self.steps[port.name] = _Steps(order=TO_OWN_LAYOUT[wanted])

    def steps_for(self, name: str | None, numbers: Array, keyword: str) -> _Steps:
        count = None if numbers.size == 1 else numbers.size
        port = self._axes.input(name, count, keyword)
        if not facts(port.value).dtype.is_float:
            raise invalid(keyword, f"the input '{port.name}' does not hold floats")
        steps = self.steps.setdefault(port.name, _Steps())
        if count is not None:
            steps.axis = self._axes.settle(port, count, keyword)
        return steps

    def reverse(self, name: str | None) -> None:
        keyword = "reverse_channels"
        port = self._axes.input(name, 3, keyword)
        steps = self.steps.setdefault(port.name, _Steps())
        steps.axis, steps.reverses = self._axes.settle(port, 3, keyword), True
        # Exporters often name the channel count, which the first convolution then fixes.
        count = facts(port.value).dims[steps.axis]
        if count != 3 and dims.substitute(count, implied_sizes(self._interface)) != 3:
            cause = f"'{port.name}' is {facts(port.value)}, and need not have 3 channels"
            fix = f"fix their count with {option('dim')} or {option('input_shapes')}"
            raise invalid(keyword, f"{cause}; {fix}")


def _insert(interface: Interface, port: Port, steps: _Steps) -> None:
    if port.default is not None or port.name in (out.name for out in interface.outputs):
        raise PlanishError(f"'{port.name}' has a default value or is an output too")
    old, type = port.value, port.value.type
    if steps.order:
        type = type_of(facts(old).with_shape(facts(old).dims[i] for i in np.argsort(steps.order)))
        for stale in (model.DIMS, model.EXTRAS):
            port.attributes.pop(stale, None)
        if sizes := interface.record.old_sizes.get(port.name):
            interface.record.old_sizes[port.name] = {steps.order[a]: n for a, n in sizes.items()}
    port.value = interface.new_argument(port.name, type)
    with interface.building():
        new = steps.build(port.value)
    interface.replace(old, new)
    interface.record.raw[port.name] = steps.undo


def numbers_in(given: PerChannel | None) -> list[float]:
    """All the numbers of a mean or a scale that has been applied."""
    return [float(number) for listed in _grouped(given).values() for number in listed]


def _numbers(listed: list[Any], keyword: str) -> Array:
    try:
        numbers = np.array([float(number) for number in listed])
    except (ValueError, TypeError):
        numbers = np.array([np.nan])
    if not numbers.size or not np.isfinite(numbers).all():
        raise PlanishError(f"{option(keyword)} takes numbers, as in 0.485,0.456,0.406")
    return numbers


def _grouped(given: PerChannel | None) -> dict[str | None, list[Any]]:
    """Returns the numbers after each `NAME:`, and under None those before any."""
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
