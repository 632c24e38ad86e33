"""The one physical scene: what the probe touches, what lights it, and what is going wrong."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from spectro_core.arrays import FloatArray
from spectro_drivers.sim.population import Contact, draw_contact
from spectro_drivers.sim.tissue import band

STANDARD_REFLECTANCE = 0.99
_PULSE_SPREAD = 0.15


class Fault(StrEnum):
    SATURATION = "saturation"
    ROOM_LIGHT = "room-light"
    NO_CONTACT = "no-contact"
    MOTION = "motion"
    WEAK_PULSE = "weak-pulse"
    MISSED_PULSE = "missed-pulse"
    COSMIC_RAY = "cosmic-ray"
    UNPLUG = "unplug"
    HANG = "hang"


PULSE_FAULTS = (Fault.WEAK_PULSE, Fault.MISSED_PULSE)


class Target(StrEnum):
    """What the probe can rest on besides tissue."""

    AIR = "air"
    CAP = "cap"
    STANDARD = "standard"


@dataclass
class Lamp:
    """A tungsten-halogen lamp behind a balancing filter."""

    temperature_k: float = 3100.0
    power: float = 1.0

    def spectrum(self, nm: FloatArray) -> FloatArray:
        def planck(at_nm: FloatArray | float) -> FloatArray:
            return np.asarray(at_nm**-5.0 / np.expm1(1.4388e7 / (at_nm * self.temperature_k)))

        return self.power * planck(nm) / planck(560.0) * np.exp(-(nm - 560) / 260)


class Scene:
    """Everything random in a simulated rig comes from `seed`.

    Light is in units where the lamp on a perfect white gives 1 at 560 nm, and a mean laser
    pulse on healthy mucosa gives about 1 at the peak.
    """

    def __init__(self, seed: int) -> None:
        self.seed = seed
        # Separate streams, so that a live trace's noise never changes which tissue is drawn.
        self.noise_rng, self._touch_rng, self._pulse_rng = np.random.default_rng(seed).spawn(3)
        self.target: Target | Contact = Target.AIR
        self.fault: Fault | None = None
        self.lamp = Lamp()
        self.light_on = False
        self.pulses_fired = 0
        self.lit_frames = 0
        self.gated_pulse: float | None = None

    def touch(self, diagnosis: str, patient: str, place: str, spot: str = "") -> Contact:
        self.target = draw_contact(self.seed, patient, place, spot, diagnosis, self._touch_rng)
        return self.target

    def switch_light(self, on: bool) -> None:
        self.light_on = on
        self.lit_frames = 0

    def fire(self) -> None:
        """Open the gate, with a pulse if the laser is enabled."""
        self.gated_pulse = 0.0
        if not self.light_on:
            return
        self.pulses_fired += 1
        energy = max(self._pulse_rng.normal(1.0, _PULSE_SPREAD), 0.0)
        if self.fault is Fault.WEAK_PULSE:
            energy *= 0.12
        if not (self.fault is Fault.MISSED_PULSE and self.lit_frames == 3):
            self.gated_pulse = energy

    def reflectance(self, nm: FloatArray) -> FloatArray:
        """Return the true reflectance of what the probe sees."""
        target = self.target
        if isinstance(target, Contact):
            return target.reflectance_coupling * target.tissue.reflectance(nm)
        return np.full(nm.size, STANDARD_REFLECTANCE if target is Target.STANDARD else 0.0)

    def fluorescence(self, nm: FloatArray) -> FloatArray:
        target = self.target
        if isinstance(target, Contact):
            return target.fluorescence_coupling * target.tissue.fluorescence(nm)
        return (2.0 if target is Target.STANDARD else 0.0) * band(nm, 410, 450, 510)

    def phosphor(self, nm: FloatArray) -> FloatArray:
        return 2.5 * band(nm, 500, 530, 570)

    def collected(self) -> float:
        """Return the factor that a fault puts on this frame's light from the probe."""
        match self.fault:
            case Fault.SATURATION:
                return 1e6
            case Fault.NO_CONTACT:
                return 0.01
            case Fault.MOTION:
                return float(1 + 0.3 * np.sin(1.3 * self.lit_frames))
        return 1.0

    def room_light(self, nm: FloatArray) -> FloatArray:
        """Return what leaks in from a white LED ceiling light."""
        if self.target is Target.CAP:
            level = 0.0
        elif self.fault is Fault.ROOM_LIGHT:
            level = 0.35
        else:
            level = 0.03 if self.target is Target.AIR else 0.0005
        return level * (0.8 * band(nm, 440, 450, 462) + band(nm, 510, 570, 640))
