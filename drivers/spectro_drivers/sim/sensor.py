"""From light to raw counts, with the faults of a real sensor."""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial.polynomial import polyfit

from spectro_core.arrays import Counts, FloatArray

FULL_SCALE = 65_535
_OFFSET_COUNTS = 1_000.0
_COMPRESSION_AT_FULL_SCALE = 0.06


def _compressed(ideal: FloatArray) -> FloatArray:
    return ideal / (1 + _COMPRESSION_AT_FULL_SCALE * ideal / FULL_SCALE)


def factory_nonlinearity() -> tuple[float, ...]:
    """Return the polynomial that a maker would fit and store in the device."""
    ideal = np.linspace(100.0, FULL_SCALE, 50)
    counts = _compressed(ideal)
    return tuple(float(f"{c:.6e}") for c in polyfit(counts, counts / ideal, 1))


@dataclass(frozen=True)
class Sensor:
    """`response` is the counts that one unit of light gives each pixel."""

    response: FloatArray
    dark_counts_per_ms: FloatArray
    counts_per_electron: float
    read_noise_counts: float

    def read_out(self, light: FloatArray, exposure_ms: float, rng: np.random.Generator) -> Counts:
        expected = np.minimum(
            light * self.response + self.dark_counts_per_ms * exposure_ms, 4.0 * FULL_SCALE
        )
        charge = rng.poisson(expected / self.counts_per_electron) * self.counts_per_electron
        noise = rng.normal(0.0, self.read_noise_counts, light.size)
        counts = _compressed(np.asarray(charge, dtype=float)) + _OFFSET_COUNTS + noise
        return np.rint(counts).clip(0, FULL_SCALE).astype(np.uint16)


def make_sensor(
    efficiency: FloatArray, *, counts_per_electron: float, read_noise_counts: float
) -> Sensor:
    """Add the pixel-to-pixel pattern, which belongs to the device and not to a scene's seed."""
    pattern = np.random.default_rng(efficiency.size)
    return Sensor(
        efficiency * pattern.normal(1.0, 0.004, efficiency.size),
        pattern.lognormal(0.0, 0.4, efficiency.size),
        counts_per_electron,
        read_noise_counts,
    )
