"""Cohorts as classification tasks."""

import numpy as np

from spectro_analysis.provenance import Class
from spectro_analysis.task import make_task
from spectro_core.cohort import Cohort
from spectro_study.tables import read_table

LESIONS = "mild_dysplasia,severe_dysplasia,carcinoma"
REAL_TASKS = {
    "skin_cancer_nir": ("actinic_keratosis,seborrheic_keratosis,nevus", "bcc,scc,melanoma"),
    "skin_site_vis": ("cheek", "chin"),
    "larynx_scc_vis": ("normal", "cancer"),
    "skin_bcc_vis": ("healthy", "bcc"),
    "alon_colon": ("normal", "tumour"),
    "golub_leukaemia": ("ALL", "AML"),
}


def task_of(cohort, *classes, **options):
    classes = classes or ("normal,benign", LESIONS)
    return make_task(cohort, [Class.of(each.split(",")) for each in classes], **options)


def real_cohort(shared, name):
    return read_table(shared / "datasets" / name / "spectra.csv")


def real_task(shared, name):
    return task_of(real_cohort(shared, name), *REAL_TASKS[name])


def labels_random_by_patient(seed, patients=60, sites=4, points=60):
    """Each patient has a line shape of their own, which flatters any split by site."""
    rng = np.random.default_rng(seed)
    own = rng.normal(size=(patients, points)).cumsum(axis=1)
    values = 50 + np.repeat(own, sites, axis=0) + rng.normal(0, 0.3, (patients * sites, points))
    labels = np.repeat(rng.permutation(np.arange(patients) % 2), sites).astype(str)
    ids = np.repeat(np.arange(patients), sites).astype(str)
    return task_of(Cohort(400.0 + 3 * np.arange(points), values, ids, ids, labels), "0", "1")
