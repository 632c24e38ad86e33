"""Ocean Optics spectrometers over USB, through python-seabreeze.

Tested on the real library's Python back end over a fake USB2000+, not against an instrument.
"""

import threading
from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from typing import Any, Literal

import numpy as np
from pydantic import Field

from spectro_core.arrays import Counts, FloatArray
from spectro_core.clock import Clock
from spectro_core.errors import DeviceError, SpectroError
from spectro_core.extras import optional_library
from spectro_core.frames import Channel, DetectorInfo, Frame, Settings, is_plausible_nonlinearity
from spectro_drivers.options import Context, DetectorDriver, ReferenceDriver

_FREE_RUNNING = 0
_FIRST_READ_TRIES = 3
_FIRST_EXPOSURE_MS = 10.0
_TRANSFER_S = 0.02


class OceanOptions(DetectorDriver, ReferenceDriver):
    """`trigger_mode` is the unit's own number for an external edge: models disagree on it.

    `exposure_ms` is for use as a reference. As the detector, it takes the rig's exposure.
    """

    serial: str | None = None
    backend: Literal["cseabreeze", "pyseabreeze"] = "cseabreeze"
    pyusb_backend: str | None = None
    stale_frames: int = Field(2, ge=1, le=20)
    saturation_counts: float | None = Field(None, gt=0)
    correct_nonlinearity: bool = True
    trigger_mode: int | None = Field(None, ge=1)
    exposure_ms: float = Field(_FIRST_EXPOSURE_MS, gt=0, le=500)

    @property
    def takes_triggers(self) -> bool:
        return self.trigger_mode is not None

    def open_detector(self, context: Context) -> "Ocean":
        return Ocean(self, context.clock)

    def open_reference(self, context: Context) -> "Ocean":
        return Ocean(self, context.clock)


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except SpectroError:
        raise
    except Exception as error:  # Unplugging raises pyusb's errors, and a short frame ValueError.
        raise DeviceError(f"The Ocean spectrometer failed: {error}. Check its cable.") from error


def _open(options: OceanOptions) -> Any:
    backends = optional_library("seabreeze.backends", "ocean")
    if options.backend == "pyseabreeze":
        # Its listing would send a multicast discovery packet, and the product uses no network.
        transport = optional_library("seabreeze.pyseabreeze.transport", "ocean")
        transport.IPv4Transport.list_devices = classmethod(lambda cls, **_: [])
    if backends.BackendConfig.requested != options.backend:
        chosen = {"pyusb_backend": options.pyusb_backend} if options.pyusb_backend else {}
        backends.use(options.backend, **chosen)
    spectrometers = optional_library("seabreeze.spectrometers", "ocean")
    return spectrometers.Spectrometer.from_serial_number(options.serial)


class Ocean:
    def __init__(self, options: OceanOptions, clock: Clock) -> None:
        self._options, self._clock = options, clock
        self._mode = _FREE_RUNNING
        self._pending: Future[FloatArray] | None = None
        with _translated():
            self._device = _open(options)
        try:
            with _translated():
                self._device.trigger_mode(_FREE_RUNNING)
                self.info = self._describe()
            # Until an exposure is set, a read can wait eleven minutes.
            self.configure(Settings(options.exposure_ms))
            self._read_first_frames()
        except BaseException:
            self._device.close()
            raise

    @property
    def channel(self) -> Channel:
        return self.info.reference_channel

    def identify(self) -> str:
        return f"{self.info.name} {self.info.serial}"

    def configure(self, settings: Settings) -> None:
        if (settings.gain, settings.gate_delay_ns) != (1.0, 0.0):
            raise DeviceError(f"{self.identify()} has no gain and no gate delay to set.")
        with _translated():
            shortest, longest = self._device.integration_time_micros_limits
            if not shortest <= settings.exposure_ms * 1000 < longest:
                raise DeviceError(
                    f"{self.identify()} cannot expose for {settings.exposure_ms:g} ms: "
                    f"its range is {shortest / 1000:g} to {longest / 1000:g} ms."
                )
            self._device.integration_time_micros(round(settings.exposure_ms * 1000))
        self._settings = settings

    def expose(self, *, on_pulse: bool) -> None:
        if self._pending is not None:
            raise DeviceError(f"{self.identify()} still waits for a trigger that never came.")
        mode = self._options.trigger_mode if on_pulse else _FREE_RUNNING
        if mode is None:
            raise DeviceError(f"{self.identify()} has no trigger_mode in the rig file.")
        if mode != self._mode:
            with _translated():
                self._device.trigger_mode(mode)
            self._mode = mode
            for _ in range(0 if on_pulse else self._options.stale_frames):
                self._intensities()
        if on_pulse:
            self._await_trigger()

    def read(self) -> Frame:
        pending, self._pending = self._pending, None
        counts = pending.result() if pending else self._intensities()
        return Frame(counts, None, self._settings, self._clock.now(), self.info.serial)

    def read_pulse(self) -> Counts:
        return self.read().tissue

    def close(self) -> None:
        with _translated():
            self._device.close()

    def _await_trigger(self) -> None:
        """Leave a read waiting. One that returns before the pulse is old, and is dropped."""
        for _ in range(self._options.stale_frames + 1):
            pending: Future[FloatArray] = Future()
            threading.Thread(target=self._read_into, args=(pending,), daemon=True).start()
            if not wait([pending], self._settings.exposure_ms / 1000 + _TRANSFER_S).done:
                self._pending = pending
                return
            pending.result()
        raise DeviceError(f"{self.identify()} does not wait for a trigger. Check its trigger_mode.")

    def _read_into(self, pending: Future[FloatArray]) -> None:
        try:
            pending.set_result(self._intensities())
        except DeviceError as error:
            pending.set_exception(error)

    def _intensities(self) -> FloatArray:
        with _translated():
            counts = np.asarray(self._device.intensities(), dtype=float)
        if counts.shape != self.info.wavelengths_nm.shape:
            raise DeviceError(f"{self.identify()} sent a frame of the wrong length.")
        return counts

    def _read_first_frames(self) -> None:
        """Some units fail their first reads after connecting."""
        for tries_left in reversed(range(_FIRST_READ_TRIES)):
            try:
                self._intensities()
                return
            except DeviceError:
                if not tries_left:
                    raise

    def _describe(self) -> DetectorInfo:
        device, options = self._device, self._options
        # Counts are rescaled, so a clipped pixel can read a little under the stated maximum.
        saturation = options.saturation_counts or 0.99 * float(device.max_intensity)
        nonlinearity: tuple[float, ...] = (1.0,)
        if options.correct_nonlinearity:
            feature = device.f.nonlinearity_coefficients
            nonlinearity = (
                tuple(map(float, feature.get_nonlinearity_coefficients())) if feature else ()
            )
            if not is_plausible_nonlinearity(nonlinearity, saturation):
                raise DeviceError(
                    f"{device.model} {device.serial_number} holds no plausible nonlinearity "
                    "coefficients. Have them restored, or set correct_nonlinearity = false."
                )
        return DetectorInfo(
            f"Ocean {device.model}",
            str(device.serial_number),
            np.asarray(device.wavelengths(), dtype=float),
            saturation,
            nonlinearity,
            options.stale_frames,
            simulated=False,
        )
