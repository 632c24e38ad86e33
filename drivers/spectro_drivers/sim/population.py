"""How tissue varies with diagnosis, place, patient and probe contact.

Publications give the directions of these effects. Their sizes are our assumptions.
"""

import zlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass

import numpy as np

from spectro_core.arrays import FloatArray
from spectro_core.errors import DataError
from spectro_core.labels import DIAGNOSES
from spectro_drivers.sim.tissue import Tissue

# Factors on healthy tissue.
_BY_DIAGNOSIS: dict[str, dict[str, float]] = {
    "normal": {},
    "benign": {
        "blood_fraction": 1.25,
        "keratin": 2.6,
        "epithelium": 1.3,
        "collagen": 0.62,
        "nadh": 0.8,
        "porphyrin": 1.3,
    },
    "mild_dysplasia": {
        "blood_fraction": 1.35,
        "deoxygenation": 1.2,
        "scattering_per_cm": 0.93,
        "keratin": 2.1,
        "epithelium": 1.35,
        "collagen": 0.58,
        "nadh": 0.95,
        "porphyrin": 1.5,
    },
    "severe_dysplasia": {
        "blood_fraction": 1.6,
        "deoxygenation": 1.5,
        "scattering_per_cm": 0.84,
        "scattering_slope": 1.1,
        "keratin": 1.8,
        "epithelium": 1.5,
        "collagen": 0.48,
        "nadh": 0.95,
        "porphyrin": 2.0,
    },
    "carcinoma": {
        "blood_fraction": 1.9,
        "deoxygenation": 1.9,
        "scattering_per_cm": 0.74,
        "scattering_slope": 1.2,
        "keratin": 1.4,
        "epithelium": 1.5,
        "collagen": 0.36,
        "nadh": 0.6,
        "fad": 0.7,
        "porphyrin": 3.5,
    },
}
_KERATINISED = {"keratin": 3.0, "blood_fraction": 0.75, "scattering_per_cm": 1.1}
_THIN = {"keratin": 0.6, "blood_fraction": 1.2, "epithelium": 0.75}
_VERMILION = {"keratin": 1.6, "blood_fraction": 1.4, "melanin_fraction": 3.0}
_BY_PLACE: dict[str, dict[str, float]] = {
    "C00.0": _VERMILION,
    "C00.1": _VERMILION,
    # Bacteria give a healthy tongue the porphyrin peak of a tumour.
    "C02.0": {"keratin": 2.5, "porphyrin": 10.0, "collagen": 0.8},
    "C02.2": _THIN,
    "C03.0": _KERATINISED,
    "C03.1": _KERATINISED,
    "C04.0": _THIN,
    "C04.1": _THIN,
    "C04.9": _THIN,
    "C05.0": _KERATINISED,
}
# Standard deviations of the logarithm: between patients, and again between a patient's sites.
_SPREAD = {
    "blood_fraction": 0.22,
    "deoxygenation": 0.28,
    "scattering_per_cm": 0.11,
    "scattering_slope": 0.13,
    "melanin_fraction": 0.5,
    "keratin": 0.4,
    "epithelium": 0.15,
    "collagen": 0.28,
    "nadh": 0.25,
    "fad": 0.3,
    "porphyrin": 0.65,
}
# A lesion is patchy: the spot under the probe shows more or less of its diagnosis.
_INVOLVEMENT_SPREAD = 0.25


@dataclass(frozen=True)
class Contact:
    """Tissue under the probe, and the share of its light that this touch collects.

    `tremor` is how much a steady hand still varies that share from frame to frame.
    """

    tissue: Tissue
    reflectance_coupling: float = 1.0
    fluorescence_coupling: float = 1.0
    tremor: float = 0.0

    def reflectance(self, nm: FloatArray) -> FloatArray:
        return self.reflectance_coupling * self.tissue.reflectance(nm)

    def fluorescence(self, nm: FloatArray) -> FloatArray:
        return self.fluorescence_coupling * self.tissue.fluorescence(nm)


def typical_tissue(diagnosis: str) -> Tissue:
    return _scaled(Tissue(), _factors(diagnosis))


def draw_contact(
    seed: int, patient: str, place: str, spot: str, diagnosis: str, rng: np.random.Generator
) -> Contact:
    """Touch one spot. Its tissue depends on the names alone; `rng` varies the touch."""
    tissue = _scaled(Tissue(), _BY_PLACE.get(place, {}))
    for name in (patient, f"{patient}/{place}/{spot}/{diagnosis}"):
        own = np.random.default_rng([seed, zlib.crc32(name.encode())])
        tissue = _scaled(tissue, {key: own.lognormal(0, sd) for key, sd in _SPREAD.items()})
    involvement = own.normal(1.0, _INVOLVEMENT_SPREAD)
    tissue = _scaled(tissue, {key: f**involvement for key, f in _factors(diagnosis).items()})
    pressure = rng.normal()
    # Pressing harder squeezes blood out.
    tissue = _scaled(tissue, {"blood_fraction": np.exp(-0.1 * pressure)})
    return Contact(
        tissue,
        reflectance_coupling=float(np.exp(0.05 * pressure + rng.normal(0, 0.12))),
        fluorescence_coupling=float(np.exp(0.15 * pressure + rng.normal(0, 0.42))),
        tremor=float(rng.uniform(0.005, 0.015)),
    )


def _factors(diagnosis: str) -> Mapping[str, float]:
    if diagnosis not in _BY_DIAGNOSIS:
        raise DataError(f"The simulator has no '{diagnosis}'. It has {', '.join(DIAGNOSES)}.")
    return _BY_DIAGNOSIS[diagnosis]


def _scaled(tissue: Tissue, factors: Mapping[str, float]) -> Tissue:
    return Tissue(**{key: value * factors.get(key, 1.0) for key, value in asdict(tissue).items()})
