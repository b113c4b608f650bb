"""The model's 31 channels, its 12 modulation filters, and the 283 pairs of them that it keeps."""

import numpy as np

RATE = 32_000  # At 16 kHz, the top channel's filters would pass Nyquist.


def _compute_erb_centres(min_hz: float, max_hz: float) -> np.ndarray:
    """Return frequencies in Hz that are one ERB apart and centred between `min_hz` and `max_hz`."""
    low, high = 9.2645 * np.log1p(0.00437 * np.array([min_hz, max_hz]))
    steps = np.arange(int(high - low) + 1)
    return np.expm1(((low + high) / 2 + steps - steps.mean()) / 9.2645) / 0.00437


CHANNEL_HZ = _compute_erb_centres(80, 8000)
MODULATION_HZ = np.array([0, 5, 10, *(50 / 3 * (5 / 3) ** np.arange(9))])

# KEPT[channel, modulation filter]. `map[KEPT] = features[:283]` arranges the means for plotting.
KEPT = np.minimum(CHANNEL_HZ / 4, 1000)[:, None] > MODULATION_HZ

COLUMNS = tuple(
    f"{statistic}_{CHANNEL_HZ[channel]:.0f}_{MODULATION_HZ[band]:.0f}"
    for statistic in ("mean", "std")
    for channel, band in np.argwhere(KEPT)
)
