"""Inputs with known answers, and a comparison of two fits."""

import numpy as np
from numpy.testing import assert_allclose

ATTRIBUTES = (
    "components_",
    "explained_variance_",
    "explained_variance_ratio_",
    "singular_values_",
    "mean_",
    "noise_variance_",
    "n_components_",
)


def noise(rows, width, seed=0):
    return np.random.default_rng(seed).standard_normal((rows, width))


def table(rows, variances, seed=0):
    """Rows of mean zero whose principal variances are exactly these."""
    cells, width = noise(rows, len(variances), seed), len(variances)
    left = np.linalg.qr(cells - cells.mean(axis=0))[0]
    right = np.linalg.qr(noise(width, width, seed + 1))[0]
    return left * np.sqrt(np.multiply(variances, rows - 1)) @ right


def assert_same_fit(ours, theirs, tolerance=1e-9, names=ATTRIBUTES):
    for name in names:
        actual, desired = np.asarray(getattr(ours, name)), getattr(theirs, name)
        assert_allclose(actual, desired, rtol=tolerance, atol=tolerance, err_msg=name)
