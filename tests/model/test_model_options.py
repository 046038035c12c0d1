"""Scales, preprocessing and serving, against the same steps taken by hand."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

import eigenlens as el
from eigenlens.core.machine import memory

RNG = np.random.default_rng(0)
X = np.exp(
    0.5 * RNG.normal(size=(80, 2)) @ RNG.normal(size=(2, 7)) + 0.1 * RNG.normal(size=(80, 7))
)
GENOTYPES = RNG.binomial(2, np.linspace(0, 0.9, 200), (30, 200)).astype(np.int8)
SHARES = X / X.sum(axis=1, keepdims=True)
BY_HAND = {
    "log": (np.log(X), X),
    "log1p": (np.log1p(X), X),
    "clr": (np.log(X) - np.log(X).mean(axis=1, keepdims=True), SHARES),
    "hellinger": (np.sqrt(SHARES), SHARES),
    "snv": (((X.T - X.mean(axis=1)) / X.std(axis=1, ddof=1)).T, None),
    "derivative": (np.gradient(X, axis=1), None),
    ("log", "derivative"): (np.gradient(np.log(X), axis=1), None),
}
KINDS = {
    "array": np.asarray,
    "table": pd.DataFrame,
    "sparse": sparse.csr_array,
    "blocks": lambda X: [X[:30], X[30:]],
    "stream": lambda X: iter([X[:30], X[30:]]),
    "dask": lambda X: da.from_array(X, (30, -1)),
}


def reloaded(model, folder):
    model.save(folder / "model.npz")
    return el.load(folder / "model.npz")


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("steps", BY_HAND)
def test_a_saved_model_takes_raw_rows(steps, kind, tmp_path):
    (prepared, undone), wrap = BY_HAND[steps], KINDS[kind]
    model, expected = reloaded(el.pca(wrap(X), preprocess=steps), tmp_path), el.pca(prepared)
    assert_allclose(model.variances, expected.variances, atol=1e-12)
    scores = np.asarray(model.transform(wrap(X)))
    assert_allclose(scores[:, :3], expected.transform(prepared)[:, :3], atol=1e-9)
    assert_allclose(model.inverse_transform(scores), prepared if undone is None else undone)
    assert np.load(tmp_path / "model.npz")["version"] == 2


def test_rows_too_many_to_copy_are_prepared_in_each_pass(monkeypatch):
    monkeypatch.setattr(memory, "fits", lambda size: size != 3 * X.nbytes)
    assert_allclose(el.pca(X, preprocess="log").variances, el.pca(np.log(X)).variances)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("step", "value"), [("log", 0), ("log1p", -1), ("clr", 0), ("hellinger", -2)]
)
def test_a_value_that_a_step_cannot_take_is_named(step, value, kind):
    bad, model = X.copy(), el.pca(X, preprocess=step)
    bad[41, 5] = value
    for call in (lambda X: el.pca(X, preprocess=step), lambda X: np.asarray(model.transform(X))):
        with pytest.raises(el.InputError, match=rf"row 41, column '?5'? .* is {value}.*{step}"):
            call(KINDS[kind](bad))


@pytest.mark.parametrize("step", ["log", "log1p", "clr", "hellinger", "snv"])
def test_values_are_imputed_in_raw_units(step):
    holed = X.copy()
    holed[::8, 2] = np.nan
    imputed = el.pca(holed, preprocess=step).impute(holed)
    assert_array_equal(imputed[~np.isnan(holed)], X[~np.isnan(holed)])
    assert np.median(np.abs(imputed / X - 1)[::8, 2]) < 0.25


def test_log_ratios_are_not_centred_on_the_observed_parts_alone():
    whole = X * np.geomspace(1e-4, 1, 7) * RNG.uniform(1, 1e3, (80, 1))
    holed = np.where(np.random.default_rng(1).random(X.shape) < 0.08, np.nan, whole)
    model, expected = (el.pca(each, preprocess="clr") for each in (holed, whole))
    assert_allclose(model.variances[:2], expected.variances[:2], rtol=0.05)
    errors = [
        np.abs(np.log(each.impute(holed) / whole)).sum()
        for each in (model, expected, el.pca(holed, preprocess="log"))
    ]
    assert max(errors[:2]) < 1.2 * errors[2]


@pytest.mark.parametrize("kind", ["array", "sparse", "stream"])
@pytest.mark.parametrize("scale", ["pareto", "binomial", "given"])
def test_each_kind_of_scale_is_kept(scale, kind, tmp_path):
    p = GENOTYPES.mean(axis=0) / 2
    divisors = {
        "pareto": GENOTYPES.std(axis=0, ddof=1) ** 0.5,
        "binomial": np.sqrt(2 * p * (1 - p)),
        "given": np.arange(1.0, 201),
    }[scale]
    divisors[divisors == 0] = 1
    model = el.pca(KINDS[kind](GENOTYPES), 4, scale=divisors if scale == "given" else scale)
    model, expected = reloaded(model, tmp_path), el.pca(GENOTYPES / divisors, 4)
    assert model.scaling == scale
    assert_allclose(model.scale, divisors)
    assert_allclose(model.variance_ratios, expected.variance_ratios)
    assert_allclose(model.transform(GENOTYPES), expected.transform(GENOTYPES / divisors), atol=1e-8)


def test_labelled_divisors_are_matched_by_name():
    table = pd.DataFrame(X, columns=list("abcdefg"))
    assert_allclose(
        el.pca(table, scale=table.std()[::-1]).variances, el.pca(X, scale=True).variances
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scale": "unit"}, "'pareto', 'binomial', or 7 divisors"),
        ({"scale": [1, 2]}, "7 divisors"),
        ({"scale": np.arange(7)}, "column 0 has 0"),
        ({"scale": "binomial"}, "genotypes from 0 to 2"),
        ({"preprocess": ["log", "sqrt"]}, "takes 'log', "),
    ],
)
def test_a_bad_option_is_refused(options, message):
    with pytest.raises(el.InputError, match=message):
        el.pca(3 * X, **options)


@pytest.mark.parametrize("whiten", [False, True, "zca"])
def test_the_affine_map_and_the_estimator_transform_alike(whiten, tmp_path):
    model = reloaded(el.pca(X, 3, scale="pareto", whiten=whiten), tmp_path)
    (W, b), estimator = model.affine(), el.PCA.from_model(model)
    assert_allclose(X @ W + b, model.transform(pd.DataFrame(X)), atol=1e-12)
    assert_allclose(estimator.transform(X), X @ W + b, atol=1e-12)
    assert_allclose(estimator.score(X), sklearn.clone(estimator).fit(X).score(X))
    assert_allclose(model.transform(X.reshape(8, 10, 7))[2, 3], X[23] @ W + b, atol=1e-12)
    with pytest.raises(el.InputError, match="first applies 'log'"):
        el.pca(X, preprocess="log").affine()


def test_one_float32_row_keeps_its_digits_beside_a_large_mean():
    rows = (1e4 + X).astype(np.float32)
    model = el.pca(rows, 2)
    assert model.transform(rows[3]).dtype == np.float32
    assert_allclose(model.transform(rows[3]), model.transform(rows.astype(float))[3], atol=1e-5)


def test_labels_keep_their_types_and_the_source_is_spared(tmp_path):
    table = pd.DataFrame(X, columns=range(400, 470, 10))
    model = reloaded(el.pca(table), tmp_path)
    pd.testing.assert_frame_equal(model.inverse_transform(model.transform(table)), table)
    sparse.save_npz(path := tmp_path / "rows.npz", sparse.csr_array(X))
    with pytest.raises(el.InputError):
        el.pca(path, 2).save(path)
    assert sparse.load_npz(path).shape == X.shape


def test_a_pipeline_routes_weights_past_the_estimator_unless_it_asks():
    weights = np.arange(80) % 3
    with sklearn.config_context(enable_metadata_routing=True):
        last = Ridge().set_fit_request(sample_weight=True)
        plain = make_pipeline(el.PCA(2), last).fit(X, X[:, 0], sample_weight=weights)
        asking = make_pipeline(el.PCA(2).set_fit_request(sample_weight=True), last)
        asking.fit(X, X[:, 0], sample_weight=weights)
    assert_allclose(plain[0].mean_, X.mean(axis=0))
    assert_allclose(asking[0].mean_, weights @ X / weights.sum())
