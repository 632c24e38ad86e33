"""Recursive feature elimination, for linear rules and for kernels."""

from collections.abc import Iterator
from math import comb
from typing import Protocol

import numpy as np

from spectro_analysis.rules import KernelRule, LinearRule, Rule
from spectro_core.arrays import BoolArray, FloatArray, IntArray


class Classifier(Protocol):
    def describe(self, n_features: int) -> str: ...

    def fit(self, z: FloatArray, positive: BoolArray) -> Rule: ...


def subset_sizes(n_features: int) -> list[int]:
    """Halve down to one feature: 717 gives Majumder's 11 nested subsets."""
    sizes = [n_features]
    while sizes[-1] > 1:
        sizes.append((sizes[-1] + 1) // 2)
    return sizes


def eliminate(
    classifier: Classifier, z: FloatArray, positive: BoolArray, sizes: list[int]
) -> Iterator[tuple[IntArray, Rule]]:
    """Yield the kept columns, and the rule fitted on them, at each of the descending sizes."""
    kept = np.arange(z.shape[1])
    rule = classifier.fit(z, positive)
    for size in sizes:
        if size < kept.size:
            kept = np.sort(kept[np.argsort(-importance(rule), kind="stable")[:size]])
            rule = classifier.fit(z[:, kept], positive)
        yield kept, rule


def importance(rule: Rule) -> FloatArray:
    """Rate each feature: w², or ½αᵀHα − ½αᵀH(−i)α with α not refitted (Guyon 2002)."""
    if isinstance(rule, LinearRule):
        return rule.weights**2
    return _rbf_importance(rule) if rule.kernel.name == "rbf" else _polynomial_importance(rule)


def _quadratic_forms(matrix: FloatArray, columns: FloatArray) -> FloatArray:
    return np.asarray(np.einsum("ij,ij->j", columns, matrix @ columns))


def _polynomial_importance(rule: KernelRule) -> FloatArray:
    # Without feature i the kernel is (G - x_i x_iᵀ)^d, whose binomial terms are matrix products.
    x, degree = rule.support, rule.kernel.degree
    base, signed = x @ x.T + 1, np.outer(rule.dual, rule.dual)
    change = np.zeros(x.shape[1])
    for power in range(1, degree + 1):
        forms = _quadratic_forms(signed * base ** (degree - power), x**power)
        change += (-1) ** power * comb(degree, power) * forms
    return -change / 2


def _rbf_importance(rule: KernelRule) -> FloatArray:
    # Without feature i, each entry grows by exp((a - b)² / 2) for a, b in column i of `x`.
    x = (rule.support - rule.support.mean(axis=0)) / rule.kernel.sigma
    similarity = rule.kernel.between(rule.support, rule.support)
    signed = np.outer(rule.dual, rule.dual)
    weighted = signed * similarity
    reach = (x * x).max(axis=0)
    narrow = reach <= 2
    without = np.zeros(x.shape[1])

    # That factor is exp(a²/2) exp(b²/2) exp(-ab), and the series of the last separates.
    a = x[:, narrow]
    column, coefficient, bound, power = np.exp(a * a / 2), 1.0, 1.0, 0
    while bound > 1e-13:
        without[narrow] += coefficient * _quadratic_forms(weighted, column)
        power += 1
        column *= a
        coefficient /= -power
        bound *= reach[narrow].max(initial=0) / power

    # A feature that spans several σ would cancel badly in the series. There are few of them.
    if not narrow.all():
        exponent = x @ x.T
        exponent -= (exponent.diagonal()[:, None] + exponent.diagonal()) / 2
        for i in np.flatnonzero(~narrow):
            gaps = np.subtract.outer(x[:, i], x[:, i])
            without[i] = np.vdot(signed, np.exp(exponent + gaps * gaps / 2))
    return np.asarray((weighted.sum() - without) / 2)
