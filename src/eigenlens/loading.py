"""Opening any file that eigenlens saved."""

import os
from importlib import import_module
from typing import Any

from eigenlens.io.archive import not_ours, open_archive

# The module whose `read` takes each format.
_READERS = {
    "eigenlens-pca": "eigenlens.model.saved",
    "eigenlens-monitor": "eigenlens.apps.monitoring.result",
    "eigenlens-factors": "eigenlens.apps.compression.factors_file",
}


def load(path: str | os.PathLike[str]) -> Any:
    """Read a PCA model, a monitor or compressed factors, as `save` or `--save` wrote them."""
    with open_archive(path) as archive:
        if archive.format not in _READERS:
            raise not_ours(archive.title)
        return import_module(_READERS[archive.format]).read(archive)
