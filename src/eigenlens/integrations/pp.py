"""`el.pp.pca`, which takes the place of `scanpy.pp.pca`."""

from functools import partial
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from eigenlens.core.blocks.kinds import Block, SparseRows
from eigenlens.core.machine.devices import to_host
from eigenlens.core.solvers.operator import DataOperator
from eigenlens.core.solvers.truncation import Truncation
from eigenlens.core.sources.base import Source
from eigenlens.decomposition.converted import converted, float_dtype
from eigenlens.decomposition.options import checked_flag
from eigenlens.decomposition.principal import Scatter
from eigenlens.decomposition.projection import Affine, apply
from eigenlens.decomposition.truncated import decompose
from eigenlens.errors import InputError, listed
from eigenlens.tables.matrices import is_anndata, open_columns

__all__ = ["pca"]

_USUAL_COUNT = 50  # scanpy's N_PCS.
_CACHED_CELLS = 1 << 16
_VARIABLE = "highly_variable"
# These choose among scanpy's solvers. Ours is chosen from the data, and needs no seed.
_SOLVER_OPTIONS = {"svd_solver", "chunked", "chunk_size", "random_state", "rng"}


class _Found(NamedTuple):
    """In the order of scanpy's `return_info`."""

    scores: Any
    components: np.ndarray
    variance_ratio: np.ndarray
    variance: np.ndarray


def pca(
    data: Any,
    n_comps: int | None = None,
    *,
    layer: str | None = None,
    obsm: str | None = None,
    mask_var: Any = ...,
    scale: bool = False,
    max_value: float | None = None,
    zero_center: bool = True,
    dtype: Any = "float32",
    key_added: str | None = None,
    copy: bool = False,
    return_info: bool = False,
    **options: Any,
) -> Any:
    """Principal components of cells, stored in the AnnData where scanpy stores its own.

    Those places are `obsm["X_pca"]`, `varm["PCs"]` and `uns["pca"]`. The matrix is never changed,
    a sparse one stays sparse, and a backed one is read in batches.

    Args:
        data: An AnnData, or a matrix of cells x genes.
        n_comps: How many components. By default 50, or one less than the cells or genes if fewer.
        layer: The layer to take in place of X.
        obsm: The entry of `obsm` to take in place of X.
        mask_var: The genes to use: a boolean array, a column of `var`, or None for all. By default
            those of `var["highly_variable"]`, if it is there. Other genes' loadings are 0.
        scale: Give each gene unit variance first, as `scanpy.pp.scale` would.
        max_value: Clip the scaled values at this size.
        zero_center: False gives a truncated SVD, and scales without centring.
        dtype: Of the scores.
        key_added: One key for `obsm`, `varm` and `uns`, in place of the usual three.
        copy: Return a copy of the AnnData with the results, and leave this one as it is.
        return_info: For a matrix, also return the components, variance ratios and variances.
        **options: scanpy's `mask` and `use_highly_variable`, which stand for `mask_var`; and
            `svd_solver`, `chunked`, `chunk_size`, `random_state` and `rng`, which have no effect.

    Returns:
        None; the copy with `copy`; or for a matrix its scores.

    Raises:
        InputError: An option does not fit the data, or a cell is NaN or infinite.

    >>> pca(np.array([[0.0, 0], [6, 8], [12, 16]]), 1).round(4).tolist()
    [[-10.0], [0.0], [10.0]]
    """
    mask_var = options.pop("mask", mask_var)
    if (is_variable := options.pop("use_highly_variable", None)) is not None:
        mask_var = _VARIABLE if is_variable else None
    if unknown := sorted(options.keys() - _SOLVER_OPTIONS):
        raise TypeError(f"pp.pca() takes no {listed(unknown)}")
    center, limit = checked_flag("zero_center", zero_center), _limit(scale, max_value)
    if not hasattr(data, "shape"):
        raise InputError(
            f"pp.pca takes an AnnData or a matrix, not a {type(data).__name__}; use el.pca for that"
        )
    adata = data if is_anndata(data) else None
    if mask_var is ...:
        is_marked = adata is not None and obsm is None and _VARIABLE in adata.var
        mask_var = _VARIABLE if is_marked else None
    matrix = _matrix(adata, layer, obsm) if adata is not None or layer or obsm else data
    genes = _genes(None if obsm else adata, mask_var, matrix)
    source = open_columns(matrix, genes)
    count = _count(n_comps, source, center)
    found = _fit(source if limit is None else _scaled(source, center, limit), count, center)
    found = found._replace(scores=np.asarray(to_host(found.scores), dtype))
    if adata is None:
        return tuple(found) if return_info else found.scores
    if copy:
        adata = adata.to_memory(copy=True) if adata.isbacked else adata.copy()
    given = {"layer": layer, "obsm": obsm, "scale": scale or None, "max_value": max_value}
    params = {"zero_center": center, "mask_var": mask_var}
    params |= {name: value for name, value in given.items() if value is not None}
    _store(adata, found, genes, params, key_added)
    return adata if copy else None


def _limit(scale: Any, max_value: Any) -> float | None:
    """Where to clip the scaled values, or None for no scaling."""
    if max_value is None:
        return np.inf if checked_flag("scale", scale) else None
    if not (checked_flag("scale", scale) and isinstance(max_value, Real) and float(max_value) > 0):
        raise InputError(f"max_value must be above 0, and needs scale=True; got {max_value!r}")
    return float(max_value)


def _matrix(adata: Any, layer: str | None, obsm: str | None) -> Any:
    if adata is None or (layer and obsm):
        raise InputError("layer and obsm each name a matrix of an AnnData; give it and one of them")
    name, kind = (obsm, "obsm") if obsm else (layer, "layers")
    if name is None and adata.X is not None:
        return adata.X
    known = [key for key in getattr(adata, kind) if key is not None]
    if name not in known:
        lacked = "X" if name is None else f"{name!r} in {kind}"
        raise InputError(f"the AnnData has no {lacked}; its {kind} hold {listed(known) or 'none'}")
    return getattr(adata, kind)[name]


def _genes(adata: Any, mask: Any, matrix: Any) -> np.ndarray | None:
    """The places of the chosen ones, or None for all."""
    if mask is None:
        return None
    if isinstance(mask, str):
        if adata is None or mask not in adata.var:
            raise InputError(f"mask_var names {mask!r}, which is no column of the data's var")
        mask = adata.var[mask]
    chosen, width = np.asarray(mask), np.shape(matrix)[1]
    if chosen.dtype != bool or chosen.shape != (width,) or not chosen.any():
        raise InputError(f"mask_var must be {width:,} booleans, one a gene, and some of them true")
    return None if chosen.all() else np.flatnonzero(chosen)


def _count(n_comps: Any, source: Source, center: bool) -> int:
    most = min(source.rows - center, source.width)
    if n_comps is None:
        n_comps = max(min(_USUAL_COUNT, source.rows - 1, source.width - 1), 1)
    if not (isinstance(n_comps, Integral) and 1 <= int(n_comps) <= most):
        raise InputError(
            f"n_comps must be a count from 1 to {most:,} for {source.rows:,} cells and "
            f"{source.width:,} genes; got {n_comps!r}"
        )
    return int(n_comps)


def _scaled(source: Source, center: bool, limit: float) -> Source:
    columns, dtype = DataOperator(source, center=True, scale=True).columns, float_dtype(source)
    dtype = np.promote_types(dtype, np.float32)
    factor = (source.rows - 1) ** 0.5 / np.where(columns.norms > 0, columns.norms, np.inf)
    if not center:
        factor[factor == 0] = 1  # scanpy leaves a constant gene as it is.
    shift, factor = (columns.centre.high * center).astype(dtype), factor.astype(dtype)
    ends = (-limit if center else -np.inf, limit)
    return converted(source, partial(_clipped, shift=shift, factor=factor, ends=ends))


def _clipped(
    block: Block, _: int, *, shift: np.ndarray, factor: np.ndarray, ends: tuple[float, float]
) -> Block:
    """Sparse rows stay sparse by losing what each gene's 0 becomes. Centring undoes that."""
    if not isinstance(block, SparseRows):
        return np.clip((to_host(block) - shift) * factor, *ends)
    rows = block.to_scipy()
    values, zeros = np.empty(len(rows.data), factor.dtype), -shift * factor
    for start in range(0, len(values), _CACHED_CELLS):
        run = slice(start, start + _CACHED_CELLS)
        zero = zeros.take(genes := rows.indices[run].astype(np.intp))
        values[run] = np.clip(rows.data[run] * factor.take(genes) + zero, *ends) - zero.clip(*ends)
    return SparseRows(values, rows.indices, rows.indptr, block.width)


def _fit(source: Source, count: int, center: bool) -> _Found:
    if center:
        scatter = Scatter(source)
        scatter.wants_scores = True
        model = scatter.components(count)
        scores = scatter.last and scatter.last.scores()
        scores = apply(model.forward_map, source) if scores is None else scores
        return _Found(scores, model.basis, model.variance_ratios, model.variances)
    components = decompose(source, Truncation(count)).components
    scores = np.asarray(apply(Affine(components.T), source))
    # As scikit-learn's TruncatedSVD reports them, which scanpy calls.
    variances, norms = (
        scores.var(axis=0, dtype=float),
        DataOperator(source, center=True).columns.norms,
    )
    return _Found(scores, components, variances * source.rows / (norms @ norms or 1), variances)


def _store(
    adata: Any, found: _Found, genes: np.ndarray | None, params: dict[str, Any], key: str | None
) -> None:
    record = {"params": params, "variance": found.variance, "variance_ratio": found.variance_ratio}
    adata.obsm[key or "X_pca"] = found.scores
    if "obsm" in params:  # Its columns are no genes.
        record["components"] = found.components.T
    else:
        loadings = np.zeros((adata.n_vars, len(found.components)))
        loadings[slice(None) if genes is None else genes] = found.components.T
        adata.varm[key or "PCs"] = loadings
    adata.uns[key or "pca"] = record
