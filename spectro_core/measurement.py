"""One press of the pedal, and everything that came of it."""

from dataclasses import dataclass
from datetime import datetime

from spectro_core.frames import Capture
from spectro_core.labels import Labels
from spectro_core.spectrum import Spectrum
from spectro_core.verdict import Verdict


@dataclass(frozen=True, eq=False)
class Measurement:
    """A retake has frames but no spectrum.

    `control_id` names the patient's normal site, where the model compared this one with it.
    """

    id: str
    visit_id: str
    taken_at: datetime
    labels: Labels
    capture: Capture
    spectrum: Spectrum | None
    verdict: Verdict
    calibration_id: str
    model_id: str | None
    control_id: str | None = None
