"""A study's spectra as a cohort to train on."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby

import numpy as np

from spectro_core.cohort import SIMULATED_PREFIX, Cohort, combine, is_simulated_id
from spectro_core.errors import DataError
from spectro_core.spectrum import Modality, Spectrum
from spectro_study.patients import EXCLUDED
from spectro_study.sites import Site, sites, spectrum_of
from spectro_study.study import Study

_USABLE = f"m.status != 'retake' AND NOT l.voided AND p.status != '{EXCLUDED}'"


def table_id(code: str, simulated: bool | None) -> str:
    """Return a patient's id as any table gives it, so that simulated data stay recognisable."""
    return SIMULATED_PREFIX + code if simulated and not is_simulated_id(code) else code


def modalities(study: Study) -> list[Modality]:
    query = "SELECT DISTINCT modality FROM measurements WHERE status != 'retake' ORDER BY 1"
    return [Modality(name) for (name,) in study.database.rows(query)]


def usable_sites(study: Study, modality: Modality) -> Iterator[Site]:
    """Leave out retakes, voided sites, and patients excluded on withdrawal."""
    return sites(study, f"{_USABLE} AND m.modality = ?", modality)


def label_counts(study: Study, modality: Modality) -> dict[str, tuple[int, int]]:
    """Return the sites and the patients that training would find under each label."""
    patients = defaultdict(list)
    for site in usable_sites(study, modality):
        patients[site.labels.training_label].append(site.patient.id)
    return {label: (len(ids), len(set(ids))) for label, ids in sorted(patients.items()) if label}


def usable_spectra(study: Study, modality: Modality) -> Iterator[tuple[Site, Spectrum]]:
    for site in usable_sites(study, modality):
        if spectrum := spectrum_of(study, site.id):
            yield site, spectrum


def study_cohort(study: Study, modality: Modality | None = None) -> Cohort:
    """Label each site by its diagnosis; one that only looked normal is 'looked_normal'."""
    with study.database.transaction(write=False):
        held = modalities(study)
        if modality is None and len(held) > 1:
            raise DataError(f"The study holds {' and '.join(held)}. Choose one with --modality.")
        modality = modality or next(iter(held), Modality.REFLECTANCE)
        simulated, parts = study.simulated, []
        # Runs of one axis keep the order of measuring, which decides each patient's control.
        for _, run in groupby(
            usable_spectra(study, modality), lambda each: each[1].wavelengths_nm.tobytes()
        ):
            own_sites, spectra = zip(*run, strict=True)
            parts.append(
                Cohort(
                    spectra[0].wavelengths_nm,
                    np.array([spectrum.values for spectrum in spectra]),
                    np.array([table_id(site.patient.code, simulated) for site in own_sites]),
                    np.array([site.labels.place for site in own_sites]),
                    np.array([site.labels.training_label for site in own_sites]),
                    modality,
                )
            )
    if not parts:
        raise DataError(f"The study {study.folder} has no usable {modality} spectra.")
    return combine(parts)
