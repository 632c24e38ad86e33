"""Finding emission lines, to a fraction of a pixel."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from spectro_core.arrays import FloatArray

_BASELINE_NM = 12.0
_MIN_NOISE_UNITS = 8.0
_MIN_SHARE_OF_TALLEST = 0.001
_MAX_PEAKS = 80


@dataclass(frozen=True)
class Peak:
    """`centre` is the midpoint at half height and `width` the width there, both in pixels."""

    centre: float
    width: float
    height: float
    saturated: bool


def find_peaks(
    axis_nm: FloatArray, counts: FloatArray, saturation_counts: float | None
) -> list[Peak]:
    """Return the tallest lines that stand clear of the noise and of any continuum."""
    step_nm = abs(float(np.median(np.diff(axis_nm))))
    reach = int(np.clip(_BASELINE_NM / 2 / step_nm, 5, 200))
    signal = counts - _opening(counts, reach)
    signal -= np.median(signal)
    noise = 1.05 * np.median(np.abs(np.diff(counts)))
    floor = max(_MIN_NOISE_UNITS * noise, _MIN_SHARE_OF_TALLEST * signal.max(), 1e-300)
    # A file does not state its full scale, but clipped lines all stop at the same level.
    clipped = counts >= (saturation_counts or 0.995 * counts.max())
    clipping = saturation_counts is not None or (clipped.sum() >= 3 and _has_flat_top(counts))

    tops = 1 + np.flatnonzero((signal[1:-1] > signal[:-2]) & (signal[1:-1] >= signal[2:]))
    peaks: list[Peak] = []
    for top in sorted(tops[signal[tops] > floor], key=lambda i: -signal[i])[: 4 * _MAX_PEAKS]:
        left, right = (_half_height(signal, top, direction, reach) for direction in (-1, 1))
        if left is not None and right is not None and right - left > 1.05:  # Else a hot pixel.
            peak = Peak(
                (left + right) / 2, right - left, signal[top], bool(clipping and clipped[top])
            )
            if all(abs(peak.centre - other.centre) > other.width / 2 for other in peaks):
                peaks.append(peak)
    return peaks[:_MAX_PEAKS]


def _has_flat_top(counts: FloatArray) -> bool:
    return bool((counts >= counts.max() - 1e-4 * np.ptp(counts)).sum() >= 2)


def _opening(counts: FloatArray, reach: int) -> FloatArray:
    """Return the continuum: what is left when everything narrower than the reach is cut off."""
    for extreme in (np.min, np.max):
        counts = extreme(sliding_window_view(np.pad(counts, reach, "edge"), 2 * reach + 1), axis=1)
    return counts


def _half_height(signal: FloatArray, top: int, direction: int, reach: int) -> float | None:
    """Find where one flank falls to half. A shoulder of a taller line has no such point."""
    flank = signal[top::direction][: reach + 1]
    below = np.flatnonzero(flank <= flank[0] / 2)
    if below.size == 0 or flank[: below[0]].max() > flank[0]:
        return None
    outer = below[0]
    inward = (flank[0] / 2 - flank[outer]) / (flank[outer - 1] - flank[outer])
    return float(top + direction * (outer - inward))
