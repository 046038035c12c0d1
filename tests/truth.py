"""Independent truth, planted matrices, and the accuracy promise as assertions."""

import math

import numpy as np
import scipy.sparse as sp


def basis(rng, rows, count, centred=False, complex_=False):
    cells = rng.standard_normal((rows, count))
    if complex_:
        cells = cells + 1j * rng.standard_normal((rows, count))
    return np.linalg.qr(cells - cells.mean(0) if centred else cells)[0]


def planted(seed, rows, columns, values, complex_=False):
    """A matrix with zero column means and these singular values."""
    rng, count = np.random.default_rng(seed), len(values)
    left = basis(rng, rows, count, True, complex_)
    return (left * np.asarray(values, float)) @ basis(rng, columns, count, False, complex_).conj().T


def with_variances(seed, rows, variances):
    return planted(seed, rows, len(variances), np.sqrt(np.asarray(variances, float) * (rows - 1)))


def noise(seed, *shape):
    return np.random.default_rng(seed).standard_normal(shape)


def standardised(x, center=True, scale=False, weights=None):
    """The stored values, centred twice in extended precision, then scaled and weighted."""
    x = np.asarray(x.toarray() if sp.issparse(x) else x)
    if center and x.dtype.kind in "iu" and x.itemsize == 8:
        x = (x.astype(object) - x[0].astype(object)).astype(float)
    is_complex = x.dtype.kind == "c"
    a = np.array(x, np.clongdouble if is_complex else np.longdouble, order="F")
    w = np.ones(len(a)) if weights is None else np.asarray(weights, float)
    w = (w / w[w > 0].mean()).astype(np.longdouble)
    if center:
        a -= a[np.argmax(w)].copy()
        for _ in range(2):
            a -= (a * w[:, None]).sum(0) / w.sum()
    a *= np.sqrt(w)[:, None]
    if scale:
        peaks = np.abs(a).max(0)
        a /= np.where(peaks > 0, peaks, 1)
        std = np.sqrt((np.abs(a) ** 2).sum(0) / (w.sum() - (w @ w) / w.sum()))
        a /= np.where(std > 0, std, 1)
    return a.astype(complex if is_complex else float)


def assert_promise(a, s, vh, accuracy, single, u=None, tol=None):
    """`s`, `vh` and `u` are leading singular triplets of `a`, as good as promised and claimed."""
    unit = np.abs(a).max() or 1.0
    a, s, vh = a / unit, np.asarray(s, float) / unit, np.asarray(vh).astype(a.dtype)
    exact = np.linalg.svd(a, compute_uv=False)[: len(s)]
    size = max(a.shape)
    floor = max(1e-14, 4e-16 * math.sqrt(size) * math.log(size)) * exact[0]
    errors = np.abs(s - exact)
    assert np.all(np.diff(s) <= 0)
    assert np.all(errors <= (1e-5 if single else 1e-10) * exact + floor), accuracy
    above = exact > 2 * floor
    assert np.all(errors[above] <= accuracy.error * exact[above]), f"{accuracy} flatters"

    scores = a @ vh.conj().T
    if u is None:  # The orthonormal columns nearest to the scores.
        u, triangle = np.linalg.qr(scores)
        u = u * np.exp(1j * np.angle(triangle.diagonal()))
    u = np.asarray(u).astype(np.result_type(u.dtype, a.dtype))
    for vectors in (u, vh.conj().T):
        overlaps = vectors.conj().T @ vectors
        assert np.abs(overlaps - np.eye(len(s))).max() < (3e-6 if single else 1e-13), accuracy
    first = tol or (3.5e-4 if single else 1.5e-8)
    limits = first * exact + (1e-5 * exact[0] if single else 10 * floor)
    assert np.all(np.linalg.norm(scores - u * s, axis=0) <= limits), accuracy
    assert np.all(np.linalg.norm(a.conj().T @ u - vh.conj().T * s, axis=0) <= limits), accuracy


def is_single(x):
    return x.dtype in (np.float16, np.float32, np.complex64)


def assert_pca(x, model, scale=False, weights=None, tol=None):
    a = standardised(x, True, scale, weights)
    assert_promise(
        a, model.singular_values, model.components, model.accuracy, is_single(x), tol=tol
    )


def assert_svd(x, result, tol=None):
    u, s, vh = result
    assert_promise(standardised(x, False), s, vh, result.accuracy, is_single(x), u, tol)
