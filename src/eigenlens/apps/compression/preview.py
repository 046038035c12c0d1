"""Small copies of the data at several ranks, for the figure. No whole matrix is formed."""

from typing import Any

import numpy as np

from eigenlens.apps.compression.factors import Factors
from eigenlens.apps.compression.originals import opened, source_of
from eigenlens.apps.compression.pictures import PictureForm
from eigenlens.core.sources.base import Source
from eigenlens.errors import InputError
from eigenlens.io.batches import row_slices
from eigenlens.report.figures import ranks
from eigenlens.report.figures.canvas import Plot

_SIDE = 900  # About twice what a panel shows, so that it can be smoothed.
_PANELS = 6
_MOST_TAKEN_BYTES = 256 << 20


def _spread(count: int, most: int) -> np.ndarray:
    return np.linspace(0, count - 1, max(min(count, most), 1)).round().astype(int)


def _sample(source: Source, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """A few whole rows at a time, since they may be very wide."""
    cuts = row_slices(len(rows), 8 * source.width, _MOST_TAKEN_BYTES)
    return np.concatenate([source.take(rows[cut])[:, columns] for cut in cuts])


def _ladder(k: int, count: int) -> list[int]:
    """Up to `count` ranks from 1 to `k`, each about the same multiple of the last."""
    steps = np.geomspace(1, k, count).round().astype(int)
    return np.unique(np.maximum(steps, np.arange(1, count + 1)).clip(max=k)).tolist()


def plot(factors: Factors, original: Any) -> Plot:
    height, width, *depth = factors.shape
    form, channels = factors.form, depth[0] if depth else 1
    longest = max(height, width)
    most = [min(side, _SIDE * side // longest) if depth else _SIDE for side in (height, width)]
    rows, places = _spread(height, most[0]), _spread(width, most[1])
    columns = (places[:, None] * channels + np.arange(channels)).ravel()
    left, right = factors.U[rows] * factors.s, factors.Vh[:, columns]
    panels, errors = {}, factors.errors
    for rank in _ladder(factors.k, _PANELS - (original is not None)):
        title = f"Rank {rank:,}: error {ranks.error_text(errors[rank - 1])}"
        panels[rank] = ranks.Panel(title, left[:, :rank] @ right[:rank])
    shown = list(panels.values())
    if original is not None:
        source = source_of(opened(original))
        if (source.rows, source.width) != (height, width * channels):
            raise InputError("the original has another shape; pass the data that was compressed")
        shown.append(ranks.Panel("Original", _sample(source, rows, columns)))
    if not isinstance(form, PictureForm):
        return ranks.draw(shown, list(panels), factors.s, errors)
    alpha = None if form.alpha is None else form.alpha[np.ix_(rows, places)] / 255
    pictures = ranks.as_pictures(shown, channels, form.dtype == np.uint8, alpha)
    return ranks.draw(pictures, list(panels), factors.s, errors)
