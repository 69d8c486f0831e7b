"""Fourier transforms, as products with waves."""

import numpy as np

from planish.dialects import nn
from planish.dialects.dtypes import I64
from planish.dialects.op import NnOp
from planish.support.option_names import option
from planish.support.traversal import reachable
from planish.transforms.decompositions.base import Decomposition
from planish.transforms.rewrite.rule import ROUNDING, Declined, Outcome
from planish.transforms.toolkit.build import (
    Value,
    cast,
    length,
    moved_axis,
    number,
    part,
    plus,
    positions,
    static_size,
    tensor,
    times,
)
from planish.transforms.toolkit.reshape import reshaped

_LONGEST_FRAME = 4096
_LONGEST_TRANSFORM = 16384
"""The two matrices of a transform this long take 2 GB."""


def _light_users(op: NnOp) -> list[NnOp]:
    users = (use.operation for result in op.results for use in result.uses)
    return [u for u in users if isinstance(u, NnOp) and (u.elementwise or u.moves_data)]


class Fourier(Decomposition):
    def why_keep_phase(self, op: NnOp) -> Declined | None:
        if self.name in self.options.enable or self.target.kind.computes_ops:
            return None
        if not any(isinstance(later, nn.Atan) for later in reachable([op], _light_users)):
            return None
        cause = "the model takes its phase, which rounding flips between pi and -pi"
        return Declined(f"{cause}; allow that with {option('enable', self.name)}")


class StftToConv(Fourier):
    """stft(x) -> a convolution with windowed cosines and sines, for a real signal"""

    numerics = ROUNDING
    roots = (nn.STFT,)

    def decompose(self, op: nn.STFT) -> Outcome:
        signal, step = tensor(op.signal), tensor(op.frame_step).item
        if signal.dims[2:] not in ((), (1,)):
            return Declined("the signal is complex")
        if op.frame_length is not None:
            size = tensor(op.frame_length).item
        else:
            size = static_size(op.window, 0) if op.window else static_size(op.signal, 1)
        if step is None or size is None or size > _LONGEST_FRAME:
            return Declined("the frame's step and length are not small constants")
        if declined := self.why_keep_phase(op):
            return declined
        bins = size // 2 + 1 if op.onesided else size
        turns = np.outer(np.arange(bins), np.arange(size)) % size / size
        waves = np.stack([np.cos(2 * np.pi * turns), -np.sin(2 * np.pi * turns)], 1)
        waves[np.abs(waves) < 1e-15] = 0  # a real bin has no phase, not a tiny one
        weight: Value = number(waves.reshape(-1, 1, size), op)
        weight = weight if op.window is None else nn.Multiply(weight, op.window)
        samples = reshaped(op.signal, (signal.dims[0], 1, signal.dims[1]))
        spectrum = nn.Conv(samples, weight, kernel_shape=(size,), strides=(step,))
        return nn.Reshape(nn.Transpose(spectrum, perm=(0, 2, 1)), [0, 0, bins, 2])


class StftToDft(Fourier):
    """stft(x) -> the dft of its gathered frames"""

    numerics = ROUNDING
    roots = (nn.STFT,)

    def decompose(self, op: nn.STFT) -> Outcome:
        if declined := self.why_keep_phase(op):
            return declined
        signal = nn.Unsqueeze(op.signal, [2]) if tensor(op.signal).rank == 2 else op.signal
        size = length(op.window, 0) if op.window else length(signal, 1)
        size = size if op.frame_length is None else _count(op.frame_length)
        starts = nn.Range(0, plus(nn.Subtract(length(signal, 1), size), 1), _count(op.frame_step))
        places = nn.Add(nn.Unsqueeze(starts, [1]), nn.Range(0, size, 1))
        frames: Value = nn.Gather(signal, places, axis=1)
        if op.window is not None:
            frames = nn.Multiply(frames, nn.Unsqueeze(op.window, [1]))
        return nn.DFT(frames, onesided=op.onesided)


def _count(x: Value) -> Value:
    return reshaped(cast(x, I64), ())


class DftToProducts(Fourier):
    """dft(x) -> products with a matrix of cosines and one of sines"""

    numerics = ROUNDING
    roots = (nn.DFT,)

    def decompose(self, op: nn.DFT) -> Outcome:
        if (axis := op.known_axis) is None:
            return Declined("its axis is not constant")
        if op.runtimes_differ and not self.target.kind.computes_ops:
            return Declined("runtimes disagree where the bins do not suit the length")
        if isinstance(bins := tensor(op).dims[axis], int) and bins > _LONGEST_TRANSFORM:
            return Declined(f"it has more than {_LONGEST_TRANSFORM} bins")
        if declined := self.why_keep_phase(op):
            return declined
        size = times(plus(length(op.x, axis), -1), 2) if op.gives_reals else length(op.x, axis)
        size = size if op.length is None else _count(op.length)
        half = plus(nn.Divide(size, 2), 1)
        x = moved_axis(op.x, axis, -2)
        if op.length is not None:
            x = nn.Slice(x, [0], reshaped(half if op.gives_reals else size, (1,)), [-2])
        inputs = nn.Unsqueeze(positions(x, -2), [1])
        outputs = nn.Range(0, half if op.onesided and not op.inverse else size, 1)
        cosines, sines = _waves(op, inputs, outputs, size)
        real = part(x, 0)
        parts: list[Value] = [nn.MatMul(real, cosines), nn.MatMul(real, sines)]
        if static_size(x, -1) == 2:
            imaginary = part(x, 1)
            parts[0] = nn.Subtract(parts[0], nn.MatMul(imaginary, sines))
            parts[1] = nn.Add(parts[1], nn.MatMul(imaginary, cosines))
        kept = (nn.Unsqueeze(each, [-1]) for each in parts[: 1 if op.gives_reals else 2])
        return moved_axis(nn.Concat(*kept, axis=-1), -2, axis)


def _waves(op: nn.DFT, inputs: Value, outputs: Value, size: Value) -> tuple[Value, Value]:
    """Returns the real and imaginary parts of the factor from each input to each output."""

    def is_real(turns: Value) -> Value:
        return nn.Equal(nn.FloorMod(times(turns, 2), size), 0)

    dtype, turns = tensor(op).dtype, nn.FloorMod(nn.Multiply(inputs, outputs), size)
    share = nn.Divide(number(1, op), cast(size, dtype))
    angles = nn.Multiply(cast(turns, dtype), times(share, 2 * np.pi * (1 if op.inverse else -1)))
    waves = nn.Cos(angles), nn.Where(is_real(turns), 0, nn.Sin(angles))
    if not op.inverse:
        return waves
    # In half a spectrum, each other bin also stands for its mirror image.
    scale = nn.Where(is_real(inputs), share, times(share, 2)) if op.onesided else share
    return nn.Multiply(waves[0], scale), nn.Multiply(waves[1], scale)
