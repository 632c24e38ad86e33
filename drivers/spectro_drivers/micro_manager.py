"""Cameras through Micro-Manager, with a map from our settings to the adapter's properties.

Tested on Micro-Manager's demo camera, which has no intensifier, not against an instrument.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from spectro_core.arrays import Counts, FloatArray
from spectro_core.clock import Clock
from spectro_core.errors import DeviceError, DeviceTimeoutError
from spectro_core.extras import optional_library
from spectro_core.frames import DetectorInfo, Frame, Settings
from spectro_drivers.options import Context, DetectorDriver, Options

_LABEL = "Camera"
_FRAME_WAIT_S = 2.0
_POLL_S = 0.001
Rows = Annotated[list[Annotated[int, Field(ge=0)]], Field(min_length=2, max_length=2)]


class Switch(Options):
    property: str
    on: str
    off: str


class PropertyMap(Options):
    """Gate times are in ns. `trigger` is on when each frame waits for an external edge."""

    gate_width: str | None = None
    gate_delay: str | None = None
    gain: str | None = None
    intensifier: Switch | None = None
    trigger: Switch | None = None


READY_MAPS = {
    "andor-istar": PropertyMap(
        gate_width="DDGGateWidth",
        gate_delay="DDGGateDelay",
        gain="DDGGain",
        intensifier=Switch(property="GateMode", on="DDG", off="CW_OFF"),
        trigger=Switch(property="Trigger", on="External", off="Internal"),
    )
}


class MicroManagerOptions(DetectorDriver):
    """Rows are given as first and last, from 0. `properties` are set once, in order."""

    adapter: str
    device: str
    serial: str
    adapter_folder: str | None = None
    ready_map: Literal["andor-istar"] | None = None
    map: PropertyMap = PropertyMap()
    properties: dict[str, str | int | float] = Field(default_factory=dict)
    camera_exposure_ms: float = Field(10.0, gt=0, le=1000)
    tissue_rows: Rows
    reference_rows: Rows | None = None
    flip: bool = False
    saturation_counts: float | None = Field(None, gt=0)
    stale_frames: int = Field(1, ge=0, le=20)

    @model_validator(mode="after")
    def _bands_apart(self) -> Self:
        bands = sorted(filter(None, [self.tissue_rows, self.reference_rows]))
        if any(first > last for first, last in bands) or (bands[1:] and bands[0][1] >= bands[1][0]):
            raise ValueError("tissue_rows and reference_rows must each ascend, and not overlap")
        return self

    @property
    def names(self) -> PropertyMap:
        ready = READY_MAPS[self.ready_map] if self.ready_map else PropertyMap()
        return ready.model_copy(update={k: getattr(self.map, k) for k in self.map.model_fields_set})

    @property
    def knows_wavelengths(self) -> bool:
        return False

    @property
    def takes_triggers(self) -> bool:
        return self.names.trigger is not None

    def open_detector(self, context: Context) -> "Camera":
        library = optional_library("pymmcore_plus", "micro-manager")
        folders = [str(context.folder / self.adapter_folder)] if self.adapter_folder else []
        return Camera(library.CMMCorePlus(adapter_paths=folders), self, context.clock)


class Camera:
    """It opens with the intensifier off. Only `configure` switches that on."""

    def __init__(self, core: Any, options: MicroManagerOptions, clock: Clock) -> None:
        self._core, self._options, self._clock = core, options, clock
        self._names = options.names
        self._external: bool | None = None
        self._settings = Settings(options.camera_exposure_ms)
        try:
            with self._translated():
                core.loadDevice(_LABEL, options.adapter, options.device)
                core.initializeDevice(_LABEL)
                self._switch(self._names.intensifier, on=False)
                core.setCameraDevice(_LABEL)
                core.setAutoShutter(False)
                for name, value in options.properties.items():
                    self._set(name, value)
                self.info = self._describe()
        except BaseException:
            core.unloadAllDevices()
            raise

    def identify(self) -> str:
        return f"{self.info.name} {self.info.serial}"

    def configure(self, settings: Settings) -> None:
        names = self._names
        wanted = {
            "gain": (names.gain, settings.gain, 1.0),
            "gate delay": (names.gate_delay, settings.gate_delay_ns, 0.0),
        }
        with self._translated():
            self._core.stopSequenceAcquisition()
            for setting, (name, value, unset) in wanted.items():
                if name:
                    self._set(name, value)
                elif value != unset:
                    raise DeviceError(f"The property map of {self.identify()} has no {setting}.")
            if names.gate_width:
                self._set(names.gate_width, round(settings.exposure_ms * 1e6, 6))
            self._core.setExposure(
                self._options.camera_exposure_ms if names.gate_width else settings.exposure_ms
            )
            self._switch(names.intensifier, on=True)
        self._settings = settings

    def expose(self, *, on_pulse: bool) -> None:
        """Ask for exactly one frame, into an empty buffer, so that it can only be this pulse's."""
        with self._translated():
            self._core.stopSequenceAcquisition()
            if on_pulse != self._external:
                self._switch(self._names.trigger, on=on_pulse)
                self._external = on_pulse
            self._core.clearCircularBuffer()
            self._core.startSequenceAcquisition(1, 0, True)

    def read(self) -> Frame:
        options = self._options
        with self._translated():
            deadline = time.monotonic() + _FRAME_WAIT_S + self._core.getExposure() / 1000
            while not self._core.getRemainingImageCount():
                if time.monotonic() > deadline:
                    raise DeviceTimeoutError(f"{self.identify()} gave no frame. Check its trigger.")
                time.sleep(_POLL_S)
            image = self._core.popNextImage()
        image = image[:, ::-1] if options.flip else image
        reference = self._track(image, options.reference_rows) if options.reference_rows else None
        tissue = self._track(image, options.tissue_rows)
        return Frame(tissue, reference, self._settings, self._clock.now(), self.info.serial)

    def close(self) -> None:
        with self._translated():
            try:
                if _LABEL in self._core.getLoadedDevices():
                    self._core.stopSequenceAcquisition()
                    self._switch(self._names.intensifier, on=False)
            finally:
                self._core.unloadAllDevices()

    def _track(self, image: Counts, rows: list[int]) -> FloatArray:
        """Average a band. One clipped pixel marks its column, which an average would hide."""
        band, limit = image[rows[0] : rows[1] + 1], self.info.saturation_counts
        return np.where(band.max(axis=0) >= limit, limit, band.mean(axis=0))

    def _describe(self) -> DetectorInfo:
        core, options = self._core, self._options
        if max(options.tissue_rows + (options.reference_rows or [])) >= core.getImageHeight():
            raise DeviceError(f"The camera has only {core.getImageHeight()} rows. Check the bands.")
        return DetectorInfo(
            f"{options.adapter} {options.device}",
            options.serial,
            np.arange(float(core.getImageWidth())),
            options.saturation_counts or 2.0 ** core.getImageBitDepth() - 1,
            (1.0,),
            options.stale_frames,
            simulated=False,
        )

    def _switch(self, switch: Switch | None, *, on: bool) -> None:
        if switch:
            self._set(switch.property, switch.on if on else switch.off)

    def _set(self, name: str, value: str | float) -> None:
        """Read back, because adapters round and clip without a word."""
        text = value if isinstance(value, str) else f"{value:.12g}"
        self._core.setProperty(_LABEL, name, text)
        taken = self._core.getProperty(_LABEL, name)
        if taken != text and (isinstance(value, str) or not np.isclose(float(taken), value, 1e-4)):
            raise DeviceError(f"The camera set {name} to {taken}, not to {text}.")

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except (RuntimeError, OSError, ValueError, IndexError) as error:
            raise DeviceError(f"The camera {self._options.device} failed: {error}") from error
