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
from planish.support.option_names import option
from planish.transforms.surgery import arguments
from planish.transforms.surgery.arguments import Named, invalid
from planish.transforms.surgery.editing.interface import Interface

FIRST, LAST = 1, 3
"""The axis of the channels in NCHW and in NHWC."""
TO_OWN_LAYOUT = {LAST: (0, 3, 1, 2), FIRST: (0, 2, 3, 1)}
"""Maps the new input's axis of channels to the permutation that gives the other layout."""

_LAYOUTS = {"nchw": FIRST, "nhwc": LAST}
_NORMALIZATIONS = (nn.InstanceNormalization, nn.BatchNormalization)
_KEEP_CHANNELS = (*_NORMALIZATIONS, nn.Resize, nn.Pool, nn.Pad, nn.Slice, nn.LinearQuantization)
_USUAL_COUNTS = (1, 3, 4)
"""The channel counts of grey, colour, and colour with opacity."""
_LARGEST_MATRIX = 4
"""An input with no longer axis holds a camera's matrix or the like, and no picture."""


def parse_layouts(given: Named | None) -> dict[str | None, int]:
    """Returns the axis that `--layout` wants for each input's channels. None is for no name."""
    if isinstance(given, Mapping):
        pairs = list(given.items())
    else:
        pairs = [word.rpartition(":")[::2] for word in arguments.words_of(given or ()) if word]
    layouts: dict[str | None, int] = {}
    for name, order in pairs:
        if (axis := _LAYOUTS.get(str(order).lower())) is None:
            raise PlanishError(f"{option('layout')} is nhwc or nchw, not '{order}'")
        if layouts.setdefault(name or None, axis) != axis:
            raise PlanishError(f"{option('layout')} gives one input both nhwc and nchw")
    return layouts


class ChannelAxes:
    def __init__(self, interface: Interface) -> None:
        self._interface = interface
        self.stated: dict[str, int] = {}
        """Maps an input's name to the axis of channels that an earlier option has settled."""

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

    def input(self, name: str | None, count: int | None, keyword: str) -> Port:
        """The named input, or the only one that could be meant and have `count` channels."""
        if name is not None:
            if name not in (ports := self._interface.input_named):
                raise arguments.unknown(keyword, "input", name, ports)
            return ports[name]
        if not (candidates := self._candidates()):
            raise invalid(keyword, "the model has no float input")
        candidates = [port for port in candidates if port.rank >= 2] or candidates
        if count is not None and len(candidates) > 1:
            candidates = [port for port in candidates if self._readings(port, count)]
            if not candidates:
                raise invalid(keyword, f"the model has no float input with {count} channels")
        if len(candidates) == 1:
            return candidates[0]
        pictures = [port for port in candidates if _may_be_picture(port)]
        if len(pictures) == 1 and self._is_picture(pictures[0]):
            return pictures[0]
        listed = ", ".join(f"'{port.name}'" for port in candidates)
        name = (pictures or candidates)[0].name
        example = option(keyword, name if keyword == "reverse_channels" else f"{name}:...")
        raise invalid(keyword, f"say which of {listed} is meant, as in {example}")

    def _candidates(self) -> list[Port]:
        """Returns the inputs that hold floats, and the pictures that come as bytes."""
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

    def settle(self, port: Port, count: int, keyword: str) -> int:
        """The axis of an input that is to have `count` channels."""
        readings, what = self._readings(port, count), f"'{port.name}' is {facts(port.value)}"
        if not readings:
            known = self.stated.get(port.name, min(self.of_layers(port), default=None))
            place = "" if known is None else f", with its channels on axis {known}"
            need = "needs 3 channels" if keyword == "reverse_channels" else f"has {count} numbers"
            raise PlanishError(f"{option(keyword)} {need}, but {what}{place}")
        if len(readings) > 1:
            axes = " or ".join(map(str, readings))
            fix = f"fix their count with {option('dim')} or {option('input_shapes')}"
            say = f"say {option('layout', f'{port.name}:nchw')} for axis 1"
            cause = f"{what}, so its channels could be on axis {axes}"
            raise invalid(keyword, f"{cause}; {fix}, or {say}")
        self.stated[port.name] = readings[0]
        return readings[0]

    def may_have_channels_last(self) -> bool:
        """Whether any input shows a sign of having its channels last."""
        return any(self._seems_last(port) for port in self._candidates())

    def _seems_last(self, port: Port) -> bool:
        if port.rank != 4:
            return False
        if axes := self.of_layers(port):
            return LAST in axes
        shape = facts(port.value).dims
        return shape[LAST] in _USUAL_COUNTS and shape[FIRST] not in _USUAL_COUNTS

    def for_layout(self, port: Port) -> int:
        """Returns an input's axis of channels: the first, as in ONNX, unless it shows otherwise."""
        axes, tensor = self.of_layers(port), facts(port.value)
        if axes <= {FIRST} and not self._seems_last(port):
            return FIRST
        if port.rank == 4 and (axes == {LAST} or (not axes and tensor.dims[LAST] == 3)):
            return LAST
        cause = f"'{port.name}' is {tensor}, and does not seem to have its channels on axis 1"
        raise invalid("layout", cause)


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
    if isinstance(op, _KEEP_CHANNELS):
        return [(op.operands[0], axis)]
    if isinstance(op, nn.Reshaping) and facts(result).shape and facts(result).dims[axis.index] == 1:
        return []  # any axis of size 1 could be its source
    if not (op.elementwise or op.moves_data) or (axes := operand_axes(result, axis)) is None:
        return []
    return [(value, own) for value, own in zip(op.inputs, axes, strict=True) if value and own]
