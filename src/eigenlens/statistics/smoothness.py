"""Telling spectra, whose columns are points along a curve, from ordinary variables."""

import numpy as np

_FEWEST_POINTS = 25  # Among fewer, neighbours can be alike by chance or by topic.
# The lag-one autocorrelation of a spectrum's loadings is above this. It is about 0 for columns in
# no particular order.
SMOOTH = 0.8


def is_smooth(values: np.ndarray, least: float = SMOOTH) -> bool:
    """Whether a value for each column, such as a loading, makes a smooth curve."""
    if len(values) < _FEWEST_POINTS:
        return False
    centred = values - values.mean()
    return bool(np.vdot(centred[1:], centred[:-1]).real > least * np.vdot(centred, centred).real)
