import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import plain
from spectro_analysis.feature_set import FeatureSet, View
from spectro_analysis.features import features_by_window
from spectro_analysis.normalisation import Normalisation, kan_normalisation, normalise
from spectro_analysis.windows import Windowing
from spectro_core.errors import DataError

NM = np.linspace(400, 725, 651)


@st.composite
def spectra(draw):
    """Return an axis, a rough spectrum with perhaps a constant stretch, and its step in points."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32 - 1)))
    spacing_nm, points = (
        draw(st.sampled_from([0.5, 1.0, 2.5, 6.19, 10.0])),
        draw(st.integers(3, 260)),
    )
    values = rng.normal(size=points).cumsum().cumsum() + rng.normal(
        0, draw(st.sampled_from([0, 1, 30])), points
    )
    if draw(st.booleans()):
        first = rng.integers(points)
        values[first : first + rng.integers(60)] = values[first]
    scale = 10.0 ** draw(st.integers(-6, 6))
    return 400 + spacing_nm * np.arange(points), scale * values, max(2, round(5 / spacing_nm))


@given(spectra(), st.sampled_from([0.5, 0.8, 0.95]))
def test_windows_and_features_equal_a_plain_linregress_loop(case, min_r_squared):
    nm, values, step_points = case
    (edges,) = Windowing(min_r_squared=min_r_squared).edges(nm, values[None])
    assert edges.tolist() == plain.adaptive_edges(nm, values, step_points, min_r_squared)
    (ours,) = features_by_window(nm, values[None], [edges])
    assert ours == pytest.approx(
        plain.features(nm, values, edges), rel=1e-6, abs=1e-9 * np.abs(values).max()
    )


@given(spectra(), st.floats(0, 1))
def test_windows_from_any_start_tile_the_axis(case, share):
    nm, values, _ = case
    (edges,) = Windowing(start_nm=min(nm[0] + share * np.ptp(nm), nm[-1])).edges(nm, values[None])
    assert (edges[0], edges[-1]) == (0, nm.size - 1)
    assert np.diff(edges).min() >= 2


def test_growth_from_the_far_end_mirrors_growth_from_the_near_one(cohort):
    (leftwards,) = Windowing(start_nm=725).edges(NM, cohort.values[:1])
    assert (650 - leftwards[::-1]).tolist() == plain.adaptive_edges(NM, cohort.values[0, ::-1], 10)
    (one_way,) = Windowing(start_nm=562, two_way=False).edges(NM, cohort.values[:1])
    assert (one_way - 324).tolist() == plain.adaptive_edges(NM[324:], cohort.values[0, 324:], 10)
    with pytest.raises(DataError, match="outside"):
        Windowing(start_nm=300).lattice(NM)


def test_fixed_and_whole_windows():
    assert NM[Windowing("fixed", 20).lattice(NM)].tolist() == [*range(400, 721, 20), 725]
    assert Windowing("none").lattice(NM).tolist() == [0, 650]


def test_each_step_has_the_features_of_the_window_that_covers_it(cohort):
    features = FeatureSet(NM, (View(Normalisation.NONE, (Windowing(),)),)).of(cohort.values[:3])
    for values, row in zip(cohort.values, features, strict=False):
        edges = plain.adaptive_edges(NM, values, 10)
        expected = np.repeat(plain.features(NM, values, edges), np.diff(edges) // 10, axis=0)
        assert row == pytest.approx(expected.ravel())


def test_kans_normalisation_needs_light_at_420_nm(cohort):
    assert normalise(NM, cohort.values, kan_normalisation(NM, cohort.values))[
        :, 40
    ] == pytest.approx(1)
    assert kan_normalisation(NM + 500, cohort.values) is Normalisation.SNV
    assert kan_normalisation(NM, cohort.values - 0.2) is Normalisation.SNV
