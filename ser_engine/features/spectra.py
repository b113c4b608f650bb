"""Short-time power in mel bands: the first stage of the MFCCs and of Whisper's input."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

RATE = 16_000
WINDOW_LENGTH = 400  # 25 ms
HOP_LENGTH = 160  # 10 ms
BLOCK_FRAMES = 256  # The spectra of one block fit in the CPU cache.


def split_frames(waveform: np.ndarray, *, reflect: bool = False) -> np.ndarray:
    """Return a view of shape (n_frames, WINDOW_LENGTH), with frame i centred on sample i · HOP_LENGTH."""
    padded = np.pad(waveform, WINDOW_LENGTH // 2, mode="reflect" if reflect else "constant")
    return sliding_window_view(padded, WINDOW_LENGTH)[::HOP_LENGTH]


def compute_mel_power(frames: np.ndarray, *, window: str, n_fft: int, n_mels: int) -> np.ndarray:
    """Return the power in Slaney's mel bands from 0 Hz to Nyquist, of shape (n_frames, n_mels)."""
    taper, weights = _design_filters(window, n_fft, n_mels)
    power = np.empty((len(frames), n_mels), np.float32)
    padded = np.zeros((min(len(frames), BLOCK_FRAMES), n_fft), np.float32)
    for start in range(0, len(frames), BLOCK_FRAMES):
        block = frames[start : start + BLOCK_FRAMES]
        np.multiply(block, taper, out=padded[: len(block), :WINDOW_LENGTH])
        components = fft.rfft(padded[: len(block)]).view(np.float32)
        power[start : start + len(block)] = np.square(components, out=components) @ weights
    return power


@cache
def _design_filters(window: str, n_fft: int, n_mels: int) -> tuple[np.ndarray, np.ndarray]:
    from librosa import filters  # Slow to import, and not needed when the features are cached.

    bank = filters.mel(sr=RATE, n_fft=n_fft, n_mels=n_mels)
    # One row for a bin's squared real part and one for its imaginary part: the product adds them up.
    return filters.get_window(window, WINDOW_LENGTH).astype(np.float32), np.repeat(bank.T, 2, axis=0)
