"""Explaining a matrix, beside the NumPy calls that give its numbers and a matplotlib animation."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import eigenlens as el
from benchmarks.duels import Contest, Duel

SCRIPT = """
import numpy as np
import matplotlib.pyplot as plt
from matplotlib.animation import FuncAnimation

A = np.array([[2, 1], [0, 1]])
print(np.linalg.det(A), np.linalg.eig(A), np.linalg.svd(A))
angles, places = np.linspace(0, 2 * np.pi, 97), np.linspace(-2, 2, 9)
shapes = [np.array([np.cos(angles), np.sin(angles)])]
shapes += [np.array([[p, p], [-2, 2]])[::way] for p in places for way in (1, -1)]
figure, axes = plt.subplots(figsize=(4.2, 4.6), subplot_kw={"xlim": (-3, 3), "ylim": (-3, 3)})
lines = [axes.plot(*shape)[0] for shape in shapes]

def move(share):
    for line, shape in zip(lines, shapes):
        line.set_data(*(np.eye(2) + share * (A - np.eye(2))) @ shape)

FuncAnimation(figure, move, np.linspace(0, 1, 55)).save("out.gif", "pillow", fps=20)
"""


def _by_numpy(matrix: np.ndarray) -> np.ndarray:
    for call in ("slogdet", "matrix_rank", "inv", "eig"):
        getattr(np.linalg, call)(matrix)
    return np.linalg.svd(matrix).S


def _numbers(order: int) -> Contest:
    matrix = np.random.default_rng(0).standard_normal((order, order))
    truth = np.linalg.svdvals(matrix)
    return Contest(
        lambda: el.explain(matrix).singular_values,
        partial(_by_numpy, matrix),
        lambda values: abs(values / truth - 1).max(),
    )


def _animation() -> Contest:
    folder = tempfile.TemporaryDirectory()

    def run(*arguments: str) -> Path:
        command = [sys.executable, *arguments]
        subprocess.run(command, cwd=folder.name, check=True, capture_output=True)
        return Path(folder.name, "out.gif")

    return Contest(
        partial(run, "-m", "eigenlens", "explain", "2 1; 0 1", "--animate", "out.gif"),
        partial(run, "-c", SCRIPT),
        lambda path: float(not path.read_bytes().startswith(b"GIF")),
    )


_NUMPY = "five numpy.linalg calls"
DUELS = {
    "explain-small": Duel("3 x 3", _NUMPY, partial(_numbers, 3)),
    "explain-large": Duel("800 x 800", _NUMPY, partial(_numbers, 800)),
    "explain-command": Duel("2 x 2, as a GIF of 55 frames", "matplotlib script", _animation),
}
