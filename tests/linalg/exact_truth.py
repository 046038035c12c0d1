"""Answers in 80-digit arithmetic, and the Penrose conditions as an assertion."""

import mpmath
import numpy as np


def precisely(function, *arrays):
    """`function` of mpmath matrices, rounded to a complex array or number."""
    with mpmath.workdps(80):
        result = function(*(mpmath.matrix(np.asarray(array).tolist()) for array in arrays))
        return np.real_if_close(
            np.array(getattr(result, "tolist", lambda: result)(), complex), 1e-99
        )


def assert_penrose(a, x, tolerance):
    a, x = a.astype(complex), x.astype(complex)
    left, right = a @ x, x @ a
    assert np.abs(left @ a - a).max() <= tolerance * np.abs(a).max()
    assert np.abs(right @ x - x).max() <= tolerance * np.abs(x).max()
    assert np.abs(left - left.conj().mT).max() <= tolerance
    assert np.abs(right - right.conj().mT).max() <= tolerance


def with_growing_pivots(order):
    """Well conditioned, yet partial pivoting doubles its last columns at every step."""
    a = np.eye(order) - np.tri(order, k=-1)
    a[:, -2:] = np.random.default_rng(0).uniform(0.5, 1, (order, 2)) * [1, -1]
    a[-1, -1] = 3
    return a
