"""Rows with planted factors."""

import numpy as np


def planted(rows, width, factors=3, seed=0, noise=0.5):
    random = np.random.default_rng(seed)
    loadings = random.normal(size=(factors, width))
    return random.normal(size=(rows, factors)) @ loadings + random.normal(0, noise, (rows, width))


def with_gaps(X, share, seed=1):
    return np.where(np.random.default_rng(seed).random(X.shape) < share, np.nan, X)
