"""One press of the pedal, or one imported spectrum, and everything that came of it."""

from dataclasses import dataclass
from datetime import datetime

from spectro_core.frames import Capture
from spectro_core.labels import Labels
from spectro_core.spectrum import Modality, Spectrum
from spectro_core.verdict import Verdict


@dataclass(frozen=True)
class ImportedFile:
    """The file that a spectrum came from. `digest` recognises the spectrum if it comes again."""

    digest: str
    source: str
    content: bytes


@dataclass(frozen=True, eq=False)
class Measurement:
    """A retake has frames but no spectrum.

    `control_id` names the patient's normal site, where the model compared this one with it.
    """

    id: str
    taken_at: datetime
    modality: Modality
    labels: Labels
    raw: Capture | ImportedFile
    spectrum: Spectrum | None
    verdict: Verdict
    calibration_id: str | None = None
    model_id: str | None = None
    control_id: str | None = None
