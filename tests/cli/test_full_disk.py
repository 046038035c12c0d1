"""A disk that fills up just before the end of a file leaves the old file, and says so."""

from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from PIL import Image

from eigenlens.errors import InputError
from eigenlens.report.figure_file import write_animation

resource = pytest.importorskip("resource")

NOISE = np.random.default_rng(0).integers(256, size=(40, 50), dtype="u1")
LINES = [
    *(f"svd in.png -k 5 --reconstruct out.{end}" for end in ("bmp", "jpg", "png", "tif", "webp")),
    *(f"pca iris.csv --scores out.{end}" for end in ("csv", "npy", "parquet", "xlsx")),
    "pca iris.csv --save out.npz",
]


@contextmanager
def files_limited_to(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        with mock.patch("sys.dont_write_bytecode", True):  # Python would cut its own files short.
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize("line", LINES)
def test_the_last_byte_does_not_fit(command, line):
    Image.fromarray(NOISE).save("in.png")
    command.text(line)
    output = Path(line.split()[-1])
    whole = output.read_bytes()
    with files_limited_to(len(whole) - 1):
        message = command.refusal(line)
    assert f"cannot write {output}" in message
    assert output.read_bytes() == whole


def test_the_last_byte_of_an_animation_does_not_fit(tmp_path):
    film = ([NOISE, 255 - NOISE], [50, 50], output := tmp_path / "out.gif")
    write_animation(*film)
    whole = output.read_bytes()
    with files_limited_to(len(whole) - 1), pytest.raises(InputError, match="cannot write"):
        write_animation(*film)
    assert output.read_bytes() == whole
