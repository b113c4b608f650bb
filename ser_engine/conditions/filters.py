"""Zero-phase low-pass and high-pass filters."""

from functools import lru_cache

import numpy as np
import scipy  # Loads scipy.fft on first use, which `clean` never needs.
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from ser_engine.conditions.level import restore_rms
from ser_engine.conditions.options import check_options
from ser_engine.errors import EngineError
from ser_engine.features.waveform import validate_waveform

FILTER_ORDER = 9
_RESPONSE_PERIODS = 10  # The impulse response falls by over 100 dB within this many periods of the cut-off.
_MIN_BLOCK_SAMPLES = 2048


def apply_lowpass(samples: ArrayLike, rate: int, *, hz: float) -> np.ndarray:
    """Attenuate frequencies above `hz` with zero phase, and restore the RMS.

    The gain is a ninth-order Butterworth magnitude, ``(1 + (f / hz) ** 18) ** -0.5``: −3 dB at `hz`, then
    54 dB per octave.

    Parameters
    ----------
    samples : array-like of shape (n_samples,)
    rate : int
        The sample rate in Hz.
    hz : float
        The cut-off, from 20 Hz to below ``rate / 2``.

    Returns
    -------
    ndarray of shape (n_samples,), dtype float32
    """
    return _apply_filter(samples, rate, hz, FILTER_ORDER)


def apply_highpass(samples: ArrayLike, rate: int, *, hz: float) -> np.ndarray:
    """Attenuate frequencies below `hz` with zero phase, and restore the RMS.

    The gain is ``(1 + (hz / f) ** 18) ** -0.5``: −3 dB at `hz`, then 54 dB per octave.

    Parameters
    ----------
    samples : array-like of shape (n_samples,)
    rate : int
        The sample rate in Hz.
    hz : float
        The cut-off, from 20 Hz to below ``rate / 2``.

    Returns
    -------
    ndarray of shape (n_samples,), dtype float32
    """
    return _apply_filter(samples, rate, hz, -FILTER_ORDER)


def check_nyquist(hz: float, rate: float, name: str = "hz") -> None:
    """Raise `EngineError` unless `hz`, which the message calls `name`, is below half of `rate`."""
    if hz >= rate / 2:
        raise EngineError(
            f"{name} must be below the Nyquist frequency, {rate / 2:g} Hz at a sample rate of {rate:g} Hz; "
            f"got {hz:g} Hz."
        )


def compute_butterworth_gain(frequencies: np.ndarray, hz: float, order: int) -> np.ndarray:
    """Return the float32 magnitude of a low-pass at `frequencies`; of a high-pass if `order` is negative."""
    with np.errstate(divide="ignore", over="ignore"):
        return ((1 + (frequencies / hz) ** (2 * order)) ** -0.5).astype(np.float32)


def _apply_filter(samples: ArrayLike, rate: int, hz: float, order: int) -> np.ndarray:
    """Filter by overlap-save. A batch of short transforms is vectorised; a single long one is not."""
    waveform = validate_waveform(samples, rate)
    check_options(hz=hz)
    check_nyquist(hz, rate)
    gain, margin = _design_filter(rate, hz, order)
    block_length = 2 * (len(gain) - 1)
    hop = block_length - 2 * margin
    padded = np.zeros(-(-len(waveform) // hop) * hop + 2 * margin, np.float32)
    padded[margin : margin + len(waveform)] = waveform
    spectra = scipy.fft.rfft(sliding_window_view(padded, block_length)[::hop])
    spectra *= gain
    filtered = scipy.fft.irfft(spectra, overwrite_x=True)[:, margin:-margin].ravel()
    return restore_rms(filtered[: len(waveform)], waveform)


@lru_cache(maxsize=64)
def _design_filter(rate: int, hz: float, order: int) -> tuple[np.ndarray, int]:
    """Return the gain at each bin of a block, and the impulse response's half-length in samples."""
    margin = max(128, round(_RESPONSE_PERIODS * rate / hz))
    block_length = max(_MIN_BLOCK_SAMPLES, 1 << (8 * margin).bit_length())
    response = scipy.fft.irfft(
        compute_butterworth_gain(scipy.fft.rfftfreq(block_length, 1 / rate), hz, order)
    )
    response[margin + 1 : -margin] = 0  # Makes the convolution of a block exactly linear.
    return scipy.fft.rfft(response).real.astype(np.complex64), margin
