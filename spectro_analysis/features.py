"""The eight features of a window."""

import numpy as np

from spectro_core.arrays import FloatArray, IntArray

FEATURE_NAMES = ("slope", "intercept", "minimum", "mean", "median", "maximum", "std", "energy")
# Sorting is quickest, and memory stays flat, in batches of about this many values.
_BATCH_VALUES = 20_000


def window_features(
    wavelengths_nm: FloatArray, spectra: FloatArray, rows: IntArray, first: IntArray, last: IntArray
) -> FloatArray:
    """Describe windows: the i-th runs from `first[i]` to `last[i]`, inclusive, in `rows[i]`.

    Returns (windows, 8), in the order of `FEATURE_NAMES`. The intercept is at 0 nm, the
    standard deviation divides by n, and the energy is the sum of squares.
    """
    if rows.size == 0:
        return np.empty((0, len(FEATURE_NAMES)))
    batch = max(1, _BATCH_VALUES * rows.size // int((last - first + 1).sum()))
    return np.concatenate(
        [
            _describe(wavelengths_nm, spectra, *(a[i : i + batch] for a in (rows, first, last)))
            for i in range(0, rows.size, batch)
        ]
    )


def features_by_window(
    wavelengths_nm: FloatArray, spectra: FloatArray, edges: list[IntArray]
) -> list[FloatArray]:
    """Return, for each spectrum and its edges, the features of its windows: (windows, 8)."""
    counts = [each.size - 1 for each in edges]
    features = window_features(
        wavelengths_nm,
        spectra,
        np.repeat(np.arange(len(edges)), counts),
        np.concatenate([each[:-1] for each in edges]),
        np.concatenate([each[1:] for each in edges]),
    )
    return np.split(features, np.cumsum(counts)[:-1])


def _describe(
    nm: FloatArray, spectra: FloatArray, rows: IntArray, first: IntArray, last: IntArray
) -> FloatArray:
    # All windows are laid end to end, so that each statistic is one array call.
    sizes = last - first + 1
    starts = sizes.cumsum() - sizes
    window = np.repeat(np.arange(sizes.size, dtype=np.uint16), sizes)
    points = np.arange(window.size) + np.repeat(first - starts, sizes)
    x, y = nm[points], spectra[np.repeat(rows, sizes), points]
    mean_x = np.add.reduceat(x, starts) / sizes
    mean = np.add.reduceat(y, starts) / sizes
    dx, dy = x - np.repeat(mean_x, sizes), y - np.repeat(mean, sizes)
    slope = np.add.reduceat(dx * dy, starts) / np.add.reduceat(dx * dx, starts).clip(1e-300)
    variance = np.add.reduceat(dy * dy, starts) / sizes
    by_value = y.argsort()
    ordered = y[by_value[window[by_value].argsort(kind="stable")]]
    return np.array(
        [
            slope,
            mean - slope * mean_x,
            ordered[starts],
            mean,
            (ordered[starts + (sizes - 1) // 2] + ordered[starts + sizes // 2]) / 2,
            ordered[starts + sizes - 1],
            np.sqrt(variance),
            sizes * (variance + mean * mean),
        ]
    ).T
