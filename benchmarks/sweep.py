"""Many shapes, types and layouts, to find any job on which an accurate peer beats us."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import exp, log

import numpy as np

from benchmarks.contenders import NAMES
from benchmarks.datasets import Matrix, planted, word_counts
from benchmarks.job import Task
from benchmarks.race import Race, Rules
from benchmarks.results import Comparison
from benchmarks.tables import duration, one_line, overall

RULES = Rules(budget_seconds=0.08, grace_seconds=2, fresh_processes=False, time_losers=False)
# These only repeat another contender, or sample the rows.
CONTENDERS = NAMES - {"intelex", "faiss"}
LABEL_WIDTH = 64
LEAST_PEER_SECONDS = 2e-3  # Under this, the aim is only to beat scikit-learn.

DECAYS = {"flat": 0.0, "slow": 0.7, "fast": 2.0}
MOST_ENTRIES = 30_000_000
MOST_GRAM_FLOPS = 6e10
MOST_NONZEROS = 2_000_000
# Beyond this many values the peers take too long.
MOST_COMPONENTS = 1000

# Each family is a number of cells, a range of rows and a range of columns.
DENSE_FAMILIES = [
    (10, (100, 3_000), (3, 100)),
    (14, (100_000, 10_000_000), (3, 30)),
    (24, (3_000, 1_000_000), (20, 1_000)),
    (18, (300, 5_000), (300, 4_000)),
    (16, (100, 2_000), (3_000, 100_000)),
]
SPARSE_FAMILIES = [
    (8, (2_000, 300_000), (50, 3_000)),
    (8, (1_000, 100_000), (3_000, 100_000)),
]


@dataclass(frozen=True)
class Cell:
    task: Task
    rows: int
    columns: int
    k: int | None
    dtype: str = "float64"
    layout: str = "C"  # Or F, pandas, polars, csr, csc.
    spectrum: str = "slow"
    scale: bool = False
    transform: bool = False

    @property
    def label(self) -> str:
        shape = f"{self.rows}x{self.columns} k={self.k or 'all'}"
        extras = " scale" * self.scale + " transform" * self.transform
        return f"{self.task} {shape} {self.dtype} {self.layout} {self.spectrum}{extras}"

    def build(self) -> Matrix:
        decay = DECAYS[self.spectrum]
        if self.layout in ("csr", "csc"):
            per_row = max(2, min(self.columns // 20, MOST_NONZEROS // self.rows, 100))
            counts = word_counts(self.rows, self.columns, per_row, decay)
            return counts.astype(self.dtype).asformat(self.layout)
        matrix = planted(self.rows, self.columns, decay)
        if self.dtype == "uint8":
            matrix = np.clip(128 + matrix * (40 / matrix.std()), 0, 255)
        elif self.dtype.startswith("complex"):
            matrix = matrix + 1j * planted(self.rows, self.columns, decay, seed=1)
        return np.asarray(matrix, self.dtype, order="F" if self.layout == "F" else "C")

    def compare(self, race: Race) -> Comparison:
        container = self.layout if self.layout in ("pandas", "polars") else "array"
        options = {"task": self.task, "scale": self.scale, "transform": self.transform}
        return race.compare(self.label, self.build(), self.k, container=container, **options)


CORNERS = [
    Cell("pca", 100, 3, None),
    Cell("pca", 10_000_000, 3, 1, "float32"),
    Cell("pca", 100, 100_000, None),
    Cell("svd", 1_000, 1_000, None),
]


def draw_cells(seed: int) -> list[Cell]:
    rng = random.Random(seed)
    cells = list(CORNERS)
    for families, draw in ((DENSE_FAMILIES, _dense_cell), (SPARSE_FAMILIES, _sparse_cell)):
        for count, rows, columns in families:
            cells += [draw(rng, rows, columns) for _ in range(count)]
    return cells


def run_sweep(race: Race, seed: int, match: str) -> Iterator[Comparison]:
    cells = [cell for cell in draw_cells(seed) if match in cell.label]
    if not cells:
        raise ValueError(f"no cell of seed {seed} has {match!r} in its label")
    print(f"{'cell':<{LABEL_WIDTH}} {'ours':>9}  {'fastest accurate peer':<28} {'ratio':>7}")
    lost, long_enough = [], []
    for cell in cells:
        comparison = cell.compare(race)
        print(one_line(comparison, LABEL_WIDTH), flush=True)
        if comparison.best_peer and comparison.best_peer.seconds >= LEAST_PEER_SECONDS:
            long_enough.append(comparison)
        if is_lost(comparison):
            lost.append(comparison)
        yield comparison
    print(f"\nWhere the peer takes {duration(LEAST_PEER_SECONDS)} or more:\n{overall(long_enough)}")
    print(f"\nSlower, failed or outside the promise in {len(lost)} of {len(cells)} cells")
    for comparison in sorted(lost, key=lambda comparison: comparison.ratio or 0):
        print(one_line(comparison, LABEL_WIDTH))


def is_lost(comparison: Comparison) -> bool:
    return not comparison.ours.keeps_promise or (comparison.ratio or 1) < 1


def _dense_cell(rng: random.Random, row_range: Sequence[int], column_range: Sequence[int]) -> Cell:
    task = _pick(rng, {"pca": 3, "svd": 1})
    dtype = _pick(rng, {"float64": 9, "float32": 6, "uint8": 3, "complex128": 1, "complex64": 1})
    is_complex = dtype.startswith("complex")
    while True:
        rows, columns = _log_uniform(rng, *row_range), _log_uniform(rng, *column_range)
        side, weight = min(rows, columns), rows * columns * (4 if is_complex else 1)
        if weight <= MOST_ENTRIES and weight * side <= MOST_GRAM_FLOPS:
            break
    layouts = {"C": 5, "F": 3}
    if task == "pca" and not is_complex and columns <= 1000:
        layouts |= {"pandas": 2, "polars": 2}
    wants_all = side <= MOST_COMPONENTS and rng.random() < 0.3
    k = None if wants_all else _log_uniform(rng, 1, min(side // 2, MOST_COMPONENTS))
    scale, transform = (task == "pca" and rng.random() < share for share in (0.25, 0.4))
    layout, spectrum = _pick(rng, layouts), rng.choice(list(DECAYS))
    return Cell(task, rows, columns, k, dtype, layout, spectrum, scale, transform)


def _sparse_cell(rng: random.Random, row_range: Sequence[int], column_range: Sequence[int]) -> Cell:
    task = _pick(rng, {"pca": 2, "svd": 1})
    shape = _log_uniform(rng, *row_range), _log_uniform(rng, *column_range)
    return Cell(
        task,
        *shape,
        k=_log_uniform(rng, 1, min(60, min(shape) // 2)),
        dtype=rng.choice(["float64", "float32"]),
        layout=rng.choice(["csr", "csc"]),
        spectrum=_pick(rng, {"flat": 1, "slow": 3}),
        transform=task == "pca" and rng.random() < 0.4,
    )


def _pick[T](rng: random.Random, weights: dict[T, int]) -> T:
    return rng.choices(list(weights), list(weights.values()))[0]


def _log_uniform(rng: random.Random, low: int, high: int) -> int:
    return round(exp(rng.uniform(log(low), log(high))))
