import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from spectro_analysis import estimators as e
from spectro_analysis.model_file import load_model, save_model

NAMES = ("nearest-mean", "fld", "fld-rfe", "pca-lda", "pca-svm")
SMALL_GRID = {"penalties": (10.0,), "degrees": (2,), "sigmas": (2.0,)}


@pytest.mark.parametrize(
    "estimator",
    [
        e.SpectralClassifier(),
        *(e.WindowLDA(windows=kind) for kind in ("adaptive", "fixed", "none")),
        *(e.WholeSpectrumClassifier(name, **SMALL_GRID) for name in (*NAMES, "svm")),
        *(
            e.WholeSpectrumClassifier("svm-rfe", kernel, **SMALL_GRID)
            for kernel in ("linear", "poly", "rbf")
        ),
        *(
            e.Normaliser(),
            e.WindowFeatures(),
            e.WindowFeatures(windows="adaptive", step_nm=5),
            e.HealthyScaler(),
        ),
    ],
    ids=lambda each: " ".join(repr(each).split())[:60],
)
def test_scikit_learns_own_checks_pass(estimator):
    results = check_estimator(estimator, on_fail=None, on_skip=None)
    assert len(results) > 40
    assert [each["check_name"] for each in results if each["status"] == "failed"] == []


def test_they_work_in_pipelines(cohort):
    nm, cancer = cohort.wavelengths_nm, np.isin(cohort.labels, ["severe_dysplasia", "carcinoma"])
    pipelines = (
        make_pipeline(
            e.Normaliser(),
            e.WindowFeatures(nm),
            e.HealthyScaler(),
            LogisticRegression(max_iter=2000),
        ),
        make_pipeline(e.Normaliser("420nm", nm), e.WholeSpectrumClassifier("fld")),
    )
    for pipeline in pipelines:
        aucs = cross_val_score(
            pipeline,
            cohort.values,
            cancer,
            groups=cohort.patients,
            cv=GroupKFold(3),
            scoring="roc_auc",
        )
        assert aucs.mean() > 0.75


def test_an_estimator_is_the_frozen_model(cohort, tmp_path):
    fitted = e.WindowLDA(cohort.wavelengths_nm).fit(
        cohort.values, cohort.labels != "normal", cohort.patients
    )
    save_model(fitted.model_, tmp_path / "m.npz")
    scores = [each.score for each in load_model(tmp_path / "m.npz").verdicts(cohort.values)]
    assert scores == pytest.approx(fitted.decision_function(cohort.values))
