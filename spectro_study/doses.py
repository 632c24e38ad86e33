"""The laser pulses that each place of each patient has had, saved or not."""

import uuid
from datetime import datetime

from spectro_core.labels import Labels
from spectro_study.patients import Patient
from spectro_study.study import Study


def dose_j_per_m2(study: Study, patient: Patient, labels: Labels, since: datetime) -> float:
    """Sum one place's dose. Pulses that were given with no side count on every side."""
    query = """SELECT total(pulses * j_per_m2_per_pulse) FROM doses WHERE patient_id = ?1
        AND place = ?2 AND (side IS NULL OR ?3 IS NULL OR side = ?3) AND at >= ?4"""
    parameters = patient.id, labels.place, labels.side, since.isoformat()
    return float(study.database.value(query, *parameters))


def book_dose(
    study: Study, patient: Patient, labels: Labels, pulses: int, j_per_m2_per_pulse: float
) -> str:
    """Record pulses before they are fired, so that a crash can only overstate the dose."""
    row = {
        "id": str(uuid.uuid4()),
        "patient_id": patient.id,
        "place": labels.place,
        "side": labels.side,
        "at": study.clock.now().isoformat(),
        "pulses": pulses,
        "j_per_m2_per_pulse": j_per_m2_per_pulse,
    }
    with study.writing():
        study.trail.write("booked laser pulses", {"doses": row}, patient_id=patient.id)
    return str(row["id"])


def settle_dose(study: Study, patient: Patient, dose_id: str, pulses: int) -> None:
    """Lower a booking to the pulses that were triggered."""
    row = {"id": dose_id, "pulses": pulses}
    with study.writing():
        study.trail.write("counted laser pulses", {"doses": row}, patient_id=patient.id)
