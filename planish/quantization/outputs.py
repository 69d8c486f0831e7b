"""Protects a model's outputs from static quantisation, which clips to the calibrated range."""

from collections.abc import Iterator, Mapping

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue

from planish.analysis.constants import is_constant
from planish.analysis.origins import ancestors
from planish.dialects import model, names, nn
from planish.dialects.dtypes import Array
from planish.dialects.inference import facts, walk
from planish.dialects.interfaces import tied_operands
from planish.dialects.op import NnOp
from planish.support.errors import PlanishError
from planish.support.option_names import option
from planish.support.traversal import reachable

_LAYERS = (nn.Convolution, nn.BatchedProduct, nn.Gemm, nn.Einsum, nn.Recurrent)
_AFFINE = (*_LAYERS, nn.Add, nn.Subtract, nn.Multiply, nn.Divide)
_FEWEST_LEVELS = 16
"""A part of an output that gets fewer has lost most of what it says."""
_FEWEST_OBSERVATIONS, _GAP_BETWEEN_UNITS = 8, 16


def after_last_layers(module: ModuleOp) -> set[SSAValue]:
    """The outputs, and the values between them and the layers that they come from.

    A term of a residual sum that later layers read is an inner activation, and does not count.
    """
    layers = (op for op in walk(module) if isinstance(op, _LAYERS))
    inner = ancestors(x for op in layers for x in op.operands)
    found, pending = set[SSAValue](), list(model.returned(model.main_function(module)).operands)
    while pending:
        if (value := pending.pop()) in found or is_constant(value):
            continue
        found.add(value)
        op = value.owner
        if not isinstance(op, NnOp) or isinstance(op, (*_LAYERS, nn.ShapeOf, nn.Size)):
            continue
        is_residual = isinstance(op, nn.Add) and not any(map(is_constant, op.operands))
        pending += (x for x in op.operands if not (is_residual and x in inner))
        pending += (x for region in op.regions for x in nn.terminator(region).values)
    return found


class Peaks:
    """The largest magnitudes that calibration saw in a value, at each index of each axis."""

    def __init__(self, value: SSAValue) -> None:
        shape = facts(value).shape or ()
        self._axes = [axis for axis, size in enumerate(shape) if isinstance(size, int) and size > 1]
        self._elements = 0
        self._by_axis: dict[int, Array] = {}
        self.overall = 0.0

    def add(self, x: Array) -> None:
        x = np.abs(x)
        self.overall = max(self.overall, float(x.max(initial=0)))
        self._elements += x.size
        for axis in self._axes:
            peaks = np.moveaxis(x, axis, 0).reshape(x.shape[axis], -1).max(1, initial=0)
            self._by_axis[axis] = np.maximum(self._by_axis.get(axis, 0), peaks)

    def of_small_channels(self) -> Iterator[float]:
        """The peak of each group of channels that lies far below the next, as in other units."""
        for peaks in self._by_axis.values():
            if self._elements >= _FEWEST_OBSERVATIONS * len(peaks):
                rising = np.sort(peaks)
                yield from rising[:-1][rising[1:] > _GAP_BETWEEN_UNITS * rising[:-1]].tolist()


def parts_of(value: SSAValue) -> Iterator[SSAValue]:
    """The computed values whose elements `value` holds, such as the operands of a Concat."""
    found = reachable([value], _moved_from)
    return (each for each in found if not _moved_from(each) and not is_constant(each))


def _moved_from(value: SSAValue) -> list[SSAValue]:
    if isinstance(op := value.owner, NnOp) and (op.moves_data or isinstance(op, nn.Scattering)):
        return tied_operands(op)
    return []


def require_one_scale(port: model.Port, scale: float, peaks: Mapping[SSAValue, Peaks]) -> None:
    """Refuses an 8-bit output with a part that its scale would wipe out, as boxes do to scores."""
    parts = list(parts_of(port.value))
    for part in parts:
        # After a softmax or a rectifier, a small channel is a rare one, not one in other units.
        is_affine = isinstance(part.owner, _AFFINE)
        sizes = [peaks[part].overall] if len(parts) > 1 else []
        sizes += peaks[part].of_small_channels() if is_affine else ()
        if lost := [size for size in sizes if 0 < size < _FEWEST_LEVELS * scale]:
            name = names.value_name(part) or part.name_hint
            raise PlanishError(
                f"the parts of the output '{port.name}' cannot share one 8-bit scale: a level is "
                f"{scale:.3g}, and values from '{name}' reach only {max(lost):.3g}; make each "
                f"part an output with {option('outputs')}, or leave out "
                f"{option('convert_interface')}"
            )
