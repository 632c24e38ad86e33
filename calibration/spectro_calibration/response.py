"""A detector's spectral response, from a standard lamp."""

import numpy as np

from spectro_calibration.counts import used_pixels
from spectro_core.arrays import FloatArray
from spectro_core.calibration import Recipe
from spectro_core.errors import CalibrationError
from spectro_core.frames import DetectorInfo

_MIN_COUNTS = 0.002  # Of full scale: below it, noise would be frozen into every spectrum.
_MAX_ROUGHNESS = 0.1
_SECOND_RADIATION_NM_K = 1.4388e7


def black_body(wavelengths_nm: FloatArray, temperature_k: float) -> FloatArray:
    """Return the relative spectral radiance, for a lamp known only by its colour temperature."""
    return np.asarray(
        wavelengths_nm**-5.0 / np.expm1(_SECOND_RADIATION_NM_K / (wavelengths_nm * temperature_k))
    )


def spectral_response(
    detector: DetectorInfo,
    recipe: Recipe,
    signal: FloatArray,
    lamp_nm: FloatArray,
    lamp: FloatArray,
) -> FloatArray:
    """Return each pixel's relative sensitivity: 1 at the peak, and outside the recipe's range."""
    pixels = used_pixels(detector, recipe)
    nm, counts = detector.wavelengths_nm[pixels], signal[pixels]
    low, high = max(nm[0], recipe.low_nm), min(nm[-1], recipe.high_nm)
    if lamp_nm[0] > low or lamp_nm[-1] < high or not lamp.min() > 0:
        raise CalibrationError(
            f"The lamp's certificate must cover {recipe.low_nm:g}-{recipe.high_nm:g} nm, "
            "with values above 0."
        )
    if counts.min() < _MIN_COUNTS * detector.saturation_counts:
        raise CalibrationError(
            f"The lamp is too dim at {nm[counts.argmin()]:.0f} nm. Bring it closer and try again."
        )
    if np.abs(np.diff(np.log(counts), 2)).max() > 4 * _MAX_ROUGHNESS:
        raise CalibrationError("This spectrum has lines or spikes. Use a tungsten standard lamp.")
    # A certificate's steps are coarse, and a lamp's curve is nearly straight in its logarithm.
    sensitivity = counts / np.exp(np.interp(nm, lamp_nm, np.log(lamp)))
    response = np.ones(signal.size)
    response[pixels] = sensitivity / sensitivity.max()
    return response
