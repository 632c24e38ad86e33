"""The spectrum of a site, from its frames and a calibration."""

import numpy as np

from spectro_calibration import quality
from spectro_calibration.counts import pulse_peaks, tissue_counts, tissue_signal, used_pixels
from spectro_calibration.standards import require_in_date, require_matching
from spectro_core.arrays import FloatArray
from spectro_core.calibration import Calibration
from spectro_core.errors import CalibrationError
from spectro_core.frames import Capture
from spectro_core.spectrum import Modality, Spectrum, resample


class Correction:
    """Applies one calibration. What depends on the calibration alone is worked out once."""

    def __init__(self, calibration: Calibration) -> None:
        self.calibration = calibration
        detector, recipe, capture = calibration.detector, calibration.recipe, calibration.capture
        self._pixels = used_pixels(detector, recipe)
        self._pixels_nm = detector.wavelengths_nm[self._pixels]
        self.wavelengths_nm = recipe.wavelengths_nm(detector)
        self._dark_level = tissue_counts(capture.dark, self._pixels).mean()
        if recipe.modality is Modality.REFLECTANCE:
            white = tissue_signal(capture, detector, self._pixels)
            self._perfect_white_per_ms = white[quality.spike_free(white)].mean(axis=0) / (
                calibration.settings.exposure_ms * recipe.standard_reflectance
            )
        else:
            self._calibrated_peak = float(np.median(pulse_peaks(capture, detector)))

    def pulse_levels(self, capture: Capture) -> FloatArray:
        """Return each pulse's energy as a share of the pulses at calibration."""
        return pulse_peaks(capture, self.calibration.detector) / self._calibrated_peak

    def spectrum(self, capture: Capture) -> Spectrum:
        """Correct and average a site's frames.

        Raises
        ------
        CalibrationError
            If the frames do not belong with this calibration.
        RetakeError
            If they are spoiled.
        """
        detector, recipe = self.calibration.detector, self.calibration.recipe
        self._require_own_frames(capture)
        raw = tissue_counts(capture.dark + capture.lit, self._pixels)
        quality.check_saturation(raw, detector.saturation_counts)
        signal = tissue_signal(capture, detector, self._pixels)
        stray = raw[: len(capture.dark)].mean() - self._dark_level
        quality.check_room_light(stray, signal.mean(), recipe)

        if recipe.modality is Modality.REFLECTANCE:
            per_frame = signal / (capture.lit[0].settings.exposure_ms * self._perfect_white_per_ms)
        else:
            peaks = pulse_peaks(capture, detector)
            usable = quality.usable_pulses(peaks, self._calibrated_peak, recipe)
            signal = signal[usable]
            per_frame = signal / peaks[usable, None]
        quality.check_signal(per_frame, recipe)
        per_frame = per_frame[quality.spike_free(signal)]
        quality.check_movement(per_frame.mean(axis=1), recipe)
        values = resample(self._pixels_nm, per_frame.mean(axis=0)[None], self.wavelengths_nm)
        return Spectrum(self.wavelengths_nm, values[0], recipe.modality)

    def _require_own_frames(self, capture: Capture) -> None:
        conditions = {(frame.serial, frame.settings) for frame in capture.dark + capture.lit}
        if len(conditions) > 1:
            raise CalibrationError("The settings changed during the measurement. Press again.")
        require_matching(self.calibration, *conditions.pop())
        require_in_date(self.calibration, capture.dark[0].taken_at)
