"""From raw counts to counts that are proportional to light."""

from collections.abc import Sequence

import numpy as np
from numpy.polynomial.polynomial import polyval

from spectro_core.arrays import FloatArray
from spectro_core.calibration import Recipe
from spectro_core.errors import CalibrationError
from spectro_core.frames import Capture, DetectorInfo, Frame

_PEAK_PIXELS = 15


def used_pixels(detector: DetectorInfo, recipe: Recipe) -> slice:
    """Return the pixels that the stored spectrum is made from."""
    axis, margin_nm = detector.wavelengths_nm, recipe.step_nm or 0.0
    first = np.searchsorted(axis, recipe.low_nm - margin_nm, side="right") - 1
    last = np.searchsorted(axis, recipe.high_nm + margin_nm)
    return slice(max(int(first), 0), int(last) + 1)


def tissue_counts(frames: Sequence[Frame], pixels: slice) -> FloatArray:
    return np.array([frame.tissue[pixels] for frame in frames], dtype=float)


def linearised(counts: FloatArray, detector: DetectorInfo) -> FloatArray:
    """Undo the detector's nonlinearity in dark-subtracted counts."""
    return counts / np.asarray(polyval(counts, detector.nonlinearity))


def check_nonlinearity(detector: DetectorInfo) -> None:
    """Refuse stored coefficients that would distort counts, as a blank memory's zeros do."""
    response = polyval(np.linspace(0, detector.saturation_counts, 64), detector.nonlinearity)
    if not np.all((response > 0.5) & (response < 1.5)):
        raise CalibrationError(
            f"The nonlinearity coefficients of {detector.name} are not plausible. "
            "Have them restored before measuring."
        )


def tissue_signal(capture: Capture, detector: DetectorInfo, pixels: slice) -> FloatArray:
    """Return the dark-subtracted, linear counts of each lit frame: (frames, pixels)."""
    dark = tissue_counts(capture.dark, pixels).mean(axis=0)
    return linearised(tissue_counts(capture.lit, pixels) - dark, detector)


def pulse_peaks(capture: Capture, detector: DetectorInfo) -> FloatArray:
    """Return each pulse's reference peak: 0 where it is missing, NaN where it is saturated.

    The peak is found on all pulses together and read as a median of the pixels around it,
    so that no single pixel can set it.
    """
    darks = [frame.reference for frame in capture.dark if frame.reference is not None]
    present = np.array([frame.reference is not None for frame in capture.lit])
    peaks = np.zeros(present.size)
    if not darks or not present.any():
        return peaks
    raw = np.array([f.reference for f in capture.lit if f.reference is not None], dtype=float)
    signal = raw - np.mean(darks, axis=0)
    # Leaving out each pixel's highest reading keeps a cosmic ray from moving the peak.
    typical = signal.sum(axis=0) - signal.max(axis=0) * (len(signal) > 1)
    width = min(_PEAK_PIXELS, typical.size)
    first = int(np.convolve(typical, np.ones(width), mode="valid").argmax())
    heights = linearised(np.sort(signal[:, first : first + width])[:, width // 2], detector)
    peaks[present] = np.where(raw.max(axis=1) >= detector.saturation_counts, np.nan, heights)
    return peaks
