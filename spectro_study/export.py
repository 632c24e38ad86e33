"""A study as open tables. Free text and exact dates stay out unless they are asked for."""

import csv
import json
import shutil
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from importlib.resources import files
from pathlib import Path

import numpy as np

from spectro_core.errors import DataError
from spectro_core.frames import Capture
from spectro_core.spectrum import Modality
from spectro_core.verdict import Status
from spectro_study import cohorts
from spectro_study.calibrations import load_calibration
from spectro_study.database import FILE_NAME
from spectro_study.patients import EXCLUDED
from spectro_study.sheets import to_cell
from spectro_study.sites import Site, capture_of, sites
from spectro_study.study import Study
from spectro_study.tables import write_rows, write_table

_DICTIONARY = "data_dictionary.csv"
_OWN_FILES = (
    *("measurements.csv", "stard.csv", "audit.csv", _DICTIONARY),
    *(f"spectra_{modality}.csv" for modality in Modality),
)


@dataclass(frozen=True)
class Extras:
    """`dates` and `free_text` together also bring the audit trail, which holds both."""

    dates: bool = False
    free_text: bool = False
    frames: bool = False


def export_study(
    study: Study,
    folder: Path,
    extras: Extras,
    *,
    force: bool = False,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> list[str]:
    """Write one moment of the study, in bounded memory, and return the names written."""
    _prepare(folder, force)
    with study.database.transaction(write=False):
        modalities = cohorts.modalities(study)
        steps = len(modalities) + 2
        progress(0, steps)
        _write_csv(folder / "measurements.csv", _measurement_rows(study, extras))
        _write_csv(folder / "stard.csv", [("step", "sites", "patients"), *flow_counts(study)])
        for done, modality in enumerate(modalities, 1):
            progress(done, steps)
            _write_spectra(study, modality, folder / f"spectra_{modality}.csv")
        progress(steps - 1, steps)
        if extras.dates and extras.free_text:
            _write_csv(folder / "audit.csv", audit_rows(study))
        if extras.frames:
            _write_frames(study, folder / "frames")
    (folder / _DICTIONARY).write_bytes(files(__package__).joinpath(_DICTIONARY).read_bytes())
    study.note("exported", to=str(folder.resolve()), **vars(extras))
    return [name for name in (*_OWN_FILES, "frames") if (folder / name).exists()]


def _prepare(folder: Path, force: bool) -> None:
    if (folder / FILE_NAME).exists():
        raise DataError(f"{folder} is a study. Export to a folder of its own.")
    if folder.exists() and (folder.is_file() or any(folder.iterdir())) and not force:
        raise DataError(
            f"{folder} already exists and is not empty. Choose another, or use --force."
        )
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    # What an earlier export left could pass for part of this one.
    if (folder / _DICTIONARY).exists() and (folder / "frames").exists():
        shutil.rmtree(folder / "frames")
    for name in _OWN_FILES:
        (folder / name).unlink(missing_ok=True)


def _write_csv(path: Path, rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(
            [to_cell(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
        )


def _shared_sites(study: Study) -> Iterator[Site]:
    return sites(study, "p.status != ?", EXCLUDED)


def _measurement_rows(study: Study, extras: Extras) -> Iterator[Sequence[object]]:
    yield [
        *(
            "measurement",
            "patient",
            "consent",
            "visit",
            "day",
            "number",
            "modality",
            "site",
            "side",
        ),
        *("impression", "biopsied", "specimen", "diagnosis", "training_label", "voided", "status"),
        *("label", "probability", "score", "reason", "model", "calibration"),
        *["taken_at"] * extras.dates,
        *["note"] * extras.free_text,
    ]
    first_seen: dict[str, datetime] = {}
    simulated = study.simulated
    for site in _shared_sites(study):
        patient, labels, verdict = site.patient, site.labels, site.verdict
        day = (site.taken_at - first_seen.setdefault(patient.id, site.taken_at)).days
        yield [
            *(
                site.id,
                cohorts.table_id(patient.code, simulated),
                int(patient.consent),
                site.visit_id,
            ),
            *(day, site.number, site.modality, labels.place, labels.side, labels.impression),
            *(int(labels.biopsied), labels.specimen, labels.diagnosis, labels.training_label),
            *(
                int(labels.voided),
                verdict.status,
                verdict.label,
                verdict.probability,
                verdict.score,
            ),
            *(verdict.reason, site.model_id, site.calibration_id),
            *[site.taken_at.isoformat()] * extras.dates,
            *[labels.note] * extras.free_text,
        ]


def _write_spectra(study: Study, modality: Modality, path: Path) -> None:
    first = next(cohorts.usable_spectra(study, modality), None)
    if first is None:
        return
    query = """SELECT count(DISTINCT s.axis_id) FROM spectra s
        JOIN measurements m ON m.id = s.id WHERE m.modality = ?"""
    if study.database.value(query, modality) > 1:
        write_table(cohorts.study_cohort(study, modality), path)  # They need a common axis.
        return
    simulated = study.simulated
    rows = (
        (
            cohorts.table_id(site.patient.code, simulated),
            site.labels.place,
            site.labels.training_label,
            s.values,
        )
        for site, s in cohorts.usable_spectra(study, modality)
    )
    write_rows(path, first[1].wavelengths_nm, rows)


def _write_frames(study: Study, folder: Path) -> None:
    folder.mkdir(mode=0o700)
    calibration_ids = set()
    for site in _shared_sites(study):
        if site.calibration_id and (capture := capture_of(study, site.id)):
            calibration_ids.add(site.calibration_id)
            np.savez(folder / f"{site.id}.npz", allow_pickle=False, **_frame_arrays(capture))
    for calibration_id in calibration_ids:
        calibration = load_calibration(study, calibration_id)
        np.savez(
            folder / f"calibration-{calibration_id}.npz",
            allow_pickle=False,
            wavelengths_nm=calibration.detector.wavelengths_nm,
            nonlinearity=calibration.detector.nonlinearity,
            settings_verified=calibration.detector.settings_verified,
            **_frame_arrays(calibration.capture),
        )


def _frame_arrays(capture: Capture) -> dict[str, np.ndarray]:
    frames = capture.dark + capture.lit
    width = max((f.reference.size for f in frames if f.reference is not None), default=0)
    absent = np.full(width, np.nan)
    return {
        "lit": np.arange(len(frames)) >= len(capture.dark),
        "exposure_ms": np.array([frame.settings.exposure_ms for frame in frames]),
        "gain": np.array([frame.settings.gain for frame in frames]),
        "tissue": np.array([frame.tissue for frame in frames]),
        "reference": np.array([absent if f.reference is None else f.reference for f in frames]),
    }


def audit_rows(study: Study) -> Iterator[Sequence[object]]:
    yield "entry", "at", "who", "action", "why", "changes", "details"
    for entry in study.trail.entries():
        extra = (json.dumps(each, ensure_ascii=False) for each in (entry.changes, entry.details))
        yield entry.seq, entry.at.isoformat(), entry.who, entry.action, entry.why, *extra


def flow_counts(study: Study) -> list[tuple[str, int, int]]:
    """Return the sites and patients at each step of a STARD flow diagram."""
    site_counts, patients = Counter[str](), dict[str, set[str]]()
    for site in sites(study):
        for step in _flow_steps(site):
            site_counts[step] += 1
            patients.setdefault(step, set()).add(site.patient.id)
    enrolled = study.database.value("SELECT count(*) FROM patients")
    steps = sorted(site_counts, key=lambda step: (step != "measured", "index test" in step, step))
    return [("enrolled", 0, enrolled), *((s, site_counts[s], len(patients[s])) for s in steps)]


def _flow_steps(site: Site) -> list[str]:
    labels, verdict = site.labels, site.verdict
    if site.patient.status == EXCLUDED:
        return ["measured", "excluded: withdrew"]
    if not site.usable:
        return ["measured", f"excluded: {'voided' if labels.voided else 'retake'}"]
    result = "positive" if verdict.positive else "negative"
    if verdict.status is not Status.CLASSIFIED:
        result = "inconclusive" if verdict.status is Status.WITHHELD else "not shown"
    waiting = "pathology pending" if labels.biopsied else "not biopsied"
    index = f"index test {result}"
    return ["measured", index, f"{index}: {labels.diagnosis or waiting}"]
