"""A detector and a light, driven together to give fresh frames."""

from collections.abc import Callable
from dataclasses import dataclass
from threading import Event
from typing import Self

from spectro_core.calibration import Recipe
from spectro_core.clock import Clock
from spectro_core.devices import Detector, LightSource, Trigger
from spectro_core.errors import DeviceError
from spectro_core.frames import Capture, Frame, Settings
from spectro_drivers.sim.scene import Scene
from spectro_station.lane import Lane
from spectro_station.light import Light, check_not_stopped


@dataclass(frozen=True)
class RigPlan:
    """How a rig is run. `connect_detector` is called again after the detector fails."""

    name: str
    recipe: Recipe
    settings: Settings
    connect_detector: Callable[[], Detector]
    light: LightSource
    trigger: Trigger | None = None
    site_frames: int = 5
    dark_frames: int = 2
    calibration_frames: int = 20
    deadline_s: float = 2.0


class Rig:
    """Used by one thread at a time, but for `light.cut`. `scene` is set on a simulated rig."""

    def __init__(self, plan: RigPlan, clock: Clock, scene: Scene | None = None) -> None:
        self.plan = plan
        self.clock = clock
        self.scene = scene
        self.settings = plan.settings
        self.light = Light(plan.light, plan.trigger, clock, plan.deadline_s)
        self._connection: tuple[Detector, Lane] | None = None
        self._configured: Settings | None = None
        self._flushed_lit: bool | None = None
        try:
            self.light.turn_off()
            self.connect()
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def connect(self) -> tuple[Detector, Lane]:
        """Open the detector, unless it is open."""
        if self._connection is None:
            lane = Lane("The detector")
            try:
                detector = lane.call(self.plan.connect_detector, self.plan.deadline_s)
            except DeviceError:
                lane.close()
                raise
            self.detector = detector.info
            self._connection = detector, lane
        return self._connection

    def capture(self, stop: Event) -> Capture:
        """Take one site: dark frames on the tissue, then lit ones."""
        self.light.require_armed()
        dark = self.dark_frames(self.plan.dark_frames, stop)
        return Capture(dark, self.lit_frames(self.plan.site_frames, stop))

    def dark_frames(self, count: int, stop: Event) -> tuple[Frame, ...]:
        if self.light.is_on:
            self.light.turn_off()
        return self._frames(count, stop)

    def lit_frames(self, count: int, stop: Event) -> tuple[Frame, ...]:
        self.light.require_armed()
        if self.light.is_laser:
            self._frames(0, stop)  # Stale frames are flushed unlit, to spare the patient pulses.
        with self.light.illuminated(stop):
            return self._frames(count, stop)

    def preview(self, lamp: bool, stop: Event) -> Frame:
        """Take one frame for the live trace. A lamp stays lit between calls; a laser never is."""
        if not lamp or self.light.is_laser:
            return self.dark_frames(1, stop)[0]
        try:
            if not self.light.is_on:
                self.light.turn_on(stop)
            return self._frames(1, stop)[0]
        except BaseException:
            self.light.turn_off()
            raise

    def close(self) -> None:
        try:
            self.light.close()
        finally:
            self._abandon_detector()

    def _frames(self, count: int, stop: Event) -> tuple[Frame, ...]:
        try:
            detector, lane = self.connect()
            settings = self.settings
            # A triggered frame cannot lag the light, but a free-running one can.
            lit = self.light.is_on and not self.light.is_laser
            stale = 0
            if (settings, lit) != (self._configured, self._flushed_lit):
                self._flushed_lit = None
                stale = self.detector.stale_frames
            if settings != self._configured:
                lane.call(lambda: detector.configure(settings), self.plan.deadline_s)
                self._configured = settings
            frames = []
            for _ in range(stale + count):
                lane.call(detector.expose, self.plan.deadline_s)
                self.light.fire(stop)
                deadline_s = self.plan.deadline_s + settings.exposure_ms / 1000
                frames.append(lane.call(detector.read, deadline_s))
                # After the read: STOP may have cut the light in the middle of this frame.
                check_not_stopped(stop)
        except DeviceError:
            self.light.cut()
            self._abandon_detector()
            raise
        self._flushed_lit = lit
        return tuple(frames[stale:])

    def _abandon_detector(self) -> None:
        if self._connection is None:
            return
        (detector, lane), self._connection, self._configured = self._connection, None, None
        lane.close()
        # Its own lane may be stuck in a read, which closing from another thread can end.
        closer = Lane("The detector")
        closer.submit(detector.close)
        closer.close()
