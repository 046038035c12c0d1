"""How each library is called: at its defaults, and computing the vectors as well as the values.

Libraries are imported inside the functions, so that a process loads only the one it measures.
"""

from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import svds

from benchmarks.job import Job
from benchmarks.truth import centred_operator, divisors


class Answer(NamedTuple):
    singular_values: Any
    solver: str | None = None
    passes: float | None = None


def eigenlens_function(data: Any, job: Job) -> Answer:
    import eigenlens as el

    if job.task == "svd":
        result = el.svd(data, job.k)
        _, values, _ = result
    else:
        result = el.pca(data, job.k, scale=job.scale)
        values = result.singular_values
        if job.transform:
            result.transform(data)
    return Answer(values, result.accuracy.solver, result.accuracy.passes)


def eigenlens_estimator(data: Any, job: Job) -> Answer:
    import eigenlens as el

    return _fit(el.PCA(job.k, scale=job.scale), data, job)


def pca_estimator(module: str, solver: str, data: Any, job: Job) -> Answer:
    """scikit-learn's `PCA`, or a namesake from another module."""
    estimator = import_module(module).PCA(job.k, svd_solver=solver)
    if job.scale or (job.is_sparse and solver in ("full", "randomized")):
        data = _dense_floats(data, job)
    return _fit(estimator, data, job)


def incremental_pca(data: Any, job: Job) -> Answer:
    from sklearn.decomposition import IncrementalPCA

    return _fit(IncrementalPCA(job.k), data, job)


def sklearn_truncated_svd(data: Any, job: Job) -> Answer:
    from sklearn.decomposition import TruncatedSVD

    return _fit(TruncatedSVD(job.count), data, job)


def scipy_svds(solver: str, data: Any, job: Job) -> Answer:
    matrix = data if job.is_sparse else _dense_floats(data, job)
    operator = centred_operator(matrix) if job.centre else matrix
    left, values, _ = svds(operator, job.count, solver=solver)
    return _with_scores(left, values, job)


def lapack_svd(module: str, data: Any, job: Job) -> Answer:
    matrix = _centred(_dense_floats(data, job), job)
    left, values, _ = import_module(module).svd(matrix, full_matrices=False)
    return _with_scores(left, values, job)


def numpy_gram(data: Any, job: Job) -> Answer:
    # Centring converts integers on the way, which saves a copy.
    matrix = _centred(_dense(data), job) if job.centre else _dense_floats(data, job)
    if job.scale:
        matrix /= divisors(
            np.sqrt(np.einsum("ij,ij->j", matrix.conj(), matrix).real / (job.rows - 1))
        )
    return _gram_eigh(np, matrix, job)


def faiss_pca(all_rows: bool, data: Any, job: Job) -> Answer:
    import faiss

    matrix = np.ascontiguousarray(_dense_floats(data, job, np.float32), np.float32)
    pca = faiss.PCAMatrix(job.columns, job.count)
    if all_rows:
        pca.max_points_per_d = job.rows
    pca.train(matrix)
    if job.transform:
        pca.apply(matrix)
    # By default faiss sums squares over a sample of the rows.
    sampled = min(job.rows, pca.max_points_per_d * job.columns)
    squares = faiss.vector_to_array(pca.eigenvalues)[: job.count] * (job.rows / sampled)
    return Answer(abs(squares) ** 0.5)


def fbpca_pca(data: Any, job: Job) -> Answer:
    import fbpca

    matrix = data if job.is_sparse else _dense_floats(data, job)
    left, values, _ = fbpca.pca(matrix, job.count, raw=not job.centre)
    return _with_scores(left, values, job)


def torch_lowrank(data: Any, job: Job) -> Answer:
    import torch

    if job.is_sparse:
        entries = data.tocoo()
        tensor = torch.sparse_coo_tensor(np.array(entries.coords), entries.data, entries.shape)
    else:
        tensor = _tensor(data, job)
    left, values, _ = torch.pca_lowrank(tensor, job.count, center=job.centre)
    return _with_scores(left, values, job)


def torch_svd(data: Any, job: Job) -> Answer:
    import torch

    left, values, _ = torch.linalg.svd(_centred(_tensor(data, job), job), full_matrices=False)
    return _with_scores(left, values, job)


def torch_gram(data: Any, job: Job) -> Answer:
    import torch

    return _gram_eigh(torch, _centred(_tensor(data, job), job), job)


def _gram_eigh(xp: Any, matrix: Any, job: Job) -> Answer:
    is_wide = job.rows < job.columns
    tall = matrix.T if is_wide else matrix
    squares, vectors = xp.linalg.eigh(tall.conj().T @ tall)
    values = abs(squares[-job.count :]) ** 0.5
    # The vectors of the longer side are the components of wide data, and the scores of tall data.
    if is_wide or job.task == "svd":
        tall @ (vectors[:, -job.count :] / values)
    elif job.transform:
        tall @ vectors[:, -job.count :]
    return Answer(values)


def _fit(estimator: Any, data: Any, job: Job) -> Answer:
    (estimator.fit_transform if job.transform else estimator.fit)(data)
    return Answer(estimator.singular_values_)


def _with_scores(left: Any, values: Any, job: Job) -> Answer:
    if job.transform:
        left[:, : job.count] * values[: job.count]
    return Answer(values[: job.count])


def _centred(matrix: Any, job: Job) -> Any:
    return matrix - matrix.mean(0) if job.centre else matrix


def _dense(data: Any) -> np.ndarray:
    return data.toarray() if sparse.issparse(data) else np.asarray(data)


def _dense_floats(data: Any, job: Job, for_integers: type = np.float64) -> np.ndarray:
    """A dense floating-point matrix, scaled if the job asks for that."""
    matrix = _dense(data)
    if matrix.dtype.kind in "iu":
        matrix = matrix.astype(for_integers)
    return matrix / divisors(matrix.std(axis=0, ddof=1)) if job.scale else matrix


def _tensor(data: Any, job: Job) -> Any:
    import torch

    if job.container == "torch":
        return data
    return torch.from_numpy(_dense_floats(data, job, np.float32))
