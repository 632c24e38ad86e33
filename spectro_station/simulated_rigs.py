"""The two built-in rigs."""

from functools import partial

from spectro_core.calibration import Recipe
from spectro_core.clock import Clock
from spectro_core.errors import DeviceError
from spectro_core.frames import Settings
from spectro_core.spectrum import Modality
from spectro_drivers.sim.detectors import SimulatedIccd, SimulatedSpectrometer
from spectro_drivers.sim.lights import SimulatedLight, SimulatedTrigger
from spectro_drivers.sim.scene import Scene
from spectro_station.rig import Rig, RigPlan

SIM_REFLECTANCE = "sim-reflectance"
SIM_FLUORESCENCE = "sim-fluorescence"
SIMULATED_RIGS = (SIM_REFLECTANCE, SIM_FLUORESCENCE)


def simulated_plan(name: str, scene: Scene, clock: Clock) -> RigPlan:
    if name == SIM_REFLECTANCE:
        return RigPlan(
            name,
            Recipe(Modality.REFLECTANCE, 400.0, 725.0, step_nm=0.5, min_signal=0.02),
            Settings(exposure_ms=12.0),
            partial(SimulatedSpectrometer, scene, clock),
            SimulatedLight(scene),
        )
    if name == SIM_FLUORESCENCE:
        return RigPlan(
            name,
            Recipe(Modality.FLUORESCENCE, 375.0, 700.0, step_nm=None, min_signal=0.005),
            Settings(exposure_ms=1e-4),
            partial(SimulatedIccd, scene, clock),
            SimulatedLight(scene),
            SimulatedTrigger(scene, clock),
            site_frames=10,
        )
    raise DeviceError(f"There is no rig '{name}'. The rigs are {' and '.join(SIMULATED_RIGS)}.")


def open_simulated_rig(name: str, clock: Clock, seed: int) -> Rig:
    scene = Scene(seed)
    return Rig(simulated_plan(name, scene, clock), clock, scene)
