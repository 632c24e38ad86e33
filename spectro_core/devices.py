"""What a driver provides. Calls may block: the rig gives each a deadline."""

from typing import Protocol

from spectro_core.frames import DetectorInfo, Frame, Settings


class Detector(Protocol):
    """A spectrometer or camera. It returns raw counts and corrects nothing."""

    @property
    def info(self) -> DetectorInfo: ...

    def configure(self, settings: Settings) -> None: ...

    def expose(self) -> None:
        """Get ready for one frame. A gated detector then waits for its trigger."""

    def read(self) -> Frame:
        """Wait for that frame."""

    def close(self) -> None: ...


class LightSource(Protocol):
    """A lamp's shutter, or the enable line of a pulsed laser."""

    def turn_on(self) -> None: ...

    def turn_off(self) -> None: ...

    def close(self) -> None: ...


class Trigger(Protocol):
    """The timing of a pulsed rig. It never runs free."""

    def fire(self) -> None:
        """Open the detector's gate once, with one laser pulse if the light is on."""
