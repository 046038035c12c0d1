"""Opening the image, table or matrix that is to be compressed."""

import os
import sys
from typing import Any

import numpy as np

from eigenlens.core.sources.base import Source
from eigenlens.errors import InputError
from eigenlens.io import images
from eigenlens.io.images import Picture
from eigenlens.tables.dataset import Dataset
from eigenlens.tables.matrices import block_source
from eigenlens.tables.reading import read


def opened(data: Any) -> Picture | Dataset:
    """An image's pixels, or else what `read` gives."""
    is_path = isinstance(data, str | os.PathLike)
    if is_path and images.is_image(os.path.expanduser(data)):
        return images.read_image(os.path.expanduser(data))
    if "PIL.Image" in sys.modules and isinstance(data, sys.modules["PIL.Image"].Image):
        return images.picture_of(data)
    if isinstance(data, np.ndarray) and data.ndim == 3:
        if data.dtype.kind not in "iuf" or not 1 <= data.shape[2] <= 4 or np.ma.is_masked(data):
            raise InputError(
                "three axes must be an image's height, width and 1 to 4 channels of real numbers, "
                f"not {data.shape} of {data.dtype}; reshape the data to a matrix"
            )
        return Picture(np.asarray(data))
    if isinstance(data, Picture | Dataset):
        return data
    return read(data, na=None if is_path else [])  # Numbers in memory are as `svd` takes them.


def source_of(data: Picture | Dataset) -> Source:
    """The matrix of what `opened` gave."""
    if isinstance(data, Dataset):
        return data.source.replayed() or data.source
    height, width, channels = data.pixels.shape
    return block_source(data.pixels.reshape(height, width * channels), None)
