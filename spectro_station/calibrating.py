"""The two steps of a calibration."""

from threading import Event

from spectro_calibration.standards import judge_dark, make_calibration
from spectro_core.calibration import Calibration
from spectro_core.frames import Capture, Frame
from spectro_drivers.sim.scene import Scene, Target
from spectro_station.rig import Rig


def take_dark(rig: Rig, stop: Event) -> tuple[Frame, ...]:
    """Take and judge the dark, with the probe's tip covered."""
    frames = rig.dark_frames(rig.plan.calibration_frames, stop)
    judge_dark(frames, rig.detector, rig.plan.recipe)
    return frames


def take_standard(rig: Rig, dark: tuple[Frame, ...], stop: Event) -> Calibration:
    """Take and judge the white or fluorescent standard, which completes the calibration."""
    lit = rig.lit_frames(rig.plan.calibration_frames, stop)
    return make_calibration(Capture(dark, lit), rig.detector, rig.plan.recipe)


def calibrate_simulated(rig: Rig, scene: Scene, stop: Event) -> Calibration:
    """Do both steps, moving the simulated probe as an operator would."""
    before = scene.target
    rig.light.arm()
    try:
        scene.target = Target.CAP
        dark = take_dark(rig, stop)
        scene.target = Target.STANDARD
        return take_standard(rig, dark, stop)
    finally:
        scene.target = before
        rig.light.cut()
        rig.light.turn_off()
