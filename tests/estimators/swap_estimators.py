"""A pytest plugin that runs scikit-learn's installed tests on this library's estimators."""

from fnmatch import fnmatchcase
from importlib import import_module
from importlib.util import find_spec

import pytest
import sklearn.decomposition

import eigenlens as el

PRIVATE = "pins a private name"
WORDING = "pins the wording of an error"
LIFTED = "pins a restriction that is lifted"
WRONG = "pins an answer that is wrong"

# Patterns of test names. One that matches nothing in the installed version does no harm.
EXCLUDED = {
    "test_pca_svd_solver_auto*": f"{PRIVATE}: _fit_svd_solver",
    "test_pca_validation*auto*": f"{WORDING}: too many components",
    "test_fit_mle_too_few_samples": f"{WORDING}: 'mle' on wide data",
    "test_pca_validation*arpack*": f"{LIFTED}: arpack takes neither 0 nor all components",
    "test_pca_validation*randomized*": f"{LIFTED}: the randomized solver does not take 0",
    "test_n_components_none*arpack*": f"{LIFTED}: arpack leaves out the last component",
    "test_too_many_components?arpack-55?": f"{LIFTED}: arpack cannot find all components",
    "test_n_components_mle_error*": f"{LIFTED}: 'mle' needs the full solver",
    "test_sparse_pca_solver_error*": f"{LIFTED}: some solvers refuse sparse input",
    "test_array_api_error_and_warnings*": f"{LIFTED}: some solvers refuse device arrays",
    "test_incremental_pca_sparse*": f"{LIFTED}: partial_fit refuses sparse input",
    "test_incremental_pca_set_params": f"{LIFTED}: n_components may not change between batches",
    "test_incremental_pca_validation": f"{WORDING}: too many components",
    "test_pca_score[[]*": f"{WRONG}: whitening lowers the likelihood",
    "test_precomputed_kernel_not_psd?randomized?": f"{LIFTED}: it ranks values by magnitude",
}


# These repeat a slow case with a solver's name, which has no effect here, or an older sparse class.
REPEATED = ("test_pca_sparse[[]*covariance_eigh*", "test_pca_sparse[[]*_matrix*")


def has_gpu():
    """scikit-learn asks only whether PyTorch was built for one."""
    return find_spec("torch") is not None and import_module("torch").cuda.is_available()


def pytest_configure():
    sklearn.decomposition.PCA = el.PCA
    sklearn.decomposition.IncrementalPCA = el.IncrementalPCA
    sklearn.decomposition.KernelPCA = el.KernelPCA
    sklearn.decomposition.TruncatedSVD = el.TruncatedSVD


def pytest_collection_modifyitems(items):
    for item in items:
        assert item.module.PCA is el.PCA, "the tests did not pick up the swapped class"
        if any(fnmatchcase(item.name, pattern) for pattern in REPEATED):
            item.add_marker(pytest.mark.skip(reason="it repeats another case"))
        if "torch-cuda" in item.name and not has_gpu():
            item.add_marker(pytest.mark.skip(reason="PyTorch finds no GPU"))
        for pattern, reason in EXCLUDED.items():
            if fnmatchcase(item.name, pattern):
                item.add_marker(pytest.mark.xfail(reason=reason, strict=True))
