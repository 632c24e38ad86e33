"""The simulated lamp shutter and pulsed laser."""

from spectro_core.clock import Clock
from spectro_core.errors import DeviceTimeoutError
from spectro_drivers.sim.scene import Scene

_PULSE_PERIOD_S = 1 / 20


class SimulatedLight:
    """A shutter, or a laser's enable line. `lose_reply` makes it light up and then fail."""

    def __init__(self, scene: Scene, *, lose_reply: bool = False) -> None:
        self._scene = scene
        self.lose_reply = lose_reply

    def turn_on(self) -> None:
        self._scene.switch_light(True)
        if self.lose_reply:
            raise DeviceTimeoutError("The simulated light did not answer.")

    def turn_off(self) -> None:
        self._scene.switch_light(False)

    def close(self) -> None:
        pass


class SimulatedTrigger:
    """Single shots at the 20 Hz limit of a small nitrogen laser."""

    def __init__(self, scene: Scene, clock: Clock) -> None:
        self._scene = scene
        self._clock = clock

    def fire(self) -> None:
        self._scene.fire()
        if self._scene.light_on:
            self._clock.wait(_PULSE_PERIOD_S)
