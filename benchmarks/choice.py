"""How often each rule finds a planted rank: `python -m benchmarks.choice [TRIALS]`."""

import sys
from collections import Counter
from itertools import product

import numpy as np

from eigenlens.decomposition.principal import Scatter
from eigenlens.statistics.selection import compare_rules, recommend
from eigenlens.tables.opening import open_source

# Rows, columns and the planted rank.
SHAPES = [(60, 12, 2), (2000, 10, 3), (1000, 50, 5), (100, 100, 5), (40, 1000, 3)]
NOISES = ["equal", "unequal"]
SIGNALS = ["none", "even", "graded"]


def planted(
    random: np.random.Generator, rows: int, width: int, rank: int, noise: str, signal: str
) -> np.ndarray:
    """Normal noise, plus components of at least twice its largest singular value.

    Unequal noise has standard deviations from 1 to 10. Graded components fall from 50 times the
    noise's largest singular value to twice it; even ones are all at twice.
    """
    cells = random.standard_normal((rows, width))
    if noise == "unequal":
        cells *= np.geomspace(1, 10, width)
    if signal == "none":
        return cells
    strengths = np.geomspace(50 if signal == "graded" else 2, 2, rank) * np.linalg.norm(cells, 2)
    scores = random.standard_normal((rows, rank))
    left = np.linalg.qr(scores - scores.mean(axis=0)).Q
    right = np.linalg.qr(random.standard_normal((width, rank))).Q
    return cells + (left * strengths) @ right.T


def hits(shape: tuple[int, int, int], noise: str, signal: str, trials: int) -> Counter[str]:
    """How many trials each rule gets exactly right."""
    random = np.random.default_rng([*shape, NOISES.index(noise), SIGNALS.index(signal)])
    truth, right = 0 if signal == "none" else shape[2], Counter[str]()
    for _ in range(trials):
        scatter = Scatter(open_source(planted(random, *shape, noise, signal)))
        found = {
            "auto": recommend(scatter, False).k,
            "auto, scaled": recommend(scatter, True).k,
            **compare_rules(scatter, False),
        }
        right.update({rule: int(k == truth) for rule, k in found.items()})
    return right


def main(trials: int = 100) -> None:
    """Print a Markdown table. Each cell is the least and the greatest rate over the shapes."""
    for number, (signal, noise) in enumerate(product(SIGNALS, NOISES)):
        results = [hits(shape, noise, signal, trials) for shape in SHAPES]
        if number == 0:
            print("| Signal | Noise |", " | ".join(results[0]), "|")
            print("|---" * (2 + len(results[0])) + "|")
        rates = [[100 * result[rule] / trials for result in results] for rule in results[0]]
        cells = (
            "–".join(dict.fromkeys([f"{min(rate):.0f}", f"{max(rate):.0f}"])) for rate in rates
        )
        print(f"| {signal} | {noise} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
