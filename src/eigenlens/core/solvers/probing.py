"""What a few random vectors show of a matrix: its size, and the error of its products."""

import math

import numpy as np

from eigenlens.core.blocks import dense
from eigenlens.core.solvers.accuracy import Tolerance
from eigenlens.core.solvers.orthogonal import random_values

_PROBES = 4  # Their six pairs understate an error tenfold with a chance of 4e-6.


def probes(length: int, dtype: np.dtype) -> np.ndarray:
    """A few random unit columns."""
    columns = random_values([length], (length, _PROBES), dtype)
    return columns / np.linalg.norm(columns, axis=0)


def gain_for(images: np.ndarray) -> float:
    """A power of two that brings the norm near 1, from the images of unit vectors."""
    return 2.0 ** min(-math.frexp(np.abs(images).max() * len(images) ** 0.5)[1], 1000)


def relative_error(difference: np.ndarray, images: np.ndarray) -> float:
    """Of `images`, from the error of their inner products with the probes."""
    size = dense.squared_norm(np.abs(images)) / len(images) or 1
    return math.sqrt(dense.squared_norm(np.abs(difference)) / (_PROBES - 1) / size)


def allowing_for(noise: float, tolerance: Tolerance) -> Tolerance:
    """No value can be more exact than the products, whose relative error is about `noise`."""
    # The probes' estimate can be low by a factor of a few, and so can a typical product's error.
    floor = max(tolerance.floor, 20 * noise)
    rounding, slack = max(tolerance.rounding, 5 * noise), max(tolerance.slack, 9 * floor)
    return tolerance._replace(floor=floor, slack=slack, rounding=rounding)
