"""Specimens that wait for pathology, and entering the diagnoses: all of a sheet, or none."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from spectro_core.cohort import SIMULATED_PREFIX
from spectro_core.errors import DataError
from spectro_core.labels import PLACES
from spectro_study.sheets import read_records, require_no_problems
from spectro_study.study import Study, required_reason

_SPECIMENS = """
    SELECT s.id, s.name, s.patient_id, p.code, s.diagnosis, min(l.place), count(*)
    FROM specimens s JOIN patients p ON p.id = s.patient_id JOIN labels l ON l.specimen_id = s.id"""


@dataclass(frozen=True)
class Specimen:
    id: str
    name: str
    patient_id: str
    patient: str
    diagnosis: str
    place_code: str
    sites: int

    @property
    def place(self) -> str:
        return PLACES.get(self.place_code, self.place_code)


@dataclass(frozen=True)
class Result:
    """One row of a sheet, checked against the study. A `problem` stops the whole sheet."""

    row: int
    name: str
    diagnosis: str
    specimen: Specimen | None = None
    problem: str = ""

    @property
    def changes(self) -> bool:
        return bool(self.specimen and self.diagnosis and self.diagnosis != self.specimen.diagnosis)

    @property
    def amends(self) -> bool:
        return bool(self.changes and self.specimen and self.specimen.diagnosis)


def pending_specimens(study: Study) -> list[Specimen]:
    query = f"{_SPECIMENS} WHERE s.diagnosis = '' AND NOT l.voided GROUP BY s.id ORDER BY s.rowid"
    return [Specimen(*row) for row in study.database.rows(query)]


def preview_sheet(study: Study, path: Path) -> list[Result]:
    records = read_records(path, required=("specimen", "diagnosis"), optional=("patient",))
    return preview(
        study,
        ((row, each["specimen"], each["diagnosis"], each["patient"]) for row, each in records),
    )


def preview(study: Study, rows: Iterable[tuple[int, str, str, str]]) -> list[Result]:
    """Check rows of (number, specimen, diagnosis, patient or ''). A blank diagnosis waits."""
    results, said, known = [], dict[str, str](), {"": ""}
    for number, name, text, patient in rows:
        row = study.database.row(f"{_SPECIMENS} WHERE s.name = ? GROUP BY s.id", name.strip())
        specimen = Specimen(*row) if row else None
        try:
            if specimen is None:
                raise DataError(f"No site has the specimen id '{name}'.")
            if patient and patient.upper().removeprefix(SIMULATED_PREFIX) != (
                specimen.patient.upper().removeprefix(SIMULATED_PREFIX)
            ):
                raise DataError(f"{name} belongs to patient {specimen.patient}, not {patient}.")
            diagnosis = known[text] = known[text] if text in known else study.known_diagnosis(text)
            if diagnosis and said.setdefault(specimen.id, diagnosis) != diagnosis:
                raise DataError(f"{name} is listed twice, as {said[specimen.id]} and {diagnosis}.")
        except DataError as error:
            results.append(Result(number, name, text, None, str(error)))
        else:
            results.append(Result(number, name, diagnosis, specimen))
    return results


def enter(study: Study, results: list[Result], why: str = "") -> int:
    """Store the diagnoses, and return how many sites got one. An amendment needs a reason."""
    require_no_problems([(each.row, each.problem) for each in results])
    changes = {each.specimen: each for each in results if each.specimen and each.changes}
    with study.writing():
        scheme = study.setting("scheme") or ""
        for specimen, result in changes.items():
            now = study.database.value("SELECT diagnosis FROM specimens WHERE id = ?", specimen.id)
            if now != specimen.diagnosis:
                raise DataError(f"{specimen.name} changed since the preview. Nothing was entered.")
            study.trail.write(
                "amended a diagnosis" if result.amends else "entered a diagnosis",
                {"specimens": {"id": specimen.id, "diagnosis": result.diagnosis, "scheme": scheme}},
                patient_id=specimen.patient_id,
                why=required_reason(why) if result.amends else why,
                details={"specimen": specimen.name},
            )
    return sum(specimen.sites for specimen in changes)
