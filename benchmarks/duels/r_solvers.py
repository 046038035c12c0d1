"""The large iterative workloads beside R's RSpectra and irlba, which beat SciPy on them."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse

import eigenlens as el
from benchmarks.duels import Contest, Duel, SelfTimed
from benchmarks.programs import numbers_from_r, require_r
from benchmarks.truth import variance_error
from benchmarks.workloads import WORKLOADS

# R times itself, so that neither start-up nor loading counts.
_SCRIPT = """
a <- commandArgs(TRUE); n <- as.integer(a[2]); d <- as.integer(a[3]); k <- as.integer(a[4])
part <- function(name, type) readBin(f <- file.path(a[1], name), type, file.size(f) / 4)
library(Matrix); invisible(loadNamespace(a[5]))
x <- if (file.exists(file.path(a[1], "i"))) {
  new("dgCMatrix", i = part("i", "integer"), p = part("p", "integer"), x = part("x", "double"),
      Dim = c(n, d))
} else matrix(part("x", "double"), n, d)
start <- Sys.time()
fit <- if (a[5] == "irlba") irlba::irlba(x, k, center = colMeans(x)) else
  RSpectra::svds(x, k, nu = 0, opts = list(center = TRUE))
cat(as.numeric(Sys.time() - start, units = "secs"), sprintf("%.17g", fit$d))
"""


def _contest(name: str, package: str) -> Contest:
    require_r(package)
    workload, folder = WORKLOADS[name], tempfile.TemporaryDirectory()
    matrix, truth = workload.load(), workload.truth()
    if sparse.issparse(matrix):
        by_columns = matrix.tocsc()
        parts = {"x": by_columns.data, "i": by_columns.indices, "p": by_columns.indptr}
    else:
        parts = {"x": matrix.T}
    for part, values in parts.items():
        np.ascontiguousarray(values, "f8" if part == "x" else "i4").tofile(Path(folder.name, part))

    def peer() -> SelfTimed:
        seconds, *values = numbers_from_r(_SCRIPT, folder.name, *matrix.shape, workload.k, package)
        return SelfTimed(np.array(values), seconds)

    return Contest(
        lambda: el.pca(matrix, workload.k).singular_values,
        peer,
        partial(variance_error, truth=truth),
    )


DUELS = {
    f"in R: {name}, {package}": Duel(
        f"the workload {name}", package, partial(_contest, name, package)
    )
    for name in ("text", "square")
    for package in ("RSpectra", "irlba")
}
