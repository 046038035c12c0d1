"""The public `compress`: recognise an image, a table or a matrix, and truncate its SVD."""

import os
import sys
from typing import Any

import numpy as np

from eigenlens.apps.compression import pictures, truncation
from eigenlens.apps.compression.pictures import PictureForm
from eigenlens.apps.compression.result import Compressed
from eigenlens.apps.compression.tables import TableForm, dresser
from eigenlens.core.sources.base import Source
from eigenlens.core.sources.in_memory import MemorySource
from eigenlens.decomposition.singular import SVD
from eigenlens.errors import InputError
from eigenlens.io import images
from eigenlens.io.images import Picture
from eigenlens.tables.dataset import Dataset, dataset_of_table, open_dataset
from eigenlens.tables.opening import open_source

_LEAST_COMPILED_WORK = 2e10  # An image is compressed once, so the kernels must pay at once.


def opened(data: Any) -> Any:
    """A `Picture`, a `Dataset` for files and labelled tables, or else the data as it is."""
    if isinstance(data, str | os.PathLike):
        path = os.path.expanduser(data)
        return images.read_image(path) if images.is_image(path) else open_dataset(data)
    if "PIL.Image" in sys.modules and isinstance(data, sys.modules["PIL.Image"].Image):
        return images.picture_of(data)
    if isinstance(data, np.ndarray) and data.ndim == 3:
        if data.dtype.kind not in "iuf" or not 1 <= data.shape[2] <= 4 or np.ma.is_masked(data):
            raise InputError(
                "three axes must be an image's height, width and 1 to 4 channels of real numbers, "
                f"not {data.shape} of {data.dtype}; reshape the data to a matrix"
            )
        return Picture(np.asarray(data))
    if hasattr(data, "columns") and not isinstance(data, Dataset | Source):
        from eigenlens.tables.dataframes import is_table

        return dataset_of_table(data) if is_table(data) else data
    return data


def source_of(data: Any) -> Source:
    """The matrix of what `opened` gave."""
    if isinstance(data, Picture):
        height, width, channels = data.pixels.shape
        cells = data.pixels.reshape(height, width * channels)
        return MemorySource(cells, least_compiled_work=_LEAST_COMPILED_WORK)
    source = open_source(data)
    return source.replayed() or source


def _original_bytes(data: Any, given: Any, source: Source) -> int:
    if isinstance(given, Dataset) and given.paths:
        return sum(path.stat().st_size for path in given.paths)
    if isinstance(data, str | os.PathLike):
        return os.path.getsize(os.path.expanduser(data))
    indices = source.stored + source.rows + 1 if source.sparse else 0
    return source.stored * source.dtype.itemsize + 4 * indices


def _pictured(
    picture: Picture, source: Source, k: Any, max_error: float | None, tol: float | None
) -> tuple[SVD, float, float]:
    """The terms, their error and their PSNR. The pixels too must be within `max_error`."""
    form, pixels, target = PictureForm.of(picture), picture.pixels, max_error
    while True:
        terms, error = truncation.truncated(source, k, target, tol)
        terms = form.rounded(terms)
        shown = form.picture(terms).pixels
        if max_error is None or not error:
            break
        allowed, reached = max_error * pictures.distance(pixels), pictures.distance(pixels, shown)
        if reached <= allowed:
            break
        target = error * min(allowed / reached, 0.999)  # Rounding to levels has added to it.
    return terms, error, pictures.psnr(pixels, shown)


def compress(
    data: Any,
    k: int | float | None = None,
    *,
    max_error: float | None = None,
    tol: float | None = None,
) -> Compressed:
    """The best approximation of low rank, as factors that can be saved and multiplied out again.

    Args:
        data: Whatever `svd` takes; a table with labels; or an image, as a path, a Pillow image or
            an array of height x width x channels.
        k: The rank: a count, a share of the energy in (0, 1), or None for all.
        max_error: In place of `k`, the relative error that the lowest rank must stay within.
        tol: As for `svd`.

    >>> small = compress([[4, 0], [0, 3], [0, 0]], 1)
    >>> round(small.error, 6)
    0.6
    """
    max_error = truncation.checked_max_error(max_error, k)
    given = opened(data)
    source, psnr = source_of(given), None
    form: TableForm | PictureForm
    if isinstance(given, Picture):
        terms, error, psnr = _pictured(given, source, k, max_error, tol)
        form = PictureForm.of(given)
    else:
        terms, error = truncation.truncated(source, k, max_error, tol)
        form = TableForm.of(given) if isinstance(given, Dataset) else TableForm(source.columns)
        if isinstance(given, Dataset) and given is not data and not given.paths:
            form = form._replace(dress=dresser(data, given))
    size = _original_bytes(data, given, source)
    U, s, Vh = terms
    return Compressed(U, s, Vh, terms.energy, terms.accuracy, error, size, form, psnr)
