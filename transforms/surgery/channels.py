"""Finds the input that a preprocessing flag means, and its axis of channels.

The layers that read an input show that axis best, and its sizes next. Where more than one reading
is left, the user is asked.
"""

from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property

from xdsl.ir import SSAValue

from planish.analysis.axes import Axis, operand_axes
from planish.dialects import dims, nn
from planish.dialects.dtypes import U8
from planish.dialects.inference import facts
from planish.dialects.model import Port
from planish.dialects.op import NnOp
from planish.support.errors import PlanishError
from planish.transforms.surgery import arguments
from planish.transforms.surgery.arguments import Named
from planish.transforms.surgery.editing.interface import Interface

FIRST, LAST = 1, 3
"""The axis of the channels in NCHW and in NHWC."""
TO_OWN_LAYOUT = {LAST: (0, 3, 1, 2), FIRST: (0, 2, 3, 1)}
"""By the new input's axis of channels: the permutation to the other layout."""

_LAYOUTS = {"nchw": FIRST, "nhwc": LAST}
_USUAL_COUNTS = (1, 3, 4)
"""Grey, colour, and colour with opacity."""
_LARGEST_MATRIX = 4
"""An input with no longer axis holds a camera's matrix or the like, and no picture."""


def parse_layouts(given: Named | None) -> dict[str | None, int]:
    """The axis that `--layout` wants the channels on, by input; under None if it names none."""
    if isinstance(given, Mapping):
        pairs = list(given.items())
    else:
        words = [given] if isinstance(given, str) else given or ()
        pairs = [word.rpartition(":")[::2] for word in words if word]
    layouts: dict[str | None, int] = {}
    for name, order in pairs:
        if (axis := _LAYOUTS.get(str(order).lower())) is None:
            raise PlanishError(f"--layout is nhwc or nchw, not '{order}'")
        if layouts.setdefault(name or None, axis) != axis:
            raise PlanishError("--layout gives one input both nhwc and nchw")
    return layouts


class ChannelAxes:
    def __init__(self, interface: Interface) -> None:
        self._interface = interface
        self.stated: dict[str, int] = {}
        """By input: the axis that an earlier flag has settled."""

    def of_layers(self, port: Port) -> set[int]:
        """The axes of the input that a convolution takes as its channels."""
        return {axis.index for axis in self._read_as_channels[port.value] if not axis.is_merged}

    @cached_property
    def _read_as_channels(self) -> Mapping[SSAValue, set[Axis]]:
        found = defaultdict[SSAValue, set[Axis]](set)
        for op in reversed(list(self._interface.block.ops)):
            if isinstance(op, nn.Convolution):
                found[op.operands[0]].add(Axis(1))
            elif isinstance(op, NnOp):
                for result in op.results:
                    for axis in found.pop(result, ()):
                        for value, source in _sources(op, result, axis):
                            found[value].add(source)
        return found

    def input(self, name: str | None, count: int | None, flag: str) -> Port:
        """The named input, or the only one that could be meant and have `count` channels."""
        if name is not None:
            if name not in (ports := self._interface.input_named):
                raise arguments.unknown(flag, "input", name, ports)
            return ports[name]
        if not (candidates := self._candidates()):
            raise PlanishError(f"{flag}: the model has no float input")
        candidates = [port for port in candidates if port.rank >= 2] or candidates
        if count is not None and len(candidates) > 1:
            candidates = [port for port in candidates if self._readings(port, count)]
            if not candidates:
                raise PlanishError(f"{flag}: the model has no float input with {count} channels")
        if len(candidates) == 1:
            return candidates[0]
        pictures = [port for port in candidates if _may_be_picture(port)]
        if len(pictures) == 1 and self._is_picture(pictures[0]):
            return pictures[0]
        listed = ", ".join(f"'{port.name}'" for port in candidates)
        example = (pictures or candidates)[0].name + (
            "" if flag == "--reverse-channels" else ":..."
        )
        raise PlanishError(f"{flag}: say which of {listed} is meant, as in {flag} {example}")

    def _candidates(self) -> list[Port]:
        """Floats, and pictures that come as bytes."""
        found = []
        for port in self._interface.inputs:
            dtype = facts(port.value).dtype
            if port.default is None and (dtype.is_float or (dtype is U8 and port.rank >= 3)):
                found.append(port)
        return found

    def _is_picture(self, port: Port) -> bool:
        shape = facts(port.value).dims
        if axes := self.of_layers(port):
            counts = [shape[axis] for axis in axes]
            is_usual = all(not isinstance(n, int) or n in _USUAL_COUNTS for n in counts)
            return is_usual and port.rank >= 4
        return port.rank >= 4 and 3 in (shape[1], shape[-1])

    def _readings(self, port: Port, count: int) -> list[int]:
        """The axes that could hold `count` channels. One of that size outranks an open one."""
        shape = facts(port.value).shape or ()
        if self.stated.get(port.name, len(shape)) < len(shape):
            axes = {self.stated[port.name]}
        elif not (axes := self.of_layers(port)) and shape:
            axes = {min(1, len(shape) - 1), len(shape) - 1}
            if len(shape) in (3, 5) and shape[-3] == count:  # no batch, or a batch of videos
                axes.add(len(shape) - 3)
        possible = [axis for axis in sorted(axes) if not dims.differ(shape[axis], count)]
        return [axis for axis in possible if shape[axis] == count] or possible

    def settle(self, port: Port, count: int, flag: str) -> int:
        """The axis of an input that is to have `count` channels."""
        readings, what = self._readings(port, count), f"'{port.name}' is {facts(port.value)}"
        if not readings:
            known = self.stated.get(port.name, min(self.of_layers(port), default=None))
            place = "" if known is None else f", with its channels on axis {known}"
            need = "needs 3 channels" if flag == "--reverse-channels" else f"has {count} numbers"
            raise PlanishError(f"{flag} {need}, but {what}{place}")
        if len(readings) > 1:
            axes = " or ".join(map(str, readings))
            raise PlanishError(
                f"{flag}: {what}, so its channels could be on axis {axes}; fix their count with "
                f"--dim or --input-shapes, or say --layout {port.name}:nchw for axis 1"
            )
        self.stated[port.name] = readings[0]
        return readings[0]

    def may_have_channels_last(self) -> bool:
        """Whether any input shows a sign of it."""
        return any(self._seems_last(port) for port in self._candidates())

    def _seems_last(self, port: Port) -> bool:
        if port.rank != 4:
            return False
        if axes := self.of_layers(port):
            return LAST in axes
        shape = facts(port.value).dims
        return shape[LAST] in _USUAL_COUNTS and shape[FIRST] not in _USUAL_COUNTS

    def for_layout(self, port: Port) -> int:
        """The original's axis of channels: the first, as in ONNX, unless it shows otherwise."""
        axes, tensor = self.of_layers(port), facts(port.value)
        if axes <= {FIRST} and not self._seems_last(port):
            return FIRST
        if port.rank == 4 and (axes == {LAST} or (not axes and tensor.dims[LAST] == 3)):
            return LAST
        cause = f"'{port.name}' is {tensor}, and does not seem to have its channels on axis 1"
        raise PlanishError(f"--layout: {cause}")


def _may_be_picture(port: Port) -> bool:
    shape = facts(port.value).shape
    if shape is None or len(shape) > 3:
        return True
    is_matrix = all(isinstance(size, int) and size <= _LARGEST_MATRIX for size in shape[1:])
    return len(shape) == 3 and not is_matrix


def _sources(op: NnOp, result: SSAValue, axis: Axis) -> list[tuple[SSAValue, Axis]]:
    """The operands' axes from which the result has these channels."""
    if isinstance(op, nn.Concat):
        return [(value, axis) for value in op.values]
    if isinstance(op, nn.Resize | nn.Pool | nn.Pad | nn.Slice | nn.InstanceNormalization):
        return [(op.operands[0], axis)]
    if isinstance(op, nn.BatchNormalization | nn.LinearQuantization):
        return [(op.operands[0], axis)]
    if isinstance(op, nn.Reshaping) and facts(result).shape and facts(result).dims[axis.index] == 1:
        return []  # any axis of size 1 could be its source
    if not (op.elementwise or op.moves_data) or (axes := operand_axes(result, axis)) is None:
        return []
    return [(value, own) for value, own in zip(op.inputs, axes, strict=True) if value and own]
