"""The public `compress`: recognise an image, a table or a matrix, and truncate its SVD."""

import os
from pathlib import Path
from typing import Any

from eigenlens.apps.compression import pictures, truncation
from eigenlens.apps.compression.originals import opened, source_of
from eigenlens.apps.compression.pictures import PictureForm
from eigenlens.apps.compression.result import Compressed
from eigenlens.apps.compression.table_form import TableForm
from eigenlens.core.sources.base import Source
from eigenlens.decomposition.singular import SVD
from eigenlens.io.images import Picture
from eigenlens.tables.cell_errors import naming_cells
from eigenlens.tables.dataset import Dataset


def _paths(data: Any, source: Source) -> tuple[Path, ...]:
    """The files that were read. A Pillow image knows its own."""
    name = data if isinstance(data, str | os.PathLike) else getattr(data, "filename", None)
    return source.paths or ((Path(name).expanduser().absolute(),) if name else ())


def _original_bytes(data: Any, paths: tuple[Path, ...], source: Source) -> int:
    if paths and isinstance(data, str | os.PathLike | Dataset):
        return sum(path.stat().st_size for path in paths)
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

    Returns:
        The factors, with their error and size. By Eckart and Young (1936), Psychometrika 1,
        211-218, no matrix of that rank has a smaller error.

    Raises:
        InputError: The data has a missing value, or both `k` and `max_error` are given.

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
        with naming_cells(given):
            terms, error = truncation.truncated(source, k, max_error, tol)
        form = TableForm.of(given)
    paths = _paths(data, source)
    size = _original_bytes(data, paths, source)
    fields = (terms.U, terms.s, terms.Vh, terms.energy, terms.accuracy, error, size, form, psnr)
    return Compressed(*fields, paths=paths, notes=tuple(source.notes))
