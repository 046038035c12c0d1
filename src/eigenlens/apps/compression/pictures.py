"""An image as a matrix: a row for each row of pixels, with their channels side by side."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from eigenlens.decomposition.singular import SVD
from eigenlens.io.batches import row_slices
from eigenlens.io.images import Picture

_STRIP_BYTES = 4 << 20
_PEAKS = {"uint8": 255, "uint16": 65535}


class PictureForm(NamedTuple):
    """What the factors need beside them to come back as a picture."""

    channels: int
    dtype: np.dtype
    alpha: np.ndarray | None = None  # Kept exactly.
    profile: bytes = b""

    @classmethod
    def of(cls, picture: Picture) -> PictureForm:
        return cls(picture.pixels.shape[2], picture.pixels.dtype, *picture[1:])

    @property
    def stored_dtype(self) -> Any:
        """The narrowest type for the vectors whose rounding stays well under one level."""
        return {1: np.float16, 2: np.float32}.get(self.dtype.itemsize, np.float64)

    def rounded(self, terms: SVD) -> SVD:
        """With vectors as they will be saved, so that a saved picture comes back the same."""
        working = np.promote_types(self.stored_dtype, np.float32)
        U, Vh = (each.astype(self.stored_dtype).astype(working) for each in (terms.U, terms.Vh))
        return replace(terms, U=U, Vh=Vh)

    def picture(self, terms: SVD) -> Picture:
        """The product of the factors, rounded and clipped to the levels that pixels can have."""
        working = np.float32 if self.dtype.itemsize == 1 else np.float64
        left = (terms.U * terms.s).astype(working)
        right = np.ascontiguousarray(terms.Vh, working)
        cells = np.empty((len(left), right.shape[1]), self.dtype)
        for rows in _strips(cells):
            strip = left[rows] @ right
            if self.dtype.kind in "iu":
                levels = np.iinfo(self.dtype)
                np.rint(strip.clip(levels.min, levels.max, out=strip), out=strip)
            cells[rows] = strip
        return Picture(cells.reshape(len(cells), -1, self.channels), self.alpha, self.profile)


def _strips(pixels: np.ndarray) -> list[slice]:
    return row_slices(len(pixels), 8 * pixels[0].size, _STRIP_BYTES)


def distance(original: np.ndarray, other: np.ndarray | None = None) -> float:
    """The root mean square of the difference, or of the pixels themselves."""
    total = 0.0
    for rows in _strips(original):
        strip = original[rows].astype(float)
        if other is not None:
            strip -= other[rows]
        total += np.vdot(strip, strip)
    return math.sqrt(total / original.size)


def psnr(original: np.ndarray, other: np.ndarray) -> float:
    """In decibels. Where the type sets no peak, it is the original's range."""
    peak = _PEAKS.get(original.dtype.name) or float(original.max()) - float(original.min())
    noise = distance(original, other)
    return 20 * math.log10(peak / noise) if noise and peak else math.inf
