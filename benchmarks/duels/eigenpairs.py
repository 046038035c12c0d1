"""A few eigenpairs of large matrices, and kernel PCA, beside ARPACK."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import eigsh

import eigenlens as el
from benchmarks.datasets import fashion_images
from benchmarks.duels import Contest, Duel

_GAMMA = 0.01  # About the inverse of the median squared distance between two images.


def _images(count: int) -> np.ndarray:
    return fashion_images()[:count] / 255


def _neighbour_graph() -> sparse.csr_array:
    """Normalised and symmetric. Neighbours are found among the leading components, as is usual."""
    from sklearn.neighbors import kneighbors_graph

    images = _images(60_000)
    links = sparse.csr_array(kneighbors_graph(el.pca(images, 50).transform(images), 15))
    links = links.maximum(links.T)
    scale = sparse.diags_array(links.sum(axis=1) ** -0.5)
    return (scale @ links @ scale).tocsr()


def _kernel_matrix() -> np.ndarray:
    from sklearn.metrics.pairwise import rbf_kernel

    return rbf_kernel(_images(6000), gamma=_GAMMA)


def _grid_laplacian() -> sparse.csr_array:
    line = sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(40, 40))
    return sparse.kronsum(sparse.kronsum(line, line), line).tocsr()


def _value_error(truth: np.ndarray, values: np.ndarray) -> float:
    return float(np.abs(np.sort(values) / np.sort(truth) - 1).max())


def _against_eigsh(build: Callable[[], Any], k: int, which: str = "largest") -> Contest:
    matrix, end = build(), {"largest": "LA", "smallest": "SA"}[which]
    # Asked for many more, ARPACK finds the copies of repeated values that it can otherwise miss.
    truth = np.sort(eigsh(matrix, 2 * k, which=end, return_eigenvectors=False))
    truth = truth[k:] if which == "largest" else truth[:k]
    return Contest(
        lambda: tuple(el.eig(matrix, k, which=which)),
        lambda: eigsh(matrix, k, which=end),
        lambda pairs: _value_error(truth, pairs[0]),
    )


def _kernel_pca() -> Contest:
    from sklearn.decomposition import KernelPCA

    images, options = _images(6000), {"n_components": 20, "kernel": "rbf", "gamma": _GAMMA}
    peer = KernelPCA(**options, eigen_solver="arpack")
    truth = peer.fit(images).eigenvalues_
    return Contest(
        lambda: el.KernelPCA(**options).fit_transform(images),
        lambda: peer.fit_transform(images),
        lambda scores: _value_error(truth, np.square(scores).sum(axis=0)),
    )


DUELS = {
    "eigenpairs: graph": Duel(
        "15-neighbour graph of 60,000 Fashion-MNIST images, 30 largest",
        "SciPy eigsh",
        lambda: _against_eigsh(_neighbour_graph, 30),
        2,
    ),
    "eigenpairs: kernel matrix": Duel(
        "RBF kernel of 6,000 Fashion-MNIST images, 20 largest",
        "SciPy eigsh",
        lambda: _against_eigsh(_kernel_matrix, 20),
        3,
    ),
    "eigenpairs: grid": Duel(
        "Laplacian of a 40 x 40 x 40 grid, 10 smallest",
        "SciPy eigsh",
        lambda: _against_eigsh(_grid_laplacian, 10, "smallest"),
    ),
    "eigenpairs: kernel PCA": Duel(
        "6,000 Fashion-MNIST images, RBF, k = 20", "scikit-learn, ARPACK", _kernel_pca, 2
    ),
}
