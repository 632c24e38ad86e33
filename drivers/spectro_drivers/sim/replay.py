"""A detector that plays recorded spectra back as counts, for showing and rehearsing."""

import hashlib

import numpy as np

from spectro_core.clock import Clock
from spectro_core.cohort import Cohort
from spectro_core.frames import Channel, DetectorInfo, Frame, Settings
from spectro_drivers.sim.scene import Scene
from spectro_drivers.sim.targets import Target

_FRAME_S = 0.01


class Replay:
    """The recording, and which of its rows the probe is on."""

    def __init__(self, cohort: Cohort) -> None:
        self.cohort = cohort
        self.peak = float(np.abs(cohort.values).max())
        self.row = -1

    def advance(self) -> str:
        """Move to the next row, and return the words that mark a site as a replay of it."""
        self.row = (self.row + 1) % len(self.cohort)
        return f"Replay of row {self.row + 1}."


class ReplayDetector:
    """Noise-free counts that calibrate back to the recorded values. The standard is their peak."""

    def __init__(self, replay: Replay, scene: Scene, clock: Clock) -> None:
        self._replay, self._scene, self._clock = replay, scene, clock
        self._settings = Settings(exposure_ms=1.0)
        serial = f"REPLAY-{hashlib.sha256(replay.cohort.values.tobytes()).hexdigest()[:8]}"
        self.info = DetectorInfo(
            "Replay",
            serial,
            replay.cohort.wavelengths_nm,
            saturation_counts=2 * replay.peak,
            nonlinearity=(1.0,),
            stale_frames=0,
            simulated=True,
            reference=Channel(serial, saturation_counts=2.0),
        )

    def identify(self) -> str:
        return f"Replay of {len(self._replay.cohort)} spectra"

    def configure(self, settings: Settings) -> None:
        self._settings = settings

    def expose(self, *, on_pulse: bool) -> None:
        pass

    def read(self) -> Frame:
        replay, scene = self._replay, self._scene
        self._clock.wait(_FRAME_S)
        counts = replay.cohort.values[max(replay.row, 0)]
        if scene.target is Target.STANDARD:
            counts = np.full(counts.size, replay.peak)
        lit = float(scene.light_on)
        return Frame(
            counts * lit, np.array([lit]), self._settings, self._clock.now(), self.info.serial
        )

    def close(self) -> None:
        pass
