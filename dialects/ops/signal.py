"""Signal processing."""

import numpy as np

from planish.dialects import dims
from planish.dialects.dtypes import FLOAT, Array
from planish.dialects.errors import require
from planish.dialects.fields import Bool, Operand, OptionalOperand, indices, optional_indices
from planish.dialects.half_precision import HalfPrecision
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
