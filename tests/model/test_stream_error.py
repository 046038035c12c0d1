"""What a one-pass fit says of its own error, against LAPACK on exactly centred rows."""

import numpy as np
import pytest

import eigenlens as el


@pytest.mark.parametrize("size", [1e2, 1e4, 1e6])
def test_a_few_huge_rows_do_not_make_it_flatter(size):
    rng = np.random.default_rng(1)
    turn = np.linalg.qr(rng.normal(size=(120, 120)))[0]
    X = rng.normal(size=(3000, 120)) / np.arange(1, 121) ** 0.7 @ turn
    X[::512] *= size
    X = np.tile(X, (5, 1))
    centred = X - X.mean(axis=0, dtype=np.longdouble).astype(float)
    model = el.pca(iter(np.split(X, 15)))
    errors = model.singular_values / np.linalg.svd(centred, compute_uv=False) - 1
    assert np.abs(errors).max() <= model.accuracy.error
