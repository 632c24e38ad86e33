"""The only way to the light source, so that STOP always wins."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from threading import Event

from spectro_core.clock import Clock
from spectro_core.devices import LightSource, Trigger
from spectro_core.errors import DeviceError, NotArmedError, StoppedError
from spectro_station.lane import Lane

ARMED_FOR = timedelta(minutes=10)


def check_not_stopped(stop: Event) -> None:
    if stop.is_set():
        raise StoppedError("Stopped. The light is off, and nothing was measured.")


class Light:
    """A lamp, or a laser with its trigger, on a thread that no detector can block.

    `is_on` errs towards on: it is set before the command goes out, and cleared only once
    the device has confirmed that it is off.
    """

    def __init__(
        self, source: LightSource, trigger: Trigger | None, clock: Clock, deadline_s: float
    ) -> None:
        self._source = source
        self._trigger = trigger
        self._clock = clock
        self._deadline_s = deadline_s
        self._lane = Lane("The laser" if trigger else "The lamp")
        self._armed_until: datetime | None = None
        self.is_on = False

    @property
    def is_laser(self) -> bool:
        return self._trigger is not None

    @property
    def is_armed(self) -> bool:
        armed_until = self._armed_until
        return armed_until is not None and self._clock.now() < armed_until

    def arm(self) -> None:
        self._armed_until = self._clock.now() + ARMED_FOR

    def require_armed(self) -> None:
        if self.is_laser and not self.is_armed:
            raise NotArmedError("The laser is not armed. Arm it, then press again.")

    @contextmanager
    def illuminated(self, stop: Event) -> Iterator[None]:
        """Keep the light on for the length of the block."""
        try:
            self.turn_on(stop)  # Inside the try: a lost reply can still leave the light lit.
            yield
        except BaseException:
            self._armed_until = None
            raise
        finally:
            self.turn_off()

    def turn_on(self, stop: Event) -> None:
        def switch() -> None:
            self.require_armed()
            self.is_on = True
            self._source.turn_on()

        self._unless_stopped(switch, stop)

    def fire(self, stop: Event) -> None:
        """Trigger one frame, if this rig has a trigger."""
        if self._trigger is not None:
            self._unless_stopped(self._trigger.fire, stop)

    def turn_off(self) -> None:
        try:
            self._lane.call(self._switch_off, self._deadline_s)
        except DeviceError as error:
            self.is_on = True
            raise DeviceError(f"THE LIGHT MAY STILL BE ON: switch it off by hand. {error}") from error

    def cut(self) -> None:
        """Disarm and switch off, from any thread and without waiting."""
        self._armed_until = None
        self._lane.submit(self._switch_off)

    def close(self) -> None:
        self._armed_until = None
        try:
            self.turn_off()
        finally:
            self._lane.submit(self._source.close)
            self._lane.close()

    def _switch_off(self) -> None:
        self._source.turn_off()
        self.is_on = False

    def _unless_stopped(self, action: Callable[[], None], stop: Event) -> None:
        def guarded() -> None:
            # Checked on the light's own thread, so nothing can come on after a `cut`.
            check_not_stopped(stop)
            action()

        self._lane.call(guarded, self._deadline_s)
