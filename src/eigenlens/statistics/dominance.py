"""Finding the columns whose units swamp all the others in an unscaled analysis."""

import numpy as np

# A few columns with this share of the variance leave the rest no say in the leading components.
_SHARE, _MOST_COLUMNS = 0.9, 3


def swamping_columns(spread: np.ndarray) -> tuple[list[int], float]:
    """The columns, if any, whose standard deviations dwarf the rest, and their variance share."""
    varying = np.count_nonzero(spread)
    if varying < 2 or not np.isfinite(spread).all():
        return [], 0.0
    variances = (spread / spread.max()).astype(float) ** 2  # Safe from overflow.
    largest = np.argsort(-variances, kind="stable")[: min(_MOST_COLUMNS, varying // 2)]
    shares = np.cumsum(variances[largest]) / variances.sum()
    count = int(np.searchsorted(shares, _SHARE)) + 1
    if count > len(largest):
        return [], 0.0
    return largest[:count].tolist(), float(shares[count - 1])
