"""The one home of the sign rule."""

import numpy as np


def phases(components: np.ndarray, single: bool) -> np.ndarray:
    """What to divide each row by so that its entry of largest magnitude is real and positive.

    Near-ties go to the first column, or rounding would decide the sign.
    """
    sizes = np.abs(components)
    near = np.maximum.reduce(sizes, 1, keepdims=True) * (1 - (1e-4 if single else 1e-6))
    return np.sign(components[np.arange(len(components)), (sizes >= near).argmax(1)])
