"""A patient's withdrawal, by the study's own rule."""

from spectro_core.errors import StudyError
from spectro_study.audit import ERASED
from spectro_study.patients import EXCLUDED, RETAINED, Patient
from spectro_study.study import Study, Withdrawal, required_reason

COPY_ACTIONS = ("backed up", "exported", "trained a model")
_OWN_SITES = """SELECT m.id FROM measurements m JOIN visits v ON v.id = m.visit_id
    WHERE v.patient_id = ?1"""


def withdraw(study: Study, patient: Patient, why: str) -> list[str]:
    """Apply the rule. Return the backups, exports and model files made since the patient joined."""
    rule, why = Withdrawal(study.setting("withdrawal")), required_reason(why)
    with study.writing():
        joined = study.database.value("SELECT min(seq) FROM audit WHERE patient_id = ?", patient.id)
        copies = [
            f"{entry.details['to']} ({entry.action} {entry.at:%Y-%m-%d})"
            for entry in study.trail.entries(notes=True)
            if entry.action in COPY_ACTIONS and entry.seq > joined
        ]
        if rule is Withdrawal.ERASE:
            _erase(study, patient, why)
        else:
            row = {"id": patient.id, "status": RETAINED if rule is Withdrawal.RETAIN else EXCLUDED}
            study.trail.write(
                "withdrew a patient", {"patients": row}, patient_id=patient.id, why=why
            )
    if rule is Withdrawal.ERASE:
        _scrub(study)
    return copies


def _erase(study: Study, patient: Patient, why: str) -> None:
    database = study.database
    entries = [
        seq for (seq,) in database.rows("SELECT seq FROM audit WHERE patient_id = ?", patient.id)
    ]
    for table in ("spectra", "frames", "imports", "labels", "measurements"):
        database.row(f"DELETE FROM {table} WHERE id IN ({_OWN_SITES})", patient.id)
    for table in ("specimens", "doses", "visits"):
        database.row(f"DELETE FROM {table} WHERE patient_id = ?", patient.id)
    database.row("DELETE FROM patients WHERE id = ?", patient.id)
    database.row(
        "UPDATE audit SET subject = NULL, patient_id = NULL, entry = NULL WHERE patient_id = ?",
        patient.id,
    )
    # The reason outlives the patient's data, so it must not name them.
    anonymous = " ".join(
        "[patient]" if patient.code.upper() in w.upper() else w for w in why.split()
    )
    study.trail.write(ERASED, {}, why=anonymous, details={"entries": entries})


def _scrub(study: Study) -> None:
    """Rebuild the file and empty its log, which both still hold old pages."""
    study.database.row("VACUUM")
    if study.database.value("PRAGMA wal_checkpoint(TRUNCATE)"):
        raise StudyError(
            "The patient is erased, but another program is reading the study, so old pages stay "
            "in its files until every program has closed it."
        )
