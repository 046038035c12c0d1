"""scikit-learn's checks of any estimator, and its tools that take one."""

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context, decomposition
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import eigenlens as el

X, y = load_iris(return_X_y=True)
BOTH = pytest.mark.parametrize("kind", [el.PCA, el.TruncatedSVD])


@estimator_checks.parametrize_with_checks(
    [el.PCA(), el.PCA(2, whiten=True, scale=True), el.TruncatedSVD()]
)
def test_common_checks(estimator, check):
    check(estimator)


@BOTH
@pytest.mark.filterwarnings("ignore:X .* feature names")
@pytest.mark.parametrize(
    "check",
    [
        "check_dataframe_column_names_consistency",
        "check_get_feature_names_out_error",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_global_output_transform_pandas",
        "check_set_output_transform_polars",
    ],
)
def test_checks_of_names_and_output(kind, check):
    getattr(estimator_checks, check)(kind.__name__, kind())


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (el.PCA, decomposition.PCA),
        (el.PCA, decomposition.IncrementalPCA),
        (el.TruncatedSVD, decomposition.TruncatedSVD),
    ],
)
def test_every_parameter_is_there_with_its_default(ours, theirs):
    assert theirs().get_params().items() <= ours().get_params().items()


def test_grid_search_in_two_processes_agrees_with_scikit_learn():
    def scores(kind, jobs):
        pipeline = make_pipeline(kind(), LogisticRegression(max_iter=500))
        search = GridSearchCV(pipeline, {"pca__n_components": [1, 2, 3]}, n_jobs=jobs, cv=3)
        return search.fit(X, y).cv_results_["mean_test_score"]

    assert_allclose(scores(el.PCA, 2), scores(decomposition.PCA, 1))


@BOTH
@pytest.mark.parametrize("mmap_mode", [None, "r"])
def test_joblib_keeps_the_fit_and_clone_drops_it(kind, mmap_mode, tmp_path):
    fitted = kind(2).fit(X)
    joblib.dump(fitted, tmp_path / "fitted.joblib")
    loaded = joblib.load(tmp_path / "fitted.joblib", mmap_mode=mmap_mode)
    assert_array_equal(loaded.transform(X), fitted.transform(X))
    assert not hasattr(clone(fitted), "components_")


def test_a_pipeline_routes_sample_weight():
    weights = np.arange(len(X)) % 3
    with config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(el.PCA(2).set_fit_request(sample_weight=True))
        scores = pipeline.fit_transform(X, sample_weight=weights)
    assert_allclose(scores, el.PCA(2).fit(X.repeat(weights, axis=0)).transform(X), atol=1e-12)
