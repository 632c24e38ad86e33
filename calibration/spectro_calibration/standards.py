"""Judging the dark and the standard, and whether a calibration may still be used."""

import uuid
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np

from spectro_calibration.counts import (
    check_nonlinearity,
    pulse_peaks,
    tissue_counts,
    tissue_signal,
    used_pixels,
)
from spectro_core.calibration import Calibration, Recipe
from spectro_core.errors import CalibrationError
from spectro_core.frames import Capture, DetectorInfo, Frame, Settings
from spectro_core.spectrum import Modality

# Shares of the detector's full scale.
_MAX_DARK_STRUCTURE = 0.004
_MIN_WHITE_PEAK = 0.45
_MIN_WHITE_EVERYWHERE = 0.005
_MIN_FLUORESCENT_PEAK = 0.05
_MAX_DARK_AGE = timedelta(minutes=15)
_DARK_BANDS = 32


def judge_dark(frames: Sequence[Frame], detector: DetectorInfo, recipe: Recipe) -> None:
    """Refuse a dark with a spectrum in it: offset and dark current are nearly flat."""
    dark = tissue_counts(frames, used_pixels(detector, recipe)).mean(axis=0)
    bands = [band.mean() for band in np.array_split(dark, min(_DARK_BANDS, dark.size))]
    full_scale = detector.saturation_counts
    if np.ptp(bands) > _MAX_DARK_STRUCTURE * full_scale or dark.max() >= full_scale:
        raise CalibrationError("Light reached the probe. Cover its tip and take the dark again.")


def make_calibration(capture: Capture, detector: DetectorInfo, recipe: Recipe) -> Calibration:
    """Judge the frames of the standard against their dark, and date the result."""
    check_nonlinearity(detector)
    taken_at = capture.lit[-1].taken_at
    if len({frame.settings for frame in capture.dark + capture.lit}) > 1:
        raise CalibrationError("The settings changed after the dark. Take the dark again.")
    if taken_at - capture.dark[-1].taken_at > _MAX_DARK_AGE:
        raise CalibrationError("The dark is over 15 minutes old. Take the dark again.")
    pixels = used_pixels(detector, recipe)
    if tissue_counts(capture.lit, pixels).max() >= detector.saturation_counts:
        raise CalibrationError("The standard saturates the detector. Lower the light or exposure.")
    level = tissue_signal(capture, detector, pixels).mean(axis=0) / detector.saturation_counts
    if recipe.modality is Modality.FLUORESCENCE:
        _judge_reference(capture, detector, recipe)
        bright_enough = level.max() >= _MIN_FLUORESCENT_PEAK
    else:
        bright_enough = level.max() >= _MIN_WHITE_PEAK and level.min() >= _MIN_WHITE_EVERYWHERE
    if not bright_enough:
        raise CalibrationError(
            "The standard is too dim. Hold the probe flat on it, check the light, and try again."
        )
    expires_at = taken_at + timedelta(hours=recipe.valid_hours)
    return Calibration(str(uuid.uuid4()), detector, recipe, capture, taken_at, expires_at)


def _judge_reference(capture: Capture, detector: DetectorInfo, recipe: Recipe) -> None:
    peaks = pulse_peaks(capture, detector)
    if np.isnan(peaks).any():
        raise CalibrationError("The reference channel saturates. Attenuate it and try again.")
    typical = np.median(peaks)
    if typical < _MIN_FLUORESCENT_PEAK * detector.saturation_counts or (
        np.mean(peaks >= recipe.min_pulse * typical) < 0.75
    ):
        raise CalibrationError(
            "The reference sees weak or missing pulses. Check the laser and its fibres."
        )


def require_matching(calibration: Calibration, serial: str, settings: Settings) -> None:
    """Refuse frames of another device, or taken with other settings."""
    if serial != calibration.detector.serial:
        raise CalibrationError("The calibration belongs to another detector. Calibrate again.")
    if calibration.recipe.modality is Modality.REFLECTANCE:
        # Reflectance divides by the exposure, so that alone may differ.
        settings = replace(settings, exposure_ms=calibration.settings.exposure_ms)
    if settings != calibration.settings:
        raise CalibrationError("The settings changed since the calibration. Calibrate again.")


def require_in_date(calibration: Calibration, now: datetime) -> None:
    if now >= calibration.expires_at:
        hours = calibration.recipe.valid_hours
        raise CalibrationError(f"The calibration expired after {hours:g} hours. Calibrate again.")
    if now < calibration.taken_at - timedelta(minutes=1):
        raise CalibrationError("The clock was put back since the calibration. Calibrate again.")


def require_usable(
    calibration: Calibration | None,
    detector: DetectorInfo,
    recipe: Recipe,
    settings: Settings,
    now: datetime,
) -> Calibration:
    """Return the calibration if a site may be measured with it now."""
    if calibration is None:
        raise CalibrationError("The rig is not calibrated. Calibrate it first.")
    require_matching(calibration, detector.serial, settings)
    if not calibration.detector.is_same_as(detector) or calibration.recipe != recipe:
        raise CalibrationError("The rig changed since the calibration. Calibrate again.")
    require_in_date(calibration, now)
    return calibration
