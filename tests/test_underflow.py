"""Simulated peaks, whose tails run through the subnormal numbers to 0, through every door."""

import numpy as np
import pytest

import eigenlens as el


@pytest.fixture(scope="module", params=[0, 0.01], ids=["exact", "noisy"])
def peaks(request):
    random = np.random.default_rng(3)
    shapes = np.exp(-((np.linspace(0, 1, 200) - np.c_[[0.1, 0.15, 0.2]]) ** 2) / (2 * 0.02**2))
    return random.random((600, 3)) @ shapes * (1 + request.param * random.normal(size=(600, 200)))


def test_all_singular_values(peaks):
    _, s, Vh = el.svd(peaks)
    np.testing.assert_allclose(s, np.linalg.svdvals(peaks), rtol=1e-10, atol=1e-13 * s[0])
    np.testing.assert_allclose(Vh @ Vh.T, np.eye(200), atol=1e-12)


@pytest.mark.parametrize("scale", [False, True])
def test_missing_values(peaks, scale):
    holed = np.where(np.random.default_rng(0).random(peaks.shape) < 0.05, np.nan, peaks)
    found, whole = (el.pca(each, 3, scale=scale).variances for each in (holed, peaks))
    np.testing.assert_allclose(found, whole, rtol=0.05)


@pytest.mark.parametrize("scale", [False, True])
def test_a_monitor_passes_normal_rows(peaks, scale):
    assert el.monitor(peaks[:400], scale=scale).check(peaks[400:]).flagged.mean() < 0.05


def test_a_moving_peak_in_few_rows():
    centres = 0.2 + 0.1 * np.random.default_rng(5).random((40, 1))
    peaks = np.exp(-((np.linspace(0, 1, 400) - centres) ** 2) / 5e-4)
    assert el.monitor(peaks).check(peaks).flagged.mean() < 0.15
    assert np.isfinite(el.pca(peaks, 2, robust=True, scale=True).variances).all()
