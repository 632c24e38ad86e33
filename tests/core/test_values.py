import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spectro_core.cohort import combine
from spectro_core.errors import DataError
from spectro_core.labels import PLACES, Impression, Labels, Side
from spectro_core.mouth import regions
from spectro_core.spectrum import Modality, Spectrum, resample


@given(st.floats(0.05, 4), st.floats(-2, 2))
def test_resampling_keeps_a_straight_line(step, slope):
    source, target = np.arange(390, 520, step), np.arange(400.0, 501, 2)
    (moved,) = resample(source, (3 + slope * source)[None], target)
    assert moved == pytest.approx(3 + slope * target, abs=abs(slope) * step / 8 + 1e-8)


def test_a_fine_axis_is_averaged_and_not_sampled():
    source, noise = np.arange(390, 520, 0.1), np.random.default_rng(0).normal(size=(20, 1300))
    assert resample(source, noise, np.arange(400.0, 501, 2.5)).std() == pytest.approx(
        1 / 5, rel=0.1
    )


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (np.arange(401.0, 600), "covers"),
        (np.arange(300.0, 499), "covers"),
        (np.arange(300.0, 600, 10), "coarse"),
        (np.r_[300.0:440, 460:600], "coarse"),
    ],
)
def test_resampling_never_extrapolates_or_bridges_a_gap(source, cause):
    with pytest.raises(DataError, match=cause):
        resample(source, np.ones((1, source.size)), np.arange(400.0, 501))


def test_arrays_cannot_be_changed_through_a_value():
    with pytest.raises(ValueError, match="read-only"):
        Spectrum(np.ones(3), np.ones(3), Modality.REFLECTANCE).values[0] = 2


def test_sources_are_combined_on_the_coarser_axis(cohort):
    from dataclasses import replace

    coarse = replace(
        cohort, wavelengths_nm=cohort.wavelengths_nm[20::10], values=cohort.values[:, 20::10]
    )
    both = combine([cohort, coarse])
    assert both.wavelengths_nm.tolist() == coarse.wavelengths_nm.tolist()
    assert both.values[0] == pytest.approx(both.values[len(cohort)], rel=0.04)
    with pytest.raises(DataError, match="mix"):
        combine([cohort, replace(cohort, modality=Modality.FLUORESCENCE)])


def test_looking_normal_is_not_histology():
    looked = Labels("C06.0", Side.LEFT, Impression.SUSPICIOUS).opposite_normal()
    assert (looked.side, looked.training_label, looked.opposite_normal()) == (
        Side.RIGHT,
        "looked_normal",
        None,
    )
    assert Labels(impression=Impression.NORMAL, biopsied=True).training_label == ""


def test_the_map_faces_the_patient():
    assert {region.place for region in regions()} <= set(PLACES)
    assert all((region.centre[0] < 0) == (region.side is Side.RIGHT) for region in regions())
