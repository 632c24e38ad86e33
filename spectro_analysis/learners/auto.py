"""The default method: the features of all windows, at three widths, in blended kernel models.

Each member is a least-squares SVM with an RBF kernel. Window features are strongly
correlated, so most members first damp the dominant directions, which carry contact and
patient rather than diagnosis.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import cho_factor, cho_solve, cholesky, solve_triangular

from spectro_analysis.auc import auc_by_column
from spectro_analysis.feature_set import View
from spectro_analysis.learners.base import Learned, Lesson, choose, spread
from spectro_analysis.learners.linear import principal_axes
from spectro_analysis.normalisation import Normalisation
from spectro_analysis.rules import Kernel, KernelRule, Scaling, Term
from spectro_analysis.windows import Windowing
from spectro_core.arrays import BoolArray, FloatArray

_WINDOW_COUNTS = (8, 16, 32)
_SHAPE, _BRIGHT, _POINTS = range(3)
# These bound a model's size, its time at the bedside, and the memory that training takes.
_MAX_COMPONENTS = 128
_MAX_SUPPORT = 2_000
_ROWS_AT_ONCE = 4_000


@dataclass(frozen=True)
class _Member:
    """Components with a variance above `damping` are scaled down to about the same size."""

    views: tuple[int, ...]
    damping: float | None
    gamma: float


_LOCAL_SHAPE = _Member((_SHAPE,), None, 1.0)
_FINE_SHAPE = _Member((_SHAPE,), 1.0, 0.25)
_FINE_BRIGHT = _Member((_SHAPE, _BRIGHT), 0.1, 0.25)
_SMOOTH_BRIGHT = _Member((_SHAPE, _BRIGHT), None, 0.25)
_LOCAL_POINTS = _Member((_POINTS,), None, 1.0)
_BLENDS = {
    "shape alone": (_LOCAL_POINTS, _FINE_SHAPE),
    "windows of shape and brightness": (_LOCAL_SHAPE, _FINE_BRIGHT),
    "shape and brightness at every scale": (
        _LOCAL_POINTS,
        _LOCAL_SHAPE,
        _FINE_SHAPE,
        _FINE_BRIGHT,
        _SMOOTH_BRIGHT,
    ),
}
# With fewer patients in a class, brightness that suits them by chance would win the inner folds.
_MIN_PATIENTS_FOR_BRIGHTNESS = 12


@dataclass(frozen=True)
class Auto:
    """Without `brightness`, a spectrum's scale and offset cannot change its verdict."""

    brightness: bool = True

    def views(self, wavelengths_nm: FloatArray, spectra: FloatArray) -> tuple[View, ...]:
        span_nm = float(wavelengths_nm[-1] - wavelengths_nm[0])
        windowings = tuple(Windowing("fixed", span_nm / count) for count in _WINDOW_COUNTS)
        return (
            View(Normalisation.SNV, windowings),
            View(Normalisation.NONE, windowings),
            View(Normalisation.SNV),
        )

    def learn(self, lesson: Lesson) -> Learned:
        brightness = self.brightness and lesson.fewest_patients >= _MIN_PATIENTS_FOR_BRIGHTNESS
        blends = {
            name: members
            for name, members in _BLENDS.items()
            if brightness or all(_BRIGHT not in member.views for member in members)
        }
        members = dict.fromkeys(member for blend in blends.values() for member in blend)
        bases = {views: _basis(lesson, views) for views in {member.views for member in members}}
        fits = {member: _fit(member, *bases[member.views], lesson) for member in members}
        scores = np.array(
            [np.mean([fits[member][1] for member in blend], axis=0) for blend in blends.values()]
        ).T
        best, held_out = choose(scores, lesson, _auc)
        name, blend = list(blends.items())[best]
        terms = tuple(_share(fits[member][0], len(blend)) for member in blend)
        return Learned(terms, held_out, scores[:, best], f"a kernel model of {name}")


def _auc(scores: FloatArray, positive: BoolArray) -> FloatArray:
    return np.nan_to_num(auc_by_column(scores, positive))


def _share(term: Term, members: int) -> Term:
    rule = term.rule
    assert isinstance(rule, KernelRule)
    return Term(term.scaling, replace(rule, dual=rule.dual / members, bias=rule.bias / members))


def _basis(lesson: Lesson, views: tuple[int, ...]) -> tuple[Scaling, FloatArray]:
    """Return the scaling onto these views' principal components, and their variances."""
    columns = lesson.feature_set.columns(*views)
    features = lesson.features[:, columns]
    centre, scale = features.mean(axis=0), spread(features)
    variances, axes = principal_axes((features - centre) / scale)
    return Scaling(columns, centre, scale, axes[:, :_MAX_COMPONENTS]), variances[:_MAX_COMPONENTS]


def _fit(
    member: _Member, basis: Scaling, variances: FloatArray, lesson: Lesson
) -> tuple[Term, FloatArray]:
    """Return the member fitted on all rows, and its held-out scores."""
    assert basis.projection is not None
    gain = (
        np.ones(variances.size) if member.damping is None else (variances + member.damping) ** -0.5
    )
    gain /= np.sqrt((gain**2 * variances).sum())
    scaling = replace(basis, projection=basis.projection * gain)
    z = scaling.apply(lesson.features)
    kernel = Kernel("rbf", sigma=(2 * member.gamma) ** -0.5)
    support = z[np.sort(np.random.default_rng(0).permutation(len(z))[:_MAX_SUPPORT])]
    target = 2.0 * lesson.positive - 1
    dual, held_out = _kernel_ridge(kernel, support, z, target, 0.3 * member.gamma, lesson)
    return Term(scaling, KernelRule(kernel, support, dual, 0.0)), held_out


def _kernel_ridge(
    kernel: Kernel,
    support: FloatArray,
    z: FloatArray,
    target: FloatArray,
    ridge: float,
    lesson: Lesson,
) -> tuple[FloatArray, FloatArray]:
    """Solve in the span of `support`, so that the cost grows only linearly with more rows.

    Each fold's sums are taken from the totals. Targets are centred on the rows that train.
    """
    identity = np.eye(len(support))
    root = cholesky(kernel.between(support, support) + 1e-8 * identity, lower=True)
    folds = [np.flatnonzero(lesson.folds == fold) for fold in np.unique(lesson.folds)]
    grams, moments = [], []
    for rows in folds:
        gram, moment = np.zeros_like(root), np.zeros((len(support), 2))
        for part in np.array_split(rows, -(-rows.size // _ROWS_AT_ONCE)):
            mapped = solve_triangular(
                root, kernel.between(z[part], support).T, lower=True, check_finite=False
            )
            gram += mapped @ mapped.T
            moment += mapped @ np.array([target[part], np.ones(part.size)]).T
        grams.append(gram)
        moments.append(moment)
    all_gram, all_moment = sum(grams, ridge * identity), np.sum(moments, axis=0)

    def solve(gram: FloatArray, moment: FloatArray, mean: float) -> FloatArray:
        weights = cho_solve(cho_factor(gram, check_finite=False), moment @ [1, -mean])
        return np.asarray(solve_triangular(root, weights, lower=True, trans="T"))

    held_out = np.empty(len(z))
    for rows, gram, moment in zip(folds, grams, moments, strict=True):
        dual = solve(all_gram - gram, all_moment - moment, float(np.delete(target, rows).mean()))
        held_out[rows] = KernelRule(kernel, support, dual, 0.0).score(z[rows])
    return solve(all_gram, all_moment, float(target.mean())), held_out
