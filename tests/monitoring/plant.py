"""Rows with planted factors."""

import numpy as np
from scipy.signal import lfilter


def planted(rows, width, factors=3, seed=0, noise=0.5):
    random = np.random.default_rng(seed)
    loadings = random.normal(size=(factors, width))
    return random.normal(size=(rows, factors)) @ loadings + random.normal(0, noise, (rows, width))


def slow(rows, width, seed, correlation=0.9):
    """Four factors with this lag-one correlation, and independent noise of deviation 0.5."""
    random = np.random.default_rng(seed)
    shocks = random.normal(size=(rows + 200, 4)) * np.sqrt(1 - correlation**2)
    factors = lfilter([1], [1, -correlation], shocks, axis=0)[200:]
    return factors @ random.normal(size=(4, width)) + random.normal(0, 0.5, (rows, width))


def with_gaps(X, share, seed=1):
    return np.where(np.random.default_rng(seed).random(X.shape) < share, np.nan, X)
