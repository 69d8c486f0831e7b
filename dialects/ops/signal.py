"""Signal processing."""

import numpy as np
from xdsl.ir import SSAValue

from planish.dialects import dims
from planish.dialects.axis_maps import AxisMap, batch_first
from planish.dialects.dtypes import FLOAT, Array
from planish.dialects.errors import require
from planish.dialects.fields import Bool, Operand, OptionalOperand, indices, optional_indices
from planish.dialects.half_precision import HalfPrecision
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.tensor import Tensor


class STFT(NnOp):
    """The Fourier transform of each frame of `signal`, as [batch, frames, bins, 2].

    `signal` is [batch, samples], with a last axis of 1 if it is real or 2 if it is complex.
    """

    name = "nn.stft"
    half_precision = HalfPrecision.OVERFLOWS
    signal = Operand(FLOAT)
    frame_step = indices()
    window = OptionalOperand(FLOAT)
    frame_length = optional_indices()
    onesided = Bool(True)
    sample_map = batch_first("signal")

    def infer(
        self, signal: Tensor, frame_step: Tensor, window: Tensor | None, frame_length: Tensor | None
    ) -> Tensor:
        require(signal.rank in (2, 3), f"{signal} must have rank 2 or 3")
        (batch, samples, *_), step = signal.dims, frame_step.as_count()
        require(step != 0, "'frame_step' is 0")
        length = samples if window is None else window.dims_of_rank(1)[0]
        length = length if frame_length is None else frame_length.as_count()
        require(not dims.at_most(samples + 1, length), "a frame is longer than the signal")
        bins = length // 2 + 1 if self.onesided else length
        return signal.with_shape((batch, (samples - length) // step + 1, bins, 2))

    def compute(
        self, signal: Array, frame_step: Array, window: Array | None, frame_length: Array | None
    ) -> Array:
        parts = np.atleast_3d(signal).astype(np.float64)
        samples = parts[..., 0] + (1j * parts[..., 1] if parts.shape[2] == 2 else 0)
        length = samples.shape[1] if window is None else len(window)
        length = length if frame_length is None else frame_length.item()
        frames = np.lib.stride_tricks.sliding_window_view(samples, length, 1)[
            :, :: frame_step.item()
        ]
        spectrum = np.fft.fft(frames if window is None else frames * window.astype(np.float64))
        spectrum = spectrum[..., : length // 2 + 1] if self.onesided else spectrum
        return np.stack([spectrum.real, spectrum.imag], -1)


class DFT(NnOp):
    """The Fourier transform along `axis`, by default the last before that of the complex parts.

    That one has size 1 for real numbers, and else 2. `x` is cut or padded to `length`. With
    `onesided`, a real signal gives half its spectrum, or the inverse takes half and is real.
    """

    name = "nn.dft"
    half_precision = HalfPrecision.OVERFLOWS
    x = Operand(FLOAT)
    length = optional_indices()
    axis = optional_indices()
    inverse = Bool(False)
    onesided = Bool(False)

    @property
    def known_axis(self) -> int | None:
        given = -2 if self.axis is None else facts(self.axis).item
        return None if given is None else facts(self.x).axis(int(given))

    @property
    def gives_reals(self) -> bool:
        return self.inverse and self.onesided

    @property
    def runtimes_differ(self) -> bool:
        """Runtimes differ on half a spectrum that has too many or too few bins for `length`."""
        if not self.gives_reals or self.length is None:
            return False
        if facts(self.x).shape is None or (along := self.known_axis) is None:
            return True
        return facts(self.length).as_count() // 2 + 1 != facts(self.x).dims[along]

    def infer(self, x: Tensor, length: Tensor | None, axis: Tensor | None) -> Tensor:
        require(x.rank > 1, f"{x} needs an axis before that of the complex parts")
        require(not dims.at_most(3, x.dims[-1]), f"the last axis of {x} must have size 1 or 2")
        parts = 1 if self.gives_reals else 2
        if (along := self.known_axis) is None:
            keeps_sizes = length is None and not self.onesided
            return x.with_shape(
                (*(n if keeps_sizes else dims.unknown() for n in x.dims[:-1]), parts)
            )
        require(along < x.rank - 1, "'axis' is that of the complex parts")
        size = 2 * (x.dims[along] - 1) if self.gives_reals else x.dims[along]
        size = size if length is None else length.as_count()
        bins = size // 2 + 1 if self.onesided and not self.inverse else size
        return x.with_dim(along, bins).with_dim(x.rank - 1, parts)

    def compute(self, x: Array, length: Array | None, axis: Array | None) -> Array:
        along = (-2 if axis is None else axis.item()) % x.ndim
        parts, size = x.astype(np.float64), None if length is None else length.item()
        signal = parts[..., 0] + (1j * parts[..., 1] if parts.shape[-1] == 2 else 0)
        if self.gives_reals:
            return np.fft.irfft(signal, size, along)[..., None]
        spectrum = (np.fft.ifft if self.inverse else np.fft.fft)(signal, size, along)
        if self.onesided:
            spectrum = spectrum.take(np.arange(spectrum.shape[along] // 2 + 1), along)
        return np.stack([spectrum.real, spectrum.imag], -1)

    def sample_map(self, result: SSAValue, axis: int) -> AxisMap:
        is_apart = self.known_axis not in (None, axis) and axis < facts(result).rank - 1
        return [axis] if is_apart else None
