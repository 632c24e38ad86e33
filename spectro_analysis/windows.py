"""Kan's spectral windows: none, fixed, or grown while a straight line fits.

A spectrum's windows are given by their edges: ascending indices into the axis, where
neighbouring windows share a point.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from spectro_core.arrays import FloatArray, IntArray
from spectro_core.errors import DataError


@dataclass(frozen=True)
class Windowing:
    """How to cut a spectrum.

    Attributes
    ----------
    step_nm
        The width of a fixed window, or the step by which an adaptive one grows. It widens
        on a coarse axis, so that a window has at least three points.
    min_r_squared
        An adaptive window grows while a straight line fits it this well.
    start_nm
        Where the first window starts; None for the short end of the axis.
    two_way
        Whether to grow leftwards from the start too, or to drop what lies there.
    """

    kind: Literal["none", "fixed", "adaptive"] = "adaptive"
    step_nm: float = 5.0
    min_r_squared: float = 0.8
    start_nm: float | None = None
    two_way: bool = True

    def __post_init__(self) -> None:
        if not (self.step_nm > 0 and 0 <= self.min_r_squared <= 1):
            raise DataError("A window's step must be above 0, and its R² between 0 and 1.")

    def lattice(self, wavelengths_nm: FloatArray) -> IntArray:
        """Return every index at which an edge can fall, whatever the spectrum."""
        return self._join(wavelengths_nm, self._arms(wavelengths_nm))

    def edges(self, wavelengths_nm: FloatArray, spectra: FloatArray) -> list[IntArray]:
        """Return the edges of each row of `spectra`."""
        arms = self._arms(wavelengths_nm)
        if self.kind != "adaptive":
            return [self._join(wavelengths_nm, arms)] * len(spectra)
        grown = [_grow(wavelengths_nm, spectra, arm, self.min_r_squared) for arm in arms]
        return [self._join(wavelengths_nm, list(row)) for row in zip(*grown, strict=True)]

    def _arms(self, nm: FloatArray) -> list[list[int]]:
        """List the steps from the start: rightwards, and leftwards."""
        last = nm.size - 1
        if self.start_nm is not None and not nm[0] <= self.start_nm <= nm[-1]:
            raise DataError(f"The start, {self.start_nm:g} nm, is outside {nm[0]:g}-{nm[-1]:g} nm.")
        start = 0 if self.start_nm is None else int(np.abs(nm - self.start_nm).argmin())
        if self.kind == "none":
            return [[0, last] if self.two_way else [start, last], [0]]
        right = [start + i for i in _steps(nm[start:] - nm[start], self.step_nm)]
        left = [start - i for i in _steps(nm[start] - nm[start::-1], self.step_nm)]
        return [right, left if self.two_way else [start]]

    def _join(self, nm: FloatArray, arms: list[list[int]]) -> IntArray:
        right, left = arms
        edges = left[:0:-1] + right
        if len(edges) < 2:
            if not self.two_way and edges[0] > 0:
                raise DataError("Too few wavelengths lie to the right of the start.")
            edges = [0, 0]
        # A remainder too short to be a window joins its neighbour.
        edges[-1] = nm.size - 1
        if self.two_way:
            edges[0] = 0
        return np.array(edges)


def _steps(distances_nm: FloatArray, step_nm: float) -> list[int]:
    """Return the indices nearest to each multiple of the step, at least two apart."""
    last = distances_nm.size - 1
    step_nm = max(step_nm, distances_nm[-1] / max(last, 1))
    targets = np.arange(1, distances_nm[-1] / step_nm + 1) * step_nm
    # Halfway between two points, take the first, whatever the rounding of the axis.
    nearest = np.ceil(np.interp(targets, distances_nm, np.arange(last + 1)) - 0.5 - 1e-6)
    steps = [0]
    for index in [*nearest.astype(int).tolist(), last]:
        if index - steps[-1] >= 2:
            steps.append(index)
    return steps


def _grow(nm: FloatArray, spectra: FloatArray, steps: list[int], min_r2: float) -> list[list[int]]:
    """Find each spectrum's edges along one arm, from running sums."""
    if len(steps) < 3:
        return [steps] * len(spectra)
    direction = 1 if steps[1] > steps[0] else -1
    points = np.arange(steps[0], steps[-1] + direction, direction)
    at = np.abs(np.array(steps) - steps[0])
    x = nm[points] - nm[points].mean()
    return [
        [steps[i] for i in _walk(x, row[points] - row[points].mean(), at, min_r2)]
        for row in spectra
    ]


def _walk(x: FloatArray, y: FloatArray, at: IntArray, min_r2: float) -> list[int]:
    # A scalar loop over some 65 steps is quicker than array calls, and linear in their number.
    terms = np.array([np.ones(x.size), x, y, x * x, x * y, y * y])
    through = terms.cumsum(axis=1)[:, at]
    before = (through - terms[:, at]).T.tolist()
    upto = through.T.tolist()
    changes = np.concatenate([[0], np.cumsum(y[1:] != y[:-1])])[at].tolist()
    edges = [0]
    for end in range(2, at.size):
        start = edges[-1]
        if changes[end] == changes[start]:
            continue  # A constant stretch counts as a fit.
        n, sx, sy, sxx, sxy, syy = map(float.__sub__, upto[end], before[start])
        if (n * sxy - sx * sy) ** 2 < min_r2 * (n * sxx - sx * sx) * (n * syy - sy * sy):
            edges.append(end - 1)
    return [*edges, at.size - 1]
