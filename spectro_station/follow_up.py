"""What came after the bedside: how verdicts fared against pathology, and who withdrew."""

from collections import Counter
from dataclasses import dataclass, field

from spectro_analysis.provenance import fingerprint
from spectro_core.verdict import Status
from spectro_study.cohorts import table_id
from spectro_study.models import StoredModel, stored_models
from spectro_study.patients import EXCLUDED, Patient
from spectro_study.sites import sites
from spectro_study.study import Study, Withdrawal
from spectro_study.withdrawal import withdraw

CANNOT_SAY = "cannot say"


@dataclass
class TrackRecord:
    """One model's bedside verdicts. `counts` is keyed by the pathology's class and the verdict."""

    classes: list[str]
    counts: Counter[tuple[str, str]] = field(default_factory=Counter)
    left_out: Counter[str] = field(default_factory=Counter)

    def lines(self) -> list[str]:
        lines = []
        for truth in self.classes:
            said = {name: self.counts[truth, name] for name in (*self.classes, CANNOT_SAY)}
            if total := sum(said.values()):
                right, withheld = said[truth], said[CANNOT_SAY]
                lines.append(
                    f"Pathology {truth}, {total} sites: {right} right, "
                    f"{total - right - withheld} wrong, {withheld} cannot say."
                )
        lines = lines or ["No bedside verdict of this model has pathology yet."]
        return lines + [f"Left out, {cause}: {count}." for cause, count in self.left_out.items()]


def _was_trained_on(code: str, trained: set[str]) -> bool:
    return not trained.isdisjoint(map(fingerprint, (code, table_id(code, True))))


def track_record(study: Study, model: StoredModel) -> TrackRecord:
    """Set the verdicts that were given against histology, on patients new to the model."""
    study.require_unblinded()
    classes, trained = model.summary["classes"], set(model.summary["patients"])
    class_of = {label: each["name"] for each in classes for label in each["labels"]}
    record = TrackRecord([each["name"] for each in classes])
    for site in sites(study, "m.model_id = ? AND p.status != ?", model.id, EXCLUDED):
        diagnosis, verdict = site.labels.diagnosis, site.verdict
        if not site.usable:
            continue
        if _was_trained_on(site.patient.code, trained):
            record.left_out["patient was in the training data"] += 1
        elif diagnosis not in class_of:
            record.left_out[f"diagnosis {diagnosis}" if diagnosis else "no pathology"] += 1
        else:
            said = verdict.label if verdict.status is Status.CLASSIFIED else None
            record.counts[class_of[diagnosis], said or CANNOT_SAY] += 1
    return record


@dataclass(frozen=True)
class Withdrawn:
    """`models` were trained on the patient, and `copies` were made while they were in the study."""

    rule: Withdrawal
    models: list[str]
    copies: list[str]

    def lines(self) -> list[str]:
        done = {
            Withdrawal.RETAIN: "The patient cannot be measured again. Their data stay in use.",
            Withdrawal.EXCLUDE: "Their data are kept, but left out of training and exports.",
            Withdrawal.ERASE: "The patient's data are erased from the study.",
        }[self.rule]
        models = [f"Model {each} was trained on this patient." for each in self.models]
        return [done, *models, *(f"This copy may hold their data: {each}" for each in self.copies)]


def withdraw_patient(study: Study, patient: Patient, why: str) -> Withdrawn:
    models = [
        model.id[:8]
        for model in stored_models(study)
        if _was_trained_on(patient.code, set(model.summary["patients"]))
    ]
    return Withdrawn(Withdrawal(study.setting("withdrawal")), models, withdraw(study, patient, why))
