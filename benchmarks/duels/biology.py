"""Single cells beside scanpy, and a PLINK file beside plink2."""

import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import eigenlens as el
from benchmarks.datasets import Unavailable, cell_counts
from benchmarks.duels import Contest, Duel

CELLS, GENES, CELL_COMPONENTS = 30_000, 2_000, 50
SAMPLES, VARIANTS, ANCESTRIES = 2_500, 100_000, 10
BLOCK = 5_000


def _cells(is_backed: bool = False, max_value: float | None = None) -> Contest:
    import anndata
    import scanpy

    adata, folder = anndata.AnnData(cell_counts(CELLS, GENES)), tempfile.TemporaryDirectory()
    dense = adata.X.toarray().astype(float)
    dense -= dense.mean(axis=0)
    if max_value:
        dense = (dense / dense.std(axis=0, ddof=1).clip(1e-30)).clip(-max_value, max_value)
    truth = np.linalg.eigvalsh(np.cov(dense.T))[::-1][:CELL_COMPONENTS]
    adata.write_h5ad(Path(folder.name, "cells.h5ad"))

    def ours() -> np.ndarray:
        data = anndata.read_h5ad(Path(folder.name, "cells.h5ad"), "r") if is_backed else adata
        el.pp.pca(data, CELL_COMPONENTS, scale=bool(max_value), max_value=max_value)
        return data.uns["pca"]["variance"]

    def peer() -> np.ndarray:
        data = adata.copy() if max_value else adata
        if max_value:
            scanpy.pp.scale(data, max_value=max_value)
        scanpy.pp.pca(data, CELL_COMPONENTS)
        return data.uns["pca"]["variance"]

    return Contest(ours, peer, lambda found: np.abs(found / truth - 1).max())


def _write_genotypes(path: Path, populations: int) -> np.ndarray:
    """By the Balding-Nichols model, with 1% missing. Returns the Gram matrix of the truth."""
    import bed_reader

    rng, gram = np.random.default_rng(0), np.zeros((SAMPLES, SAMPLES))
    calls, fst = np.empty((VARIANTS, SAMPLES), np.int8), np.linspace(0.01, 0.1, populations)
    for block in np.split(calls, VARIANTS // BLOCK):
        shared = rng.uniform(0.1, 0.9, (BLOCK, 1))
        own = rng.beta(shared * (1 / fst - 1), (1 - shared) * (1 / fst - 1))
        own = own.astype(np.float32)[:, np.arange(SAMPLES) % populations]
        first, second, third = rng.random((3, *block.shape), np.float32)
        block[:] = (first < own).astype(np.int8) + (second < own)
        is_called = third > 0.01
        means = block.mean(axis=1, where=is_called, keepdims=True)
        standard = ((block - means) * is_called / np.sqrt(means * (1 - means / 2))).astype("f4")
        gram += standard.T @ standard
        block[~is_called] = -127
    names = {"chromosome": ["1"] * VARIANTS, "allele_1": ["A"] * VARIANTS}
    bed_reader.to_bed(path, calls.T, names | {"allele_2": ["G"] * VARIANTS})
    return gram


def _genotypes(populations: int) -> Contest:
    if not shutil.which("plink2"):
        raise Unavailable("plink2 is missing: run `apt install plink2`")
    folder, planted = tempfile.TemporaryDirectory(), min(populations - 1, ANCESTRIES)
    gram = _write_genotypes(Path(folder.name, "a.bed"), populations)
    truth = np.linalg.eigh(gram)[1][:, ::-1][:, :planted]

    def run(program: list[str], arguments: str, scores: str) -> np.ndarray:
        command = [*program, *arguments.split()]
        subprocess.run(command, cwd=folder.name, check=True, capture_output=True)
        return np.loadtxt(Path(folder.name, scores), skiprows=1, usecols=range(-ANCESTRIES, 0))

    def error(scores: np.ndarray) -> float:
        """One less the worst correlation, among the components that were planted."""
        units = scores[:, :planted] / np.linalg.norm(scores[:, :planted], axis=0)
        return 1 - np.abs((units * truth).sum(axis=0)).min()

    ours = f"pca a.bed -k {ANCESTRIES} --scale binomial --scores a.tsv"
    return Contest(
        partial(run, [sys.executable, "-m", "eigenlens"], ours, "a.tsv"),
        partial(run, ["plink2"], f"--bfile a --pca {ANCESTRIES} --out a", "a.eigenvec"),
        error,
    )


_CELLS = f"sparse AnnData of {CELLS:,} x {GENES:,}, k = {CELL_COMPONENTS}"
_PLINK = f"PLINK file of {SAMPLES:,} x {VARIANTS:,}, k = {ANCESTRIES}, whole command"
DUELS = {
    "anndata": Duel(_CELLS, "scanpy", _cells, target=8),
    "anndata-backed": Duel(f"{_CELLS}, backed", "scanpy in memory", partial(_cells, True), 8 / 3),
    "anndata-scaled": Duel(f"{_CELLS}, scaled", "scanpy", partial(_cells, max_value=10), target=8),
    "genotypes": Duel(f"{_PLINK}, 12 populations", "plink2", partial(_genotypes, 12), target=4),
    "genotypes-few": Duel(f"{_PLINK}, 4 populations", "plink2", partial(_genotypes, 4), target=4),
}
