"""The methods written the obvious way, for tests and benchmarks to be held against."""

from itertools import pairwise

import numpy as np
from scipy.stats import linregress
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics.pairwise import polynomial_kernel, rbf_kernel


def adaptive_edges(nm, values, step_points, min_r_squared=0.8):
    """Grow each window by a step while a line fits. A remainder of one interval joins the last."""
    last = len(nm) - 1
    stops = list(range(0, last + 1, step_points))
    if last - stops[-1] >= 2:
        stops.append(last)
    edges, at = [0], 0
    while at < len(stops) - 1:
        end = at + 1
        while end + 1 < len(stops):
            window = slice(stops[at], stops[end + 1] + 1)
            constant = np.ptp(values[window]) == 0
            if not constant and linregress(nm[window], values[window]).rvalue ** 2 < min_r_squared:
                break
            end += 1
        edges.append(stops[end])
        at = end
    return [*edges[:-1], last]


def features(nm, values, edges):
    rows = []
    for first, last in pairwise(edges):
        x, y = nm[first : last + 1], values[first : last + 1]
        line = linregress(x, y)
        rows.append(
            [line.slope, line.intercept, y.min(), y.mean(), np.median(y), y.max(), y.std(), y @ y]
        )
    return np.array(rows)


def held_out_lda(windows, positive, folds):
    """Refit scikit-learn's LDA for every window, (rows, windows, 8), without each fold."""
    scores = np.empty(windows.shape[:2])
    for window in range(windows.shape[1]):
        for fold in np.unique(folds):
            test = folds == fold
            lda = LinearDiscriminantAnalysis(priors=[0.5, 0.5])
            lda.fit(windows[~test, window], positive[~test])
            scores[test, window] = lda.decision_function(windows[test, window])
    return scores


def kernel_importance(rule):
    """Recompute the kernel without each feature in turn."""

    def objective(x):
        if rule.kernel.name == "rbf":
            similarity = rbf_kernel(x, gamma=0.5 / rule.kernel.sigma**2)
        else:
            similarity = polynomial_kernel(x, degree=rule.kernel.degree, gamma=1, coef0=1)
        return rule.dual @ similarity @ rule.dual / 2

    whole, x = objective(rule.support), rule.support
    return np.array([whole - objective(np.delete(x, i, axis=1)) for i in range(x.shape[1])])
