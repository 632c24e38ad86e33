"""The area under the ROC curve, for many columns or many resamples at once."""

import numpy as np
from scipy.stats import rankdata

from spectro_core.arrays import BoolArray, FloatArray


def auc_by_column(
    scores: FloatArray, positive: BoolArray, kept: BoolArray | None = None
) -> FloatArray:
    """Return the AUC of each column of (rows, columns), over its kept rows; NaN for one class."""
    kept = np.ones(scores.shape, dtype=bool) if kept is None else kept
    ranks = rankdata(np.where(kept, scores, np.inf), axis=0)
    counted = kept & positive[:, None]
    positives = counted.sum(axis=0)
    pairs = positives * (kept.sum(axis=0) - positives)
    return ratio((ranks * counted).sum(axis=0) - positives * (positives + 1) / 2, pairs)


def weighted_auc(scores: FloatArray, positive: BoolArray, weights: FloatArray) -> FloatArray:
    """Return the AUC under each row of `weights`, (resamples, rows)."""
    order = scores.argsort()
    ties = np.unique(scores[order], return_index=True)[1]
    ordered = weights[:, order]
    positives = np.add.reduceat(ordered * positive[order], ties, axis=1)
    negatives = np.add.reduceat(ordered, ties, axis=1) - positives
    wins = (positives * (negatives.cumsum(axis=1) - negatives / 2)).sum(axis=1)
    return ratio(wins, positives.sum(axis=1) * negatives.sum(axis=1))


def ratio(numerator: FloatArray, denominator: FloatArray) -> FloatArray:
    """Divide, with NaN where there is nothing to divide by."""
    return np.asarray(numerator / np.where(denominator > 0, denominator, np.nan))
