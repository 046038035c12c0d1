"""Who takes part, and in which jobs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from benchmarks import calls, costs, scripts
from benchmarks.job import Job

OURS, ESTIMATOR = "eigenlens", "eigenlens-estimator"
SKLEARN = "sklearn.decomposition"
INTELEX = "sklearnex.decomposition"
DASK_ML = "dask_ml.decomposition"


@dataclass(frozen=True)
class Contender:
    name: str
    module: str  # Imported before the clock starts.
    solve: Callable[[Any, Job], calls.Answer]
    accepts: Callable[[Job], bool]
    cost: Callable[[Job], costs.Cost] = costs.unknown
    approximate: bool = False

    @property
    def library(self) -> str:
        return self.module.partition(".")[0]

    @property
    def is_ours(self) -> bool:
        return self.library == OURS


def _held_in(*containers: str) -> Callable[[Job], bool]:
    return lambda job: job.container in containers


_in_memory = _held_in("array", "pandas", "polars")


def _real_pca(job: Job) -> bool:
    return _in_memory(job) and job.task == "pca" and not job.is_complex


def _dense_real_pca(job: Job) -> bool:
    return _real_pca(job) and not job.is_sparse


def _top_k(job: Job) -> bool:
    return _in_memory(job) and job.k is not None and job.k < job.shorter_side


def _top_k_real_pca(job: Job) -> bool:
    return _top_k(job) and _real_pca(job)


def _top_k_real_svd(job: Job) -> bool:
    return _top_k(job) and job.task == "svd" and not job.is_complex


def _pca_or_top_k(job: Job) -> bool:
    """A Gram matrix alone does not give the orthonormal U of a whole SVD."""
    return _top_k(job) or (_in_memory(job) and job.task == "pca")


def _svd_in_memory(job: Job) -> bool:
    return _in_memory(job) and job.task == "svd"


def _for_torch_svd(job: Job) -> bool:
    return _in_memory(job) or job.container == "torch"


def _for_torch_lowrank(job: Job) -> bool:
    return _top_k(job) or job.container == "torch"


def _in_process(job: Job) -> bool:
    return not job.is_whole_process


def _estimator(name: str, module: str, solver: str, *traits: Any, **named: Any) -> Contender:
    return Contender(name, module, partial(calls.pca_estimator, module, solver), *traits, **named)


def _lapack(name: str, module: str, accepts: Callable[[Job], bool]) -> Contender:
    return Contender(name, module, partial(calls.lapack_svd, module), accepts, costs.lapack)


def _svds(solver: str) -> Contender:
    solve = partial(calls.scipy_svds, solver)
    return Contender(solver, "scipy.sparse.linalg", solve, _top_k, costs.lanczos)


def _script(name: str, module: str, template: str, *containers: str) -> Contender:
    return Contender(name, module, partial(scripts.run_script, template), _held_in(*containers))


CONTENDERS = [
    Contender(OURS, OURS, calls.eigenlens_function, _in_process),
    Contender(OURS, OURS, scripts.eigenlens_command, _held_in("csv")),
    _script(OURS, OURS, scripts.EIGENLENS_SCRIPT, "npy"),
    Contender(ESTIMATOR, OURS, calls.eigenlens_estimator, _real_pca),
    _estimator("sklearn", SKLEARN, "auto", _real_pca),
    _estimator(
        "sklearn-covariance", SKLEARN, "covariance_eigh", _real_pca, costs.covariance_kept_sparse
    ),
    _estimator("sklearn-full", SKLEARN, "full", _real_pca, costs.lapack),
    _estimator("sklearn-arpack", SKLEARN, "arpack", _top_k_real_pca, costs.lanczos),
    _estimator(
        "sklearn-randomized",
        SKLEARN,
        "randomized",
        _top_k_real_pca,
        costs.randomized_dense,
        approximate=True,
    ),
    Contender(
        "sklearn-truncated",
        SKLEARN,
        calls.sklearn_truncated_svd,
        _top_k_real_svd,
        costs.randomized,
        approximate=True,
    ),
    _script("sklearn-script", "sklearn", scripts.SKLEARN_SCRIPT, "csv", "npy"),
    Contender("incremental-pca", SKLEARN, calls.incremental_pca, _held_in("memmap")),
    _estimator("intelex", INTELEX, "auto", _dense_real_pca),
    _estimator("intelex-covariance", INTELEX, "covariance_eigh", _dense_real_pca, costs.covariance),
    _svds("arpack"),
    _svds("propack"),
    _lapack("scipy-svd", "scipy.linalg", _svd_in_memory),
    _lapack("numpy-svd", "numpy.linalg", _in_memory),
    Contender("numpy-gram", "numpy", calls.numpy_gram, _pca_or_top_k, costs.gram),
    Contender(
        "faiss", "faiss", partial(calls.faiss_pca, False), _real_pca, costs.gram, approximate=True
    ),
    Contender("faiss-all-rows", "faiss", partial(calls.faiss_pca, True), _real_pca, costs.gram),
    Contender("torch-svd", "torch", calls.torch_svd, _for_torch_svd, costs.lapack),
    Contender("torch-gram", "torch", calls.torch_gram, _held_in("torch"), costs.gram),
    Contender(
        "torch-lowrank",
        "torch",
        calls.torch_lowrank,
        _for_torch_lowrank,
        costs.randomized_centring_densely,
        approximate=True,
    ),
    Contender("fbpca", "fbpca", calls.fbpca_pca, _top_k, costs.randomized, approximate=True),
    _estimator("dask-ml", DASK_ML, "auto", _held_in("dask")),
    _estimator("dask-ml-full", DASK_ML, "full", _held_in("dask")),
]
NAMES = frozenset(contender.name for contender in CONTENDERS)


def contenders_for(job: Job) -> dict[str, Contender]:
    return {contender.name: contender for contender in CONTENDERS if contender.accepts(job)}
