"""partial_fit gives what fit gives on all rows, however they are cut."""

import pickle

import numpy as np
import pytest
from estimator_data import assert_same_fit, noise, table
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.exceptions import NotFittedError

import eigenlens as el
from eigenlens.decomposition.summary import Summary

X = table(1500, [9, 4, 1, 0.5, 0.1]) + 100


def fed(estimator, batches):
    for batch in batches:
        estimator.partial_fit(batch)
    return estimator


@pytest.mark.parametrize("cuts", [[], [1], [2, 102], [1, 2, 3, 700, 701], range(7, 1500, 7)])
@pytest.mark.parametrize("k", [3, None, 0.9, "mle"])
@pytest.mark.parametrize("scale", [False, True])
def test_any_batches_give_the_whole_fit(cuts, k, scale):
    streamed, whole = fed(el.PCA(k, scale=scale), np.split(X, cuts)), el.PCA(k, scale=scale).fit(X)
    assert_same_fit(streamed, whole)
    assert_allclose(streamed.transform(X), whole.transform(X), atol=1e-9)
    assert streamed.n_samples_seen_ == len(X)


def test_small_components_survive():
    values = 10.0 ** -np.arange(10)
    streamed = fed(el.PCA(), np.array_split(table(2000, values**2 / 1999), 5))
    assert_allclose(streamed.singular_values_, values, rtol=1e-5)


def test_weights_sparse_batches_and_empty_ones():
    counts, streamed = np.arange(len(X)) % 3, el.PCA(3)
    for rows in np.split(np.arange(len(X)), [1, 1, 40, 900]):  # The first has no weight at all.
        streamed.partial_fit(sparse.csr_array(X[rows]), sample_weight=counts[rows])
    assert_same_fit(streamed, el.PCA(3).fit(X.repeat(counts, axis=0)))


def test_the_first_rows_already_give_scores_of_the_full_width():
    streamed = el.PCA(3).partial_fit(X[:1])
    with pytest.raises(NotFittedError, match="has not seen enough"):
        streamed.transform(X)
    assert not hasattr(streamed, "components_")
    assert streamed.partial_fit(X[1:2]).transform(X).shape == (len(X), 3)
    assert_allclose(streamed.explained_variance_, [X[:2].var(axis=0, ddof=1).sum(), 0, 0])
    assert_same_fit(streamed.partial_fit(X[2:]), el.PCA(3).fit(X))


def test_it_solves_only_when_a_result_is_read(monkeypatch):
    solves, solve = [], Summary.decompose
    monkeypatch.setattr(Summary, "decompose", lambda *a: solves.append(a) or solve(*a))
    streamed = fed(el.PCA(2), np.array_split(X, 50))
    assert streamed.n_samples_seen_ == len(X)
    assert not solves
    assert streamed.transform(X).shape[1] == len(streamed.components_)
    assert len(solves) == 1


def test_its_memory_does_not_grow_and_it_goes_on_after_pickling():
    kept = pickle.dumps(fed(el.PCA(2), np.array_split(X[:1400], 700)))
    assert len(kept) < X.nbytes / 8
    assert_same_fit(pickle.loads(kept).partial_fit(X[1400:]), el.PCA(2).fit(X))


def test_a_bad_batch_is_refused_and_changes_nothing():
    streamed = el.PCA(2).partial_fit(X[:700])
    with pytest.raises(ValueError, match="infinite"):
        streamed.partial_fit(np.full((3, 5), np.inf))
    with pytest.raises(ValueError, match="between 0 and 5"):
        streamed.set_params(n_components=6).partial_fit(X[:9])
    assert_same_fit(streamed.set_params(n_components=2).partial_fit(X[700:]), el.PCA(2).fit(X))


def test_a_reused_buffer_is_not_kept():
    streamed, buffer = el.PCA(2), np.empty((10, 5))
    for batch in np.split(X, 150):
        buffer[:] = batch
        streamed.partial_fit(buffer)
    assert_same_fit(streamed, el.PCA(2).fit(X))


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("first", [3, 700])
def test_it_goes_on_from_a_small_fit(scale, first):
    data = np.c_[X[:, :2], np.full(len(X), 0.1), X[:, 2:]]
    continued = el.PCA(2, scale=scale).fit(data[:first]).partial_fit(data[first:])
    assert_same_fit(continued, el.PCA(2, scale=scale).fit(data))


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("shape", [(3000, 60), (200, 900)])
def test_it_goes_on_from_a_large_fit(shape, scale):
    data = noise(*shape) + noise(shape[0], 3) * [3, 2, 1] @ noise(3, shape[1])
    (first, second), whole = np.array_split(data, 2), el.PCA(3, scale=scale).fit(data)
    assert_same_fit(el.IncrementalPCA(3, scale=scale).fit(first).partial_fit(second), whole)
    near = el.PCA(3, scale=scale).fit(first).partial_fit(second)
    assert_allclose(near.var_, whole.var_)
    error = np.abs(near.singular_values_ / whole.singular_values_ - 1).max()
    assert error < min(near.model_.accuracy.error, 5e-3)


def test_it_goes_on_from_a_fit_with_missing_values():
    first = X[:700].copy()
    first[::9, 1] = np.nan
    continued = el.PCA(3).fit(first).partial_fit(X[700:])
    assert_allclose(continued.explained_variance_, [9, 4, 1], rtol=0.03)


def test_fit_starts_afresh():
    assert_same_fit(el.PCA(2).partial_fit(noise(9, 3)).fit(X), el.PCA(2).fit(X))


def test_results_are_float32_while_every_batch_is():
    streamed = el.PCA(2).partial_fit(X.astype("f4"))
    assert streamed.components_.dtype == "f4"
    assert streamed.partial_fit(X).components_.dtype == "f8"
