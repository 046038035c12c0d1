"""Compressing pictures and matrices, beside NumPy and Pillow."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

import eigenlens as el
from benchmarks.duels import Contest, Duel

# The same matrix as ours, which is quicker than the usual SVD of each channel, and the same PNG
# compression.
SCRIPT = """
import sys
import numpy as np
from PIL import Image

source, k, out = sys.argv[1], int(sys.argv[2]), sys.argv[3]
pixels = np.asarray(Image.open(source))
U, s, Vh = np.linalg.svd(pixels.reshape(len(pixels), -1).astype(float), full_matrices=False)
np.savez(out + ".npz", U=U[:, :k], s=s[:k], Vh=Vh[:k])
back = ((U[:, :k] * s[:k]) @ Vh[:k]).clip(0, 255).round().reshape(pixels.shape)
Image.fromarray(back.astype(np.uint8)).save(out, compress_level=2)
print(10 * np.log10(255**2 / np.mean((back - pixels) ** 2)))
"""


def _photo(height: int, width: int) -> np.ndarray:
    """Noise whose amplitude falls as 1/frequency, as in photographs."""
    frequency = np.hypot(np.fft.fftfreq(height)[:, None], np.fft.rfftfreq(width)) + 1e-3
    noise = np.random.default_rng(0).standard_normal((3, height, width), np.float32)
    planes = np.fft.irfft2(np.fft.rfft2(noise) / frequency, (height, width))
    colours = np.moveaxis(planes + 2 * planes[0], 0, -1)
    return (128 + 50 * colours / colours.std()).clip(0, 255).astype(np.uint8, order="C")


def _excess(matrix: np.ndarray, k: int):
    """How far an approximation's error is from the least possible, as a share of it."""
    cells = matrix.reshape(len(matrix), -1).astype(float)
    gram = cells @ cells.T if len(cells) < cells.shape[1] else cells.T @ cells
    least = np.sqrt(np.linalg.eigvalsh(gram)[:-k].sum())
    return lambda back: abs(np.linalg.norm(np.reshape(back, cells.shape) - cells) / least - 1)


def _by_numpy(matrix: np.ndarray, k: int) -> np.ndarray:
    U, s, Vh = np.linalg.svd(matrix.reshape(len(matrix), -1), full_matrices=False)
    back = (U[:, :k] * s[:k]) @ Vh[:k]
    return back.clip(0, 255).round().astype(np.uint8) if matrix.ndim == 3 else back


def _in_memory(data: np.ndarray, k: int) -> Contest:
    return Contest(
        lambda: el.compress(data, k).reconstruct(), lambda: _by_numpy(data, k), _excess(data, k)
    )


def _matrix(rows: int, width: int, k: int) -> Contest:
    cells = np.random.default_rng(0).standard_normal((rows, width))
    return _in_memory(cells / np.arange(1, width + 1), k)


def _command(height: int, width: int, k: int) -> Contest:
    folder = tempfile.TemporaryDirectory()
    Image.fromarray(_photo(height, width)).save(source := Path(folder.name, "in.jpg"), quality=90)
    excess = _excess(np.asarray(Image.open(source)), k)

    def run(*arguments: object) -> Path:
        subprocess.run(
            [sys.executable, *map(str, arguments), "out.png"],
            cwd=folder.name,
            check=True,
            capture_output=True,
        )
        return Path(folder.name, "out.png")

    return Contest(
        partial(run, "-m", "eigenlens", "svd", source, "-k", k, "--save", "f.npz", "--reconstruct"),
        partial(run, "-c", SCRIPT, source, k),
        lambda path: excess(np.asarray(Image.open(path))),
    )


_NUMPY, _SCRIPT = "numpy.linalg.svd", "NumPy and Pillow script"
DUELS = {
    "compress-small-matrix": Duel("200 x 100, k=10", _NUMPY, partial(_matrix, 200, 100, 10)),
    "compress-large-matrix": Duel("20,000 x 500, k=20", _NUMPY, partial(_matrix, 20_000, 500, 20)),
    "compress-picture": Duel(
        "640 x 480 colour, k=30", _NUMPY, lambda: _in_memory(_photo(480, 640), 30)
    ),
    "compress-command-small": Duel(
        "640 x 480 JPEG, k=30", _SCRIPT, partial(_command, 480, 640, 30)
    ),
    "compress-command-large": Duel(
        "3,000 x 2,000 JPEG, k=50", _SCRIPT, partial(_command, 2000, 3000, 50)
    ),
}
