"""A USB2000+ as a pyusb back end, for the real seabreeze library to talk to."""

import struct
import sys
import threading
from types import ModuleType, SimpleNamespace

import numpy as np
import usb.backend
import usb.core

NAME = "spectrofake"
# The simulated spectrometer's axis, as a unit would store it.
AXIS = ("385.0", "0.1905", "-7.2e-6", "0")


class Unit:
    """`look(exposure_ms)` gives a frame. Like a real unit, it holds one that is already old."""

    def __init__(self, serial, look, nonlinearity=("1.0", "-9.1e-7")):
        self.serial, self.look = serial, look
        slots = {0: serial, 14: str(len(nonlinearity) - 1)} | dict(enumerate(AXIS, 1))
        self.slots = slots | dict(enumerate(nonlinearity, 6))
        self.exposure_us, self.mode, self.failing_reads, self.unplugged = 10_000, 0, 0, False
        self._reply = self._spectrum = b""
        self._buffered, self._triggered = None, threading.Event()

    def trigger(self):
        if self.mode:
            self._pulse_frame = self.look(self.exposure_us / 1000)
            self._triggered.set()

    def write(self, data):
        if data[0] == 0x02:
            (self.exposure_us,) = struct.unpack_from("<I", data, 1)
        elif data[0] == 0x0A:
            (self.mode,) = struct.unpack_from("<H", data, 1)
        elif data[0] == 0x05:
            text = self.slots.get(data[1], "0").encode() if data[1] != 17 else b"\0\0\0\0\xff\xff"
            self._reply = (data[:2] + text).ljust(17, b"\0")
        elif data[0] == 0xFE:
            self._reply = struct.pack("<HI8xBx", 2048, self.exposure_us, 0x80)
        elif data[0] == 0x6B:
            self._reply = b"\x04\x00\x10"

    def read(self, endpoint, timeout_ms):
        if endpoint == 0x81:
            return self._reply
        if self.failing_reads:
            self.failing_reads -= 1
            raise usb.core.USBError("Pipe error")
        frame, self._buffered = self._buffered, None
        if not self.mode:
            self._buffered = self.look(self.exposure_us / 1000)
            frame = self._buffered if frame is None else frame
        elif frame is None:
            if not self._triggered.wait(timeout_ms / 1000):
                raise usb.core.USBTimeoutError("Operation timed out")
            self._triggered.clear()
            frame = self._pulse_frame
        return np.asarray(frame).astype("<u2").tobytes() + b"\x69"


class _Descriptor(SimpleNamespace):
    def __getattr__(self, name):
        return 0


class Bus(usb.backend.IBackend):
    def __init__(self):
        self.units = []

    def enumerate_devices(self):
        return [unit for unit in self.units if not unit.unplugged]

    def get_device_descriptor(self, unit):
        return _Descriptor(
            idVendor=0x2457, idProduct=0x101E, bNumConfigurations=1, bus=1, address=id(unit)
        )

    def get_configuration_descriptor(self, unit, config):
        return _Descriptor(bNumInterfaces=1, bConfigurationValue=1)

    def get_interface_descriptor(self, unit, interface, alternative, config):
        if interface or alternative:
            raise IndexError
        return _Descriptor(bNumEndpoints=4)

    def get_endpoint_descriptor(self, unit, endpoint, *_):
        address = (0x01, 0x81, 0x82, 0x86)[endpoint]
        return _Descriptor(bEndpointAddress=address, bmAttributes=2, wMaxPacketSize=512)

    def open_device(self, unit):
        return unit

    def get_configuration(self, unit):
        return 1

    def is_kernel_driver_active(self, *_):
        return False

    def _nothing(self, *_):
        pass

    close_device = reset_device = set_configuration = claim_interface = release_interface = _nothing

    def bulk_write(self, unit, endpoint, interface, data, timeout):
        if unit.unplugged:
            raise usb.core.USBError("No such device")
        unit.write(bytes(data))
        return len(data)

    def bulk_read(self, unit, endpoint, interface, buffer, timeout):
        data = unit.read(endpoint, timeout)
        memoryview(buffer)[: len(data)] = data
        return len(data)


def bus():
    """Return the one bus: seabreeze keeps its back end for the life of the process."""
    if (module := sys.modules.get(f"usb.backend.{NAME}")) is None:
        module = sys.modules[f"usb.backend.{NAME}"] = ModuleType(NAME)
        own = Bus()
        module.get_backend = lambda: own
    return module.get_backend()


def looking_at(scene):
    """Give a unit the simulated spectrometer's sensor, and point it at a scene."""
    from spectro_core.clock import InstantClock
    from spectro_drivers.sim.detectors import SimulatedSpectrometer

    twin = SimulatedSpectrometer(scene, InstantClock())

    def look(exposure_ms):
        light = scene.lamp_light(twin.info.wavelengths_nm, scene.light_on) * exposure_ms
        return twin.sensor.read_out(light, exposure_ms, scene.noise_rng)

    return look
