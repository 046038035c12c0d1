"""Opening any file that eigenlens saved."""

import os
from importlib import import_module
from typing import Any

from eigenlens.io.archive import not_ours, open_archive

# The module whose `read` takes each format.
_READERS = {
    "eigenlens-pca": "eigenlens.model.result",
    "eigenlens-monitor": "eigenlens.apps.monitoring.result",
    "eigenlens-factors": "eigenlens.apps.compression.result",
}


def load(path: str | os.PathLike[str]) -> Any:
    """Read a saved result. The file holds plain arrays, so opening it runs no code.

    Args:
        path: What `save` or the command wrote, in this version or an earlier one.

    Returns:
        A `PCAModel`, a `Monitor` or a `Compressed`, whichever was saved.

    Raises:
        InputError: The file is not one of these, is damaged, or is from a later version.

    >>> import tempfile
    >>> from eigenlens import pca
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     pca([[0, 0], [6, 8]]).save(f"{folder}/model.npz")
    ...     load(f"{folder}/model.npz").mean
    array([3., 4.])
    """
    with open_archive(path) as archive:
        if archive.format not in _READERS:
            raise not_ours(archive.title)
        return import_module(_READERS[archive.format]).read(archive)
