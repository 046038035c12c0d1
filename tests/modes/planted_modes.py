"""Grids whose truth is known."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from truth import basis


def low_rank(seed, times, places, strengths):
    """A matrix, and its time and place profiles."""
    rng, count = np.random.default_rng(seed), len(strengths)
    left, right = basis(rng, times, count), basis(rng, places, count)
    return left * strengths @ right.T, left, right


def drifting(seed, shape, memory):
    """Noise of variance 1, with this correlation from one row to the next."""
    shocks = np.random.default_rng(seed).standard_normal(shape)
    return lfilter([np.sqrt(1 - memory**2)], [1, -memory], shocks, axis=0)


def traffic(seed, days=28, places=20):
    """Hourly mean counts with two rush hours, at places from 3 to 3,000 an hour."""
    rng, times = (
        np.random.default_rng(seed),
        pd.date_range("2024-01-01", periods=24 * days, freq="h"),
    )
    hour, workday = times.hour.to_numpy(), times.day_of_week.to_numpy() < 5
    bumps = [np.exp(-(((hour - at) / width) ** 2)) for at, width in ((8, 2), (17, 2), (13, 5))]
    shapes = np.column_stack([bumps[0] * workday, bumps[1] * workday, bumps[2] + 0.05])
    shapes *= np.exp(0.08 * drifting(seed, (len(times), 1), 0.97))
    means = shapes @ rng.uniform(0.2, 1, (3, places)) * np.geomspace(3, 3000, places)
    return pd.DataFrame(means, times, [f"site {number}" for number in range(places)])


def counts(seed, means):
    return means * 0 + np.random.default_rng(seed).poisson(means)


def scattered(seed, shape, share):
    return np.random.default_rng(seed).random(shape) < share


def rmse(estimate, truth, cells):
    return np.sqrt(np.nanmean((np.asarray(estimate) - np.asarray(truth))[cells] ** 2))
