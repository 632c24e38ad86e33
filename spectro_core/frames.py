"""Raw detector output, and the conditions that give it meaning."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np

from spectro_core.arrays import Counts, FloatArray, ReadOnlyArrays


@dataclass(frozen=True)
class Settings:
    """What the detector was set to. The exposure of a gated detector is its gate width."""

    exposure_ms: float
    gain: float = 1.0


@dataclass(frozen=True, eq=False)
class DetectorInfo(ReadOnlyArrays):
    """The fixed facts of one detector.

    Attributes
    ----------
    nonlinearity
        Coefficients of P, lowest power first. Dark-subtracted counts y become y / P(y).
    stale_frames
        How many frames may still show the old state after a change of settings or light.
    """

    name: str
    serial: str
    wavelengths_nm: FloatArray
    saturation_counts: float
    nonlinearity: tuple[float, ...]
    stale_frames: int
    simulated: bool

    def is_same_as(self, other: "DetectorInfo") -> bool:
        return all(np.array_equal(value, getattr(other, key)) for key, value in vars(self).items())


@dataclass(frozen=True, eq=False)
class Frame(ReadOnlyArrays):
    """One read-out. `reference` holds the same laser pulse as `tissue`, where there is one."""

    tissue: Counts
    reference: Counts | None
    settings: Settings
    taken_at: datetime
    serial: str


@dataclass(frozen=True)
class Capture:
    """The frames of one probe contact: with the light off, and with it on."""

    dark: tuple[Frame, ...]
    lit: tuple[Frame, ...]
