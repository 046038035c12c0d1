"""AnnData as a matrix that is taken as it is, and whose results are AnnData too."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from eigenlens.core.sources.base import Source
from eigenlens.core.sources.in_memory import MemorySource
from eigenlens.errors import InputError
from eigenlens.tables.names import made_unique


def anndata_source(adata: Any, open_matrix: Callable[[Any], Source]) -> Source:
    """Its X, under the genes' names."""
    if adata.X is None:
        raise InputError("the AnnData has no X; choose a layer with el.read(adata, key=...)")
    source: Any = open_matrix(adata.X)
    source.columns = tuple(made_unique(list(map(str, adata.var_names))))
    source.paths = (Path(adata.filename).absolute(),) if adata.filename else source.paths
    # X may be any kind of source, so these are set on it rather than in a subclass of each.
    source.labelled = partial(_labelled, adata)
    source.refilled = partial(_refilled, adata, source.columns)
    return source


def _labelled(adata: Any, rows: Any, names: Callable[[], Sequence[str]]) -> Any:
    var = sys.modules["pandas"].DataFrame(index=list(names()))
    return sys.modules["anndata"].AnnData(rows, adata.obs.copy(), var)


def _refilled(adata: Any, columns: tuple[str, ...], filled: MemorySource) -> Any:
    if filled.columns not in (None, columns):
        places = {name: place for place, name in enumerate(filled.columns or ())}
        filled = filled.select([places[name] for name in columns])
    cells = MemorySource.refilled(filled, filled)
    return sys.modules["anndata"].AnnData(cells, adata.obs.copy(), adata.var.copy())
